"""Pick requests, and what is known of a release branch."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

from bot.model.commits import Commit
from bot.model.readiness import Hold, PhaseChange

Readiness = Literal["ready", "held", "published", "not_judged"]


class PickState(StrEnum):
    REQUESTED = "requested"
    WAITING = "waiting"
    """The trunk pull request has not landed yet."""
    CONFLICT = "conflict"
    FAILED = "failed"
    OPEN = "open"
    APPROVED = "approved"
    DECLINED = "declined"
    CLOSED = "closed"
    """Its pull request was closed without landing."""
    LANDED = "landed"
    PRESENT = "present"
    """The branch had the change without this pick."""
    REVERTED = "reverted"
    """It landed, and was reverted on the branch."""


@dataclass(frozen=True, slots=True)
class PickRequest:
    """A `cherry-pick` command for one branch, and what has come of it."""

    number: int
    branch: str
    category: str
    requester: str
    key: str
    """Names the command."""
    fixes: str | None = None
    """`#N`, `owner/name#N` or an address."""
    with_prerequisites: bool = False
    state: PickState = PickState.REQUESTED
    pick: int | None = None
    """The pull request that the bot opened."""
    tried_on: str | None = None
    """The branch's tip at the last conflict."""
    prerequisites: tuple[int, ...] = ()
    """Trunk pull requests: after a conflict those it needs, once open those it includes."""
    draft: bool = False
    """On a conflict, open a draft that holds the markers."""
    reply_url: str | None = None
    """The reply that shows its conflict."""

    @property
    def pending(self) -> bool:
        return self.state in (PickState.REQUESTED, PickState.WAITING, PickState.CONFLICT)

    @property
    def included(self) -> tuple[int, ...]:
        """The prerequisites that its pick holds."""
        return self.prerequisites if self.pick and self.state is not PickState.CONFLICT else ()

    @property
    def entry(self) -> "Entry":
        picks = (self.pick,) if self.pick else ()
        return Entry((self.number, *self.included), (), picks, self.category, self.requester)


@dataclass(frozen=True, slots=True)
class Decision:
    """A release manager's word on a pull request: a pick, or the trunk original of one."""

    number: int
    approved: bool
    by: str
    head_sha: str
    """An approval holds for this commit only."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One request, as a tracker comment words it."""

    trunk: tuple[int, ...] = ()
    trunk_commits: tuple[str, ...] = ()
    picks: tuple[int, ...] = ()
    category: str = ""
    requester: str | None = None
    """None for a pull request to the branch that nobody has requested."""
    url: str | None = None
    branch_commits: tuple[str, ...] = ()
    """Pushed straight to the branch. They may be abbreviated."""

    def made_by(self, requester: str, url: str) -> "Entry":
        return replace(self, requester=requester, url=url)


@dataclass(frozen=True, slots=True)
class Row:
    """One line of the tracker's table."""

    entry: Entry
    state: PickState
    title: str = ""
    ci: str | None = None
    """The least good CI state among its open pull requests."""
    decision: Decision | None = None
    commits: tuple[str, ...] = ()
    """Its commits on the branch."""
    unmatched: bool = False
    """Its pick has landed, but only the request says that the pick holds the trunk change."""
    first_tag: str | None = None
    reverted_on_trunk: str | None = None
    """The trunk commit that reverts it."""
    needs: tuple[int, ...] = ()
    """The trunk pull requests that would end its conflict."""
    conflict_url: str | None = None
    """The reply that shows its conflict."""
    has_markers: bool = False
    """Its open pick still holds conflict markers."""


class Concern(StrEnum):
    REVERTED_ON_TRUNK = "reverted_on_trunk"
    FAILED = "failed"
    FORGOTTEN = "forgotten"
    DECLINED_BUT_LANDED = "declined_but_landed"
    UNREQUESTED = "unrequested"
    BRANCH_ONLY = "branch_only"
    """No trunk original was found. Reported in place of `UNREQUESTED` where requests are unknown."""


@dataclass(frozen=True, slots=True)
class AuditFinding:
    concern: Concern
    summary: str
    """Plain text, not yet escaped."""
    number: int | None = None
    commit: str | None = None

    @property
    def place(self) -> str:
        if self.commit:
            return self.commit[:10]
        return f"#{self.number}" if self.number else ""


@dataclass(frozen=True, slots=True)
class Release:
    """A release branch as last checked."""

    branch: str
    tip: str
    """Empty if the branch does not exist."""
    checked_at: datetime
    tracker: int | None = None
    tracker_url: str | None = None
    phase: str | None = None
    rows: tuple[Row, ...] = ()
    findings: tuple[AuditFinding, ...] = ()
    holds: tuple[Hold, ...] | None = None
    """Waived ones too. None until it has been judged."""
    version: str | None = None
    """The one that its latest tracker is for."""
    candidate: str | None = None
    """That version's latest candidate tag."""
    published: str | None = None
    """That version's final tag."""
    is_tracked: bool = False
    """Whether its latest tracker is open."""
    phases: tuple[PhaseChange, ...] = ()
    candidate_is_stale: bool = False
    """The branch has moved since that candidate."""
    unconfirmed: tuple[str, ...] = ()
    """Those whose waivers and phases do not count, because the reader could not learn their roles."""

    @property
    def verdict(self) -> Readiness:
        if self.holds is None:
            return "not_judged"
        if self.published and not self.is_tracked:
            return "published"
        return "ready" if all(hold.waiver for hold in self.holds) else "held"


@dataclass(frozen=True, slots=True)
class Original:
    """The trunk commit that a branch commit copies."""

    commit: Commit
    signals: tuple[str, ...]
    """Why the two are taken for the same change."""


@dataclass(frozen=True, slots=True)
class BranchHistory:
    """A branch and trunk since they parted. Commits are oldest first; mappings are by commit id."""

    branch: tuple[Commit, ...]
    trunk: tuple[Commit, ...]
    shared: tuple[Commit, ...]
    """The latest of the commits that both have."""
    merges: tuple[Commit, ...]
    """The branch's merge commits, which `branch` leaves out."""
    originals: dict[str, tuple[Original, ...]]
    reverted_on_branch: dict[str, Commit]
    reverted_on_trunk: dict[str, Commit]
    """Also in part. Without what trunk has landed again unaltered, or the branch has corrected."""
    first_tags: dict[str, str]


@dataclass(frozen=True, slots=True)
class Change:
    """One line of release notes. For a pick, it describes the trunk original."""

    title: str
    number: int | None
    commit: str
    author: str
    login: str | None = None
    labels: tuple[str, ...] = ()
    is_first: bool = False
    """Its author has no commit in the previous release."""
    by_bot: bool = False
    """No person could be found behind it."""


@dataclass(frozen=True, slots=True)
class Notes:
    sections: dict[str, tuple[Change, ...]]
    unlabelled: tuple[Change, ...]
    contributors: tuple[Change, ...] = ()
    """A change by each of them."""
