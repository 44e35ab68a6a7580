"""A pull request's place in GitHub's merge queue."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class QueueRemoval:
    id: str
    at: datetime
    reason: str
    """In lower case. Webhooks and the timeline have different words for the same reason."""
    actor: str
    """An App's name may lack its `[bot]`."""
    commit: str | None = None
    """The queue's commit, if it got one."""

    @property
    def merged(self) -> bool:
        """Landing is a removal too."""
        return self.reason in ("merge", "merged", "already_merged")

    @property
    def by_checks(self) -> bool:
        return self.reason in ("ci_failure", "failed_checks", "ci_timeout", "checks_timed_out")

    def is_by(self, login: str) -> bool:
        return self.actor.removesuffix("[bot]") == login.removesuffix("[bot]")


@dataclass(frozen=True, slots=True)
class QueueStanding:
    node_id: str
    queued: bool
    last_removal: QueueRemoval | None


@dataclass(frozen=True, slots=True)
class MergeGroupEvent:
    action: str
    branch: str
    sha: str
