"""Tries a merge, to see what it would change. GitHub's list of files is capped, and follows the branch."""

import re

from bot.git.repository import GitRepository
from bot.model.merging import Landing

_MARKER = "^(<{7}|>{7}) "


def try_landing(repository: GitRepository, head: str, base: str) -> Landing:
    if repository.merge_base(base, head) is None:
        return Landing(clean=False)
    merged = repository.merge(base, head)
    if not merged.clean:
        return Landing(clean=False, conflicts=merged.conflicts)
    return Landing(
        paths=tuple(repository.changed_paths(base, merged.tree)),
        marked=_gaining_markers(repository, base, merged.tree),
        commits=tuple(repository.log(head, exclude=[base], merges=False)),
    )


def _gaining_markers(repository: GitRepository, before: str, after: str) -> tuple[str, ...]:
    def markers(revision: str, path: str) -> int:
        return len(re.findall(_MARKER, repository.read(revision, path) or "", re.MULTILINE))

    options = ("-r", "-z", "--name-only", "--find-renames", f"-G{_MARKER}")
    touched = repository.run("diff-tree", *options, "--end-of-options", before, after, "--").out
    return tuple(path for path in touched.split("\0")[:-1] if markers(after, path) > markers(before, path))
