"""What commits change, in a form that compares across branches."""

import re
from collections.abc import Collection, Iterator

from bot.git.process import GitError
from bot.git.repository import GitRepository
from bot.model.commits import Commit, Patch

_PATCH = ("-U0", "--histogram", "--full-index", "--no-ext-diff", "--no-textconv")


def touched_paths(repository: GitRepository, commits: Collection[Commit]) -> dict[str, frozenset[str]]:
    """The files that each commit changes. This reads no file, so it is cheap for thousands."""
    return {
        sha: frozenset(filter(None, text.split("\n")))
        for sha, text in _diffs(repository, commits, "--name-only")
    }


def patches(repository: GitRepository, commits: Collection[Commit]) -> dict[str, Patch]:
    """Leaves out a commit whose files a partial clone lacks."""
    try:
        return {sha: frozenset(_changes(text)) for sha, text in _diffs(repository, commits, *_PATCH)}
    except GitError:
        if len(commits) == 1:
            return {}
        listed, half = list(commits), len(commits) // 2
        return patches(repository, listed[:half]) | patches(repository, listed[half:])


def _diffs(
    repository: GitRepository, commits: Collection[Commit], *options: str
) -> Iterator[tuple[str, str]]:
    if not commits:
        return
    pairs = "".join(" ".join([commit.sha, *commit.parents[:1]]) + "\n" for commit in commits)
    shown = repository.run(
        "diff-tree",
        "--stdin",
        "-r",
        "--root",
        "--always",
        "--no-renames",
        "--format=%x00%H",
        *options,
        stdin=pairs,
    )
    for entry in re.split(r"(?m)^\0", shown.out)[1:]:
        sha, _, text = entry.partition("\n")
        yield sha, text


def _changes(diff: str) -> Iterator[tuple[str, str]]:
    for section in re.split(r"(?m)^diff --git ", diff)[1:]:
        header, has_hunks, hunks = section.partition("\n@@ ")
        file, _, details = header.partition("\n")
        if has_hunks:
            yield from (
                (file, line.rstrip()) for line in hunks.split("\n")[1:] if line.startswith(("+", "-"))
            )
        else:
            yield file, details.strip()  # A binary file or a mode: the header has the object ids.
