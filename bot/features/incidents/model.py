"""An incident, and the commit that it blames."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from bot.model.causes import Cause
from bot.model.ci import Job, TrunkCommit

LABEL = "ci: incident"
STOP_LABELS = ("ci: disable-autorevert", "autorevert: disable")


class Kind(StrEnum):
    BREAKAGE = "breakage"
    OUTAGE = "outage"
    DRIFT = "drift"
    """Old commits fail too, so no commit is to blame."""


class Ending(StrEnum):
    FIXED = "fixed"
    RERUN = "rerun"
    """A commit that failed has passed since, unchanged."""
    REMOVED = "removed"
    LOST = "lost"
    """Trunk's history no longer shows it: it was rewritten, or an issue now disables the job or test."""
    OVER = "over"
    """Of an outage."""


@dataclass(frozen=True, slots=True)
class Result:
    """One attempt of a job, as a link."""

    name: str
    sha: str
    url: str | None
    id: int = 0

    @classmethod
    def of(cls, job: Job) -> "Result":
        return cls(job.full_name, job.sha, job.html_url, job.id)


@dataclass(frozen=True, slots=True)
class Trying:
    """A run that the search waits for, or cannot have."""

    sha: str
    is_coming: bool
    state: str
    """Plain text."""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Proof:
    culprit: TrunkCommit
    failures: tuple[Result, ...]
    parent_pass: Result


@dataclass(frozen=True, slots=True)
class VersionChange:
    package: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Drift:
    passed: Result
    failed: Result
    changes: tuple[VersionChange, ...] | None = None
    """None if a log could not be read."""


@dataclass(frozen=True, slots=True)
class Incident:
    key: str
    kind: Kind
    line: str
    since: datetime
    symptoms: tuple[str, ...] = ()
    """Its keys in trunk's history. Tests that began to fail in one job on one commit are one incident."""
    causes: tuple[Cause, ...] = ()
    """Of the first few of them."""
    latest_failing: str = ""
    jobs: tuple[Result, ...] = ()
    """The first few, starting with the one that is searched."""
    job_count: int = 0
    failures: int = 0
    """Of the job that is searched, since it last passed."""
    searched: Job | None = None
    """The latest failure of the job that is searched, without its causes."""
    families: tuple[str, ...] = ()
    """Of each job that has been searched. Their history says how it ended."""
    likely_fix: str | None = None
    """A commit on which another job is rid of it, and on which the one that is searched has yet to tell."""
    suspects: tuple[TrunkCommit, ...] = ()
    trying: tuple[Trying, ...] = ()
    proof: Proof | None = None
    drift: Drift | None = None
    pulls: tuple[int, ...] = ()
    """The open pull requests that fail with it."""
    confirmed: bool = False
    """Whether it deserves an issue. Until then it may be a flake."""
    asked_by: str | None = None
    ending: Ending | None = None
    fixes: tuple[TrunkCommit, ...] = ()
    """The fix is one of these, which follow the last commit that failed."""
    ended_at: datetime | None = None

    @property
    def culprit(self) -> str | None:
        return self.proof.culprit.sha if self.proof else None

    @property
    def anchor(self) -> str:
        """A commit that tells this breakage from a later one with the same cause."""
        return self.culprit or self.latest_failing


@dataclass(frozen=True, slots=True)
class Posted:
    """What GitHub shows of an incident."""

    number: int | None = None
    url: str | None = None
    dismissed: bool = False
    """Someone has closed the issue, so nothing more is run or reverted until it is reopened."""
    linked: tuple[int, ...] = ()
    """The pull requests whose status comments have been refreshed since `said` last changed."""
    said: str = ""
    """What those comments say of it."""


@dataclass(frozen=True, slots=True)
class Blame:
    """What was done about one culprit, however many incidents name it."""

    sha: str
    incident: str
    """The key of the one that speaks for them."""
    pull: int | None = None
    author: str | None = None
    told: bool = False
    retractions: int = 0
    """How often the author has heard that it was a false alarm."""
    revert: int | None = None
    revert_sha: str | None = None
    """The bot's own commit, the only one that it merges."""
    reverted_at: datetime | None = None
    """When the revert was opened, which is what the day's limit counts."""
    note: str = ""
    """Markdown: how the revert stands, or why there is none."""
    settled: bool = False
    """Nothing is left to do."""
