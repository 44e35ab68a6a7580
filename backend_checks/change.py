"""What a change did to each file, worked out from two folders. Neither needs to be a git repository."""

import ast
import difflib
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from backend_checks.spec import BadInput


@dataclass(frozen=True)
class Version:
    """One side of a changed Python file."""

    text: str
    changed: frozenset[int]
    """The numbers of the lines that the other side lacks."""

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.text)

    @property
    def changed_text(self) -> str:
        return "\n".join(line for n, line in enumerate(self.text.split("\n"), 1) if n in self.changed)


@dataclass(frozen=True)
class FileChange:
    path: str
    old: Version
    new: Version

    @classmethod
    def between(cls, path: str, old: str, new: str) -> "FileChange":
        removed: set[int] = set()
        added: set[int] = set()
        for kind, a, a_end, b, b_end in difflib.SequenceMatcher(
            None, old.split("\n"), new.split("\n")
        ).get_opcodes():
            if kind != "equal":
                removed.update(range(a + 1, a_end + 1))
                added.update(range(b + 1, b_end + 1))
        return cls(path, Version(old, frozenset(removed)), Version(new, frozenset(added)))


def read_changes(paths: Iterable[str], source: Path, base: Path | None) -> list[FileChange]:
    """Without a base, all of each file counts as changed. Only Python is read."""
    changes = []
    for path in dict.fromkeys(inside(source, path) for path in paths):
        old, new = (read_python(root / path) if root else "" for root in (base, source))
        changes.append(FileChange.between(path, old, new))
    return changes


def inside(checkout: Path, path: str) -> str:
    """`path` as git would name it."""
    given = PurePosixPath(path)
    for root in (checkout.absolute(), checkout.resolve()):
        if given.is_relative_to(root):
            given = given.relative_to(root)
    if given.is_absolute() or ".." in given.parts:
        raise BadInput(f"{path} is not a path inside {checkout}")
    return str(given)


def read_python(file: Path) -> str:
    """Empty for anything else. Only names and line numbers are wanted, so a stray byte does no harm."""
    is_python = file.suffix == ".py" and file.is_file()
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_python else ""


def parse(text: str) -> ast.Module:
    """Empty if it is not Python: importing it will say why."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])
