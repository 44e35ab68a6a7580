"""Runs of the backend workflow."""

import re
from dataclasses import dataclass
from datetime import datetime

from backend_checks.results import Results
from bot.model.ci import Run

_REQUEST = re.compile(
    r"(?:pull-(?P<number>\d{1,9})|trunk):(?P<sha>[0-9a-f]{40,64}):(?P<targets>[\w.,-]+):(?P<suites>[a-z,]+)"
    r"(?::(?P<repeat>\w+))?",
    re.ASCII,
)
BASELINE = "base"
"""The `repeat` of a run that only fills in what a merge base lacks. It says nothing of trunk today."""


@dataclass(frozen=True, slots=True)
class BackendRequest:
    """What a run is asked to check. Its id ends the run's name, so GitHub's list of runs tells it all."""

    number: int | None
    """None for a trunk commit."""
    sha: str
    targets: tuple[str, ...]
    """Targets or vendors."""
    suites: tuple[str, ...]
    repeat: str | None = None
    """Tells a run that a command asked for again from the earlier one."""

    @property
    def id(self) -> str:
        subject = "trunk" if self.number is None else f"pull-{self.number}"
        return ":".join(
            filter(None, [subject, self.sha, ",".join(self.targets), ",".join(self.suites), self.repeat])
        )

    @classmethod
    def parse(cls, text: str) -> "BackendRequest | None":
        match = _REQUEST.fullmatch(text)
        if match is None:
            return None
        number = int(match["number"]) if match["number"] else None
        targets, suites = (tuple(match[name].split(",")) for name in ("targets", "suites"))
        return cls(number, match["sha"], targets, suites, match["repeat"])


@dataclass(frozen=True, slots=True)
class BackendRun:
    request: BackendRequest
    asked_at: datetime
    run: Run | None = None
    """None between the dispatch and the first news of its run."""
    results: Results | None = None
    problem: str | None = None
    """Why a finished run has no usable results."""

    @property
    def finished(self) -> bool:
        return self.run is not None and self.run.finished


@dataclass(frozen=True, slots=True)
class Ask:
    """A `backends` command. It holds for the pull request's later commits too."""

    key: str
    sha: str
    targets: tuple[str, ...]
    suites: tuple[str, ...]
    repeat: bool
    """All of it had finished on `sha`, so it is to run again."""


@dataclass(frozen=True, slots=True)
class TrunkRun:
    """How a run on trunk ended, without its cells."""

    sha: str
    asked_at: datetime
    run: Run | None
    problem: str | None
    has_results: bool
