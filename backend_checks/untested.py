"""What of a change nothing ran."""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from backend_checks.change import FileChange
from backend_checks.checkout import supplied
from backend_checks.jobs import LINES_FILE
from backend_checks.results import LABEL_LIMIT, UNTESTED_LIMIT, Untested
from backend_checks.tracing import is_action
from backend_checks.vendor_tests.areas import is_test_code

_NATIVE = {".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".inc", ".m", ".mm"}
_LINES = TypeAdapter(dict[Path, list[int]])


def is_native(path: str) -> bool:
    return PurePosixPath(path).suffix in _NATIVE


class UnreachedLines:
    """The changed statements that have not run yet."""

    def __init__(self, changes: Sequence[FileChange], source: Path) -> None:
        self._changes, self._source = changes, source.resolve()
        self._left = {
            change.path: {
                start: lines
                for start, lines in _statements(change.new.tree)
                if change.new.changed & set(lines)
            }
            for change in changes
            if self._is_imported(change.path) and not is_test_code(change.path)
        }

    @property
    def watched(self) -> dict[str, list[int]]:
        """The line on which each of them starts, by path."""
        return {path: sorted(left) for path, left in self._left.items() if left}

    def note(self, folder: Path) -> None:
        """Takes in what the process that worked in `folder` ran. One that crashed left nothing."""
        with contextlib.suppress(OSError, ValueError):
            ran = _LINES.validate_json((folder / LINES_FILE).read_bytes())
            for path, left in self._left.items():
                for start in ran.get(self._source / path, ()):
                    left.pop(start, None)

    def report(self) -> tuple[Untested, ...]:
        found = []
        for change in self._changes:
            path = change.path[:LABEL_LIMIT]
            if is_native(change.path):
                found.append(Untested(path=path, why="native"))
            elif change.path.endswith(".py") and not self._is_imported(change.path):
                found.append(Untested(path=path, why="wheel"))
            elif left := self._left.get(change.path):
                numbers = change.new.changed.intersection(n for lines in left.values() for n in lines)
                found.append(Untested(path=path, why="not_run", lines=_spans(numbers)))
        return tuple(found[:UNTESTED_LIMIT])

    def _is_imported(self, path: str) -> bool:
        return path.partition("/")[0] in supplied(self._source)


def _statements(tree: ast.Module) -> Iterator[tuple[int, range]]:
    """Where each statement starts, and its lines without the statements inside it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and is_action(node):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            inner = [part.lineno for part in getattr(node, "body", ())]
            end = min(inner, default=(node.end_lineno or first) + 1)
            yield node.lineno, range(first, max(node.lineno + 1, end))


def _spans(numbers: Iterable[int]) -> tuple[tuple[int, int], ...]:
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = [(run[0][1], run[-1][1]) for run in (list(group) for _, group in runs)]
    return tuple(spans[:UNTESTED_LIMIT])
