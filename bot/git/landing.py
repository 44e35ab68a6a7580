"""Tries a merge, to see what it would change. GitHub's list of files is capped, and follows the branch."""

from bot.git.branches import conflict_markers
from bot.git.repository import GitRepository
from bot.model.merging import Landing


def try_landing(repository: GitRepository, head: str, base: str) -> Landing:
    if repository.merge_base(base, head) is None:
        return Landing(clean=False)
    merged = repository.merge(base, head)
    if not merged.clean:
        return Landing(clean=False, conflicts=merged.conflicts)
    return Landing(
        paths=tuple(repository.changed_paths(base, merged.tree)),
        marked=tuple(path for path, _line in conflict_markers(repository, base, head)),
        commits=tuple(repository.log(head, exclude=[base], merges=False)),
        base=base,
    )
