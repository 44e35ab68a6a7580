"""Commits, and what becomes of applying one."""

from dataclasses import dataclass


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


@dataclass(frozen=True, slots=True)
class Applied:
    """A three-way merge's result. Unless it is clean, `tree` holds conflict markers: never commit it."""

    tree: str
    clean: bool
    conflicts: tuple[str, ...] = ()
