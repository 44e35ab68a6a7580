"""Replays a branch's own commits on another commit."""

from dataclasses import dataclass
from enum import Enum, auto

from bot.git.repository import GitRepository
from bot.model.commits import Commit, Person

COMMIT_LIMIT = 250


class Stop(Enum):
    UP_TO_DATE = auto()
    EMPTY = auto()
    TOO_LONG = auto()
    CONFLICT = auto()
    EDITED_MERGE = auto()
    """A merge commit holds changes of its own, which a replay would drop."""


@dataclass(frozen=True, slots=True)
class Stopped:
    why: Stop
    commit: Commit | None = None
    conflicts: tuple[str, ...] = ()


def replay(repository: GitRepository, head: str, *, base: str, onto: str, committer: Person) -> str | Stopped:
    """The new head. What `base` has is not the branch's own, even where `onto` lacks it."""
    own = repository.log(head, exclude=[base, onto], limit=COMMIT_LIMIT + 1)
    merges = [commit for commit in own if len(commit.parents) > 1]
    if not merges and repository.is_ancestor(onto, head):
        return Stopped(Stop.UP_TO_DATE)
    if len(own) > COMMIT_LIMIT:
        return Stopped(Stop.TOO_LONG)
    if edited := next((commit for commit in merges if not _is_automatic(repository, commit)), None):
        return Stopped(Stop.EDITED_MERGE, edited)
    start = repository.commit(onto).tree
    tip, tree = onto, start
    for commit in (commit for commit in own if commit not in merges):
        applied = repository.apply(commit, tree)
        if not applied.clean:
            return Stopped(Stop.CONFLICT, commit, applied.conflicts)
        if applied.tree != tree:
            tree = applied.tree
            tip = repository.make_commit(
                tree, [tip], commit.message, author=commit.author, committer=committer
            )
    return Stopped(Stop.EMPTY) if tree == start else tip


def _is_automatic(repository: GitRepository, merge: Commit) -> bool:
    ours, theirs, *others = merge.parents
    if others or repository.merge_base(ours, theirs) is None:
        return False
    again = repository.merge(ours, theirs)
    return again.clean and again.tree == merge.tree
