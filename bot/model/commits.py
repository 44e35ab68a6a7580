"""Commits, and what becomes of applying one."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    email: str
    date: str | None = None
    """As git stores it, such as `1700000000 +0100`. None means now."""


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Person
    committer: Person
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()

    @property
    def committed_at(self) -> int:
        """Seconds since 1970."""
        return int((self.committer.date or "0").split()[0])


@dataclass(frozen=True, slots=True)
class Applied:
    """A three-way merge's result. Unless it is clean, `tree` holds conflict markers."""

    tree: str
    clean: bool
    conflicts: tuple[str, ...] = ()


Patch = frozenset[tuple[str, str]]
"""Each added or removed line with its file, without positions or context."""


@dataclass(frozen=True, slots=True)
class Step:
    """What becomes of one commit of a pick."""

    commit: Commit
    status: Literal["clean", "already_present", "conflict", "not_tried"]
    tree: str | None = None
    """The tree after a clean step. In a draft, after one that conflicts too."""


@dataclass(frozen=True, slots=True)
class Hunk:
    """One conflict, with its markers."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Move:
    """A directory that has one name on the branch, and another on trunk."""

    on_branch: str
    on_trunk: str
    by: Commit | None
    """The trunk commit that moved it. None if the branch did."""


@dataclass(frozen=True, slots=True)
class TrunkDoubts:
    """Reasons to think that trunk no longer wants a change."""

    reverted_by: Commit | None = None
    is_missing: bool = False
    """Trunk does not have it, as after a forced push."""


@dataclass(frozen=True, slots=True)
class Preflight:
    """What picking some commits onto a branch would do. There is one step for each commit."""

    onto: Commit
    steps: tuple[Step, ...]
    conflicts: tuple[str, ...] = ()
    at_risk: tuple[Commit, ...] = ()
    """The branch's own commits in the conflicting files: what taking trunk's side could overwrite."""
    prerequisites: tuple[Commit, ...] = ()
    """Oldest first. Empty unless picking these and then the commits was tried and is clean."""
    builds_on: tuple[Commit, ...] = ()
    """Where no chain was found: the trunk commits that changed the colliding lines, oldest first."""
    moves: tuple[Move, ...] = ()
    """The moved directories in which it adds files."""

    @property
    def status(self) -> Literal["clean", "already_present", "conflict"]:
        if any(step.status == "conflict" for step in self.steps):
            return "conflict"
        return "already_present" if self.tree == self.onto.tree else "clean"

    @property
    def tree(self) -> str:
        """The tree after the last clean step."""
        return next((step.tree for step in reversed(self.steps) if step.tree), self.onto.tree)
