"""Follows a file's lines back through history, to tell which commits a conflict comes from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.git.repository import GitRepository

# The algorithm that merges use, so that these hunks are the ones that collide there.
_DIFF = ("-U0", "--inter-hunk-context=0", "--histogram", "--no-renames", "--no-ext-diff", "--no-textconv")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Span:
    """Lines `start` up to `end`, from 0. An empty span is the gap before line `start`."""

    start: int
    end: int

    def meets(self, other: "Span") -> bool:
        # Git also refuses to merge changes that are merely adjacent.
        return self.start <= other.end and other.start <= self.end


@dataclass(frozen=True, slots=True)
class Hunk:
    old: Span
    new: Span


@dataclass(frozen=True, slots=True)
class Edit:
    """What one commit did to one file. No hunks means a binary file, an empty one or a change of mode."""

    sha: str
    hunks: tuple[Hunk, ...]

    def meets(self, spans: Iterable[Span]) -> bool:
        return not self.hunks or any(hunk.new.meets(span) for span in spans for hunk in self.hunks)

    def rewind(self, span: Span) -> Span:
        """Where `span` was before this edit, widened to whole hunks that it meets."""
        start, end = span.start, span.end
        for hunk in self.hunks:
            if hunk.new.start > span.end:
                break
            shift = hunk.old.end - hunk.new.end
            if hunk.new.end < span.start:
                start = span.start + shift
            elif hunk.new.start <= span.start:
                start = min(start, hunk.old.start) if hunk.new.start == span.start else hunk.old.start
            end = max(hunk.old.end, span.end + shift)
        return Span(min(start, end), end)


def edits(repository: GitRepository, tip: str, exclude: str, path: str) -> list[Edit]:
    """The edits to `path` along the first parents of `tip`, newest first."""
    options = ("--first-parent", "--format=%x00%H", "--patch", *_DIFF)
    logged = repository.run("log", *options, "--end-of-options", tip, f"^{exclude}", "--", path).out
    entries = re.split(r"(?m)^\0(?=[0-9a-f]{40,64}$)", logged)[1:]
    return [Edit(entry.partition("\n")[0], _hunks(entry)) for entry in entries]


def difference(repository: GitRepository, before: str, after: str, path: str) -> tuple[Hunk, ...]:
    return _hunks(repository.run("diff-tree", *_DIFF, "--end-of-options", before, after, "--", path).out)


def _hunks(patch: str) -> tuple[Hunk, ...]:
    return tuple(Hunk(_span(*found[:2]), _span(*found[2:])) for found in _HUNK.findall(patch))


def _span(first: str, length: str) -> Span:
    size = int(length or 1)
    start = int(first) - 1 if size else int(first)
    return Span(start, start + size)
