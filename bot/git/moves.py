"""Explains the conflict of a new file whose directory has another name on the branch."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.git.repository import GitRepository
from bot.model.commits import Commit, Move


def directory_moves(
    repository: GitRepository, commit: Commit, onto: Commit, tree: str, conflicts: Sequence[str]
) -> tuple[Move, ...]:
    """Git reports such a file under the name that it would have in `tree`, where it is in neither side."""
    if not commit.parents:
        return ()
    parent = commit.parents[0]
    own = repository.changed_paths(parent, commit.sha)
    strays = [path for path in conflicts if path not in own and repository.read(tree, path) is None]
    renames = repository.renames(tree, parent) if strays else {}
    moves: dict[tuple[str, str], Move] = {}
    for stray in map(PurePosixPath, strays):
        # A new directory inside the moved one has no renamed files of its own.
        for ours in stray.parents[:-1]:
            moved = {old: new for old, new in renames.items() if PurePosixPath(old).parent == ours}
            targets = Counter(PurePosixPath(new).parent for new in moved.values())
            theirs = next(
                (one for one, _ in targets.most_common() if str(one / stray.relative_to(ours)) in own), None
            )
            if theirs is not None and (str(ours), str(theirs)) not in moves:
                old = next(old for old, new in moved.items() if PurePosixPath(new).parent == theirs)
                # None if it was the branch that moved the directory.
                movers = repository.log(parent, exclude=[onto.sha], paths=[old], first_parent=True, limit=1)
                moves[str(ours), str(theirs)] = Move(str(ours), str(theirs), next(iter(movers), None))
    return tuple(moves.values())
