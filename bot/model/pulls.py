"""People, issues and pull requests, as far as the bot cares."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum


class Role(IntEnum):
    """What someone may do on one issue or pull request. Each role includes those below it."""

    ANYONE = 0
    CONTRIBUTOR = 1
    """Opened this issue or pull request, or has had a commit merged into the repository."""
    TRIAGE = 2
    WRITE = 3
    MAINTAIN = 4
    ADMIN = 5


@dataclass(frozen=True, slots=True)
class Repository:
    name: str
    """`owner/name`."""
    default_branch: str
    private: bool
    html_url: str
    clone_url: str
    github_id: int | None = None
    """Unlike the name, it never passes to another repository."""


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: str
    body: str
    html_url: str
    created_at: datetime
    updated_at: datetime
    by_bot: bool = False
    """Written by any App, ours or not."""
    association: str = "NONE"


@dataclass(frozen=True, slots=True)
class Review:
    id: int
    author: str
    state: str
    """Lower case: approved, changes_requested, commented, dismissed or pending."""
    body: str
    commit: str | None
    html_url: str
    submitted_at: datetime | None
    node_id: str = ""
    by_bot: bool = False
    association: str = "NONE"


@dataclass(frozen=True, slots=True)
class Issue:
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    is_pull: bool
    labels: tuple[str, ...]
    html_url: str
    updated_at: datetime
    association: str = field(default="NONE", compare=False)
    """Its author's, which depends on who is asking."""


@dataclass(frozen=True, slots=True)
class Pull:
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    draft: bool
    labels: tuple[str, ...]
    html_url: str
    updated_at: datetime
    head_sha: str
    head_ref: str
    head_repo: str | None
    """None once the fork is deleted."""
    head_clone_url: str | None
    base_ref: str
    base_sha: str
    from_fork: bool
    merged: bool
    merge_commit: str | None
    """Set only once merged: the merge commit, the squash, or the last rebased commit."""
    closed_at: datetime | None = None
    maintainer_can_modify: bool = False
    mergeable: bool | None = None
    """None until GitHub has computed it, and in listings."""
    mergeable_state: str = "unknown"
    in_github_stack: bool = False
    """One of GitHub's own stacks, not ghstack's."""


@dataclass(frozen=True, slots=True)
class IssueChange:
    kind: str
    """As GitHub names it: labeled, unlabeled, closed, merged, referenced, head_ref_force_pushed..."""
    actor: str
    at: datetime
    label: str | None = None
    commit: str | None = None


@dataclass(frozen=True, slots=True)
class ChangedFiles:
    paths: tuple[str, ...]
    """A renamed file counts under both names."""
    complete: bool
    """False when GitHub's listing stops short, so that any other path may have changed too."""


@dataclass(frozen=True, slots=True)
class CommitSummary:
    sha: str
    message: str
    parents: tuple[str, ...]
    committed_at: datetime
    html_url: str
    author: str | None = None
    """The account that the commit's e-mail address belongs to. Anyone can write any address."""
