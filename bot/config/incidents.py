"""What the bot does when trunk breaks."""

from typing import Literal

from pydantic import Field

from bot.config.reading import Feature


class IncidentsConfig(Feature):
    """An issue for each cause that breaks trunk. It is off without this key. Proof takes `evidence` too."""

    enabled: bool = True
    """True once any key under `incidents` is given."""
    mode: Literal["notify", "propose", "revert"] = "notify"
    """`notify` names the culprit, `propose` also opens its revert, and `revert` also lands that."""
    reverts_per_day: int = Field(default=3, ge=0, le=20)
    """How many reverts the bot may open unasked in 24 hours."""
    open_limit: int = Field(default=10, ge=1, le=100)
    """How many incidents may be open at once. Further causes wait their turn."""
