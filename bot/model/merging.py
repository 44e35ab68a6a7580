"""Merges that were asked for, what holds them, and how viable/strict stands."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from bot.model.causes import Cause
from bot.model.commits import Commit
from bot.model.verdicts import JobVerdict


@dataclass(frozen=True, slots=True)
class Request:
    """A command, as the work that it starts remembers it."""

    key: str
    by: str
    at: datetime
    url: str


@dataclass(frozen=True, slots=True)
class IgnoredFailure:
    """A job that had already failed when `merge -i` was written."""

    name: str
    sha: str
    ended_at: datetime | None
    signatures: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    """Empty in what an earlier release stored, which is then matched by its signatures."""


@dataclass(frozen=True, slots=True)
class Merge:
    request: Request
    number: int
    base: str
    sha: str
    """The one commit that may land: the head when asked, and after `-r` our own rebase of it."""
    deadline: datetime
    force_reason: str | None = None
    ignores_failures: bool = False
    ignored: tuple[IgnoredFailure, ...] | None = None
    """None until the failures have been looked up."""
    rebase_onto: str | None = None
    """Set while a rebase is still to be done."""
    rebased_from: str | None = None
    rebased_at: datetime | None = None
    waits_for: tuple[str, ...] = ()
    """As last announced, in plain text."""
    failure_announced: bool = False
    account: str | None = None
    """What to say once it has landed. It is stored before the attempt, whose answer may be lost."""
    polled: bool = False
    """Whether it waits only for GitHub's verdict on the branch's rules, of which no event tells."""
    stack_base: str | None = None
    """Set for a pull request of a stack: its own base branch. `base` is then where the stack lands."""
    beneath: "tuple[Merge, ...] | None" = None
    """The merges of those beneath it, the lowest first. None until they have been looked up."""
    queued_at: datetime | None = None
    """When it was first put into GitHub's merge queue. It is there now only if it has an `account`."""
    tip_rebases: int = 0
    """How often it was rebased to be tested on its base's tip."""


class Hold(StrEnum):
    """Why a merge waits."""

    APPROVAL = "approval"
    STALE_APPROVAL = "stale_approval"
    CHANGES_REQUESTED = "changes_requested"
    NOTICE = "notice"
    SEV = "sev"
    FAILED = "failed"
    UNTESTED = "untested"
    RUN_APPROVAL = "run_approval"
    NOT_STARTED = "not_started"
    MISSING = "missing"
    SKIPPED = "skipped"
    RUNNING = "running"
    ALL_SKIPPED = "all_skipped"
    SKIPPED_AS_DRAFT = "skipped_as_draft"
    OTHER_BASE = "other_base"
    OLD_RESULTS = "old_results"
    UNTESTED_ON_TIP = "untested_on_tip"
    REMOVED_FAILURE = "removed_failure"
    QUEUE = "queue"
    PROTECTION = "protection"
    REQUIRED_REVIEWS = "required_reviews"
    REQUIRED_CHECKS = "required_checks"
    RULE_VIOLATION = "rule_violation"
    GITHUB = "github"


@dataclass(frozen=True, slots=True)
class Obstacle:
    hold: Hold
    names: tuple[str, ...] = ()
    """People, jobs or issues, in plain text. For a notice, its Markdown."""
    pull: int | None = None
    """In a stack, the pull request that it is about."""


@dataclass(frozen=True, slots=True)
class Decision:
    """How a merge stands under the rule that is closest to being met."""

    rule: str
    approvers: tuple[str, ...]
    obstacles: tuple[Obstacle, ...]
    excused: tuple[JobVerdict, ...] = ()
    overridden: tuple[JobVerdict, ...] = ()
    """The jobs that would block but for `-f` or `-i`."""
    removed_failures: tuple[str, ...] = ()
    """Jobs that failed on an earlier commit and no longer run, which `-i` has accepted."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """Of an attempt to land a pull request. Without obstacles, it has landed."""

    commit: str | None = None
    """None in shadow mode."""
    obstacles: tuple[Obstacle, ...] = ()


@dataclass(frozen=True, slots=True)
class Landing:
    """What merging a commit would do to its base branch as that is now."""

    paths: tuple[str, ...] = ()
    clean: bool = True
    conflicts: tuple[str, ...] = ()
    marked: tuple[str, ...] = ()
    """The files that would gain conflict markers."""
    commits: tuple[Commit, ...] = ()
    base: str | None = None
    """The branch's tip."""


@dataclass(frozen=True, slots=True)
class Rebase:
    before: str
    after: str
    onto: str
    keeps_approvals: bool
    """False when it brought in commits that the base branch lacks, which nobody has reviewed here."""


@dataclass(frozen=True, slots=True)
class Unmet:
    """A required workflow that has not passed on a commit."""

    workflow: str
    state: str
    """`not run`, `running`, or how it ended, such as `failure`."""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class HeldCommit:
    sha: str
    title: str
    unmet: tuple[Unmet, ...]


@dataclass(frozen=True, slots=True)
class LagReason:
    """One way in which a required workflow holds commits back."""

    workflow: str
    state: str
    commits: int
    newest: str
    url: str | None
    """Of its run on `newest`."""


@dataclass(frozen=True, slots=True)
class ViableStanding:
    branch: str
    sha: str | None
    """None while the branch does not exist."""
    committed_at: datetime | None
    behind: int | None
    """How many commits trunk has that it lacks."""
    checked_at: datetime
    held: tuple[HeldCommit, ...] = ()
    """The newest of the trunk commits that it has not reached, newest first."""
    problem: str | None = None
    """Why it cannot move even to a green commit, in plain text."""

    @property
    def reasons(self) -> list[LagReason]:
        """The commonest first."""
        unmet = [(commit.sha, one) for commit in self.held for one in commit.unmet]
        newest = {(one.workflow, one.state): (sha, one.url) for sha, one in reversed(unmet)}
        counts = Counter((one.workflow, one.state) for _, one in unmet)
        return [LagReason(*reason, total, *newest[reason]) for reason, total in counts.most_common()]
