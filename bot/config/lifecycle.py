"""What happens to a pull request while it is open."""

from typing import Annotated

from pydantic import Field, StringConstraints

from bot.config.patterns import OneOrMore, Regex
from bot.config.reading import Feature


class CiflowConfig(Feature):
    """Tags that follow `ciflow/` labels."""

    push_tags: tuple[Annotated[str, StringConstraints(pattern=r"^ciflow(/\w[\w.-]*)+$")], ...] = ()
    """Labels that get a tag, beside `ciflow_push_tags` in `pytorch-probot.yml`."""
    cancel_superseded: bool = True
    """Cancel the runs of a commit that was pushed over, and of a closed pull request."""
    trust_unheld_runs: bool = False
    """Count a commit as approved whenever GitHub ran its workflows without asking for approval."""


class AutolabelConfig(Feature):
    """Labels from `labeler.yml` and from titles."""

    titles: dict[str, OneOrMore[Regex]] = Field(default_factory=dict)
    """For each label, RE2 patterns, any of which in the title adds it."""


class SubscriptionsConfig(Feature):
    """The `cc` line, from the subscriptions listed in an issue."""

    issue: int | None = Field(default=None, ge=1)
    """That issue. By default, `tracking_issue` in `pytorch-probot.yml`."""


class RequirementsConfig(Feature):
    """The label that every pull request must have, in a repository that has such labels."""

    label_prefix: str = Field(default="release notes:", min_length=1)
    """How that label starts."""
