"""What passes between the runner and a process that runs some of one file's tests."""

import contextlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

JOURNAL_FILE = "journal.jsonl"
WHOLE_FILE = ""
"""Stands for a test's name when the file itself could not be loaded."""

TestStatus = Literal["passed", "failed", "unavailable", "skipped"]


class Visit(BaseModel, frozen=True):
    checkout: Path
    path: str
    test_seconds: float
    only: list[str] | None = None
    """Only these tests, in this order. None for the most telling of those that are not `done`."""
    done: dict[str, TestStatus] = {}
    score: float = 1
    functions: dict[str, float] = {}
    weights: dict[str, float] = {}
    floor: float = 0
    """Below this, another file has more telling tests."""
    until: float = 1e18
    """No test starts after this time."""


class Outcome(BaseModel, frozen=True):
    test: str
    status: TestStatus
    cause: str = ""
    lacks_tool: bool = False
    """It failed as if something were not installed, but the change may be what asks for that."""
    timed_out: bool = False
    seconds: float = 0


class Entry(BaseModel, frozen=True):
    """One line of the journal, which survives a crash."""

    tests: int | None = None
    """How many the file has, once it is loaded."""
    started: str | None = None
    next_priority: float | None = None
    """Of the best test that is left after this one."""
    outcome: Outcome | None = None


def read_journal(folder: Path) -> list[Entry]:
    entries = []
    with contextlib.suppress(OSError, ValueError):
        for line in (folder / JOURNAL_FILE).read_bytes().splitlines():
            entries.append(Entry.model_validate_json(line))
    return entries
