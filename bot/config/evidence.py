"""Experiments: the CI that the bot starts by itself, to settle what a red job means."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from bot.config.reading import Feature


def _tag_template(template: str) -> str:
    template = template.strip().removeprefix("refs/tags/")
    if template.count("{sha}") != 1:
        raise ValueError("must hold {sha} once, as in 'ciflow/trunk/{sha}'")
    if not re.fullmatch(r"\w[\w-]*([./]\w[\w-]*)*", template.replace("{sha}", "0"), re.ASCII):
        raise ValueError("is not a name that a tag can have")
    return template


class EvidenceConfig(Feature):
    """Reruns and runs that the bot starts to settle a failure. It is off without this key."""

    enabled: bool = True
    """True once any key under `evidence` is given."""
    tag: Annotated[str, AfterValidator(_tag_template)] | None = None
    """Pushing this tag runs every job on a trunk commit, as in `ciflow/trunk/{sha}`. Without it, the bot only
    reruns."""
    runs_per_day: int = Field(default=100, ge=0)
    """How many workflow runs and reruns the bot may start in any 24 hours."""

    def tag_for(self, sha: str) -> str | None:
        return self.tag and self.tag.replace("{sha}", sha)
