"""Shows a pick's conflicts, and writes them into a draft for someone to resolve."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bot.git.files import plain_files, read_bytes, with_files
from bot.git.repository import GitRepository
from bot.model.commits import Commit, Hunk, Preflight, Step

UNMARKED = "CHERRY_PICK_CONFLICTS"
"""A draft's list of the conflicts that leave no marker in their own files."""

_HUNK = re.compile(r"^<{7,} .*?^>{7,} [^\n]*", re.MULTILINE | re.DOTALL)
# Git labels each side with the commit that it merged, and ours is a throwaway.
_OUR_LABEL = re.compile(rb"^(<{7,}) [0-9a-f]{40,64}\b", re.MULTILINE)
_FILES_SHOWN = 10


def hunks(repository: GitRepository, result: Preflight, branch: str) -> list[Hunk]:
    """Those of the first commit that conflicts."""
    commit = next(step.commit for step in result.steps if step.status == "conflict")
    tree = repository.apply(commit, result.tree).tree
    return [
        Hunk(path, content.count("\n", 0, found.start()) + 1, found[0])
        for path, marked in _marked(repository, tree, result.conflicts[:_FILES_SHOWN], branch)
        for content in [marked.decode(errors="replace")]
        for found in _HUNK.finditer(content)
    ]


def with_markers(
    repository: GitRepository, result: Preflight, branch: str, may_hold_markers: Callable[[str], bool]
) -> Preflight:
    """Applies every commit, leaving markers wherever one conflicts."""
    steps: list[Step] = []
    conflicts: dict[str, None] = {}
    tree = result.onto.tree
    for step in result.steps:
        applied = None if step.status == "already_present" else repository.apply(step.commit, tree)
        if applied is None or (applied.clean and applied.tree == tree):
            steps.append(Step(step.commit, "already_present"))
            continue
        tree = applied.tree
        if not applied.clean:
            conflicts |= dict.fromkeys(applied.conflicts)
            marked = dict(_marked(repository, tree, applied.conflicts, branch))
            # A deleted, moved or binary file has no markers, and nothing else would stop the merge.
            unseen = [path for path in applied.conflicts if path not in marked or may_hold_markers(path)]
            if unseen or not applied.conflicts:
                earlier = (repository.read(tree, UNMARKED) or "").encode(errors="surrogateescape")
                marked[UNMARKED] = earlier + _reminder(step.commit, unseen, branch)
            tree = with_files(repository, tree, marked)
        steps.append(Step(step.commit, "clean" if applied.clean else "conflict", tree))
    return replace(result, steps=tuple(steps), conflicts=tuple(conflicts))


def _marked(
    repository: GitRepository, tree: str, paths: Sequence[str], branch: str
) -> Iterator[tuple[str, bytes]]:
    files = plain_files(repository, tree)
    for path in paths:
        content = read_bytes(repository, tree, path) if path in files else b""
        labelled, found = _OUR_LABEL.subn(lambda marker: marker[1] + b" " + branch.encode(), content)
        if found:
            yield path, labelled


def _reminder(commit: Commit, paths: Sequence[str], branch: str) -> bytes:
    lines = [
        f"{'<' * 7} {branch}",
        "These conflict too. Decide what each should be, then delete this file.",
        *paths,
    ]
    return "\n".join([*lines, f"{'>' * 7} {commit.sha}", ""]).encode(errors="surrogateescape")
