"""What can be checked: vendors, their targets, cases and suites. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

CaseSuite = Literal["smoke", "operators", "generated", "models"]
Suite = Literal[CaseSuite, "tests"]
ALL_SUITES: tuple[Suite, ...] = get_args(Suite)
CASE_SUITES: tuple[CaseSuite, ...] = get_args(CaseSuite)
"""Those that run on a target. The cells of `tests` are the checkout's own test files."""
SUITES: tuple[Suite, ...] = ("smoke", "operators", "models")
"""Those that a written case can be in."""

Stage = Literal["export", "quantize", "lower", "compile", "compare", "device", "test", "tools"]
"""The last two are a test file's: the tests that ran, and those that need a tool."""
STAGES: tuple[Stage, ...] = get_args(Stage)

CHECKOUT = "checkout"
"""Stands for the target of a job that runs the checkout's own tests."""

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
"""Names of vendors, targets and cases: safe in a path, a shell command and a job's name."""


class BadInput(Exception):
    """A name, file or option is unusable. The message is one plain line that names the cause."""


@dataclass(frozen=True)
class Tool:
    """Something a target needs that may not be installed."""

    name: str
    present: Callable[[], bool]
    remedy: str
    stage: Stage | None = None
    """The one stage that needs it. None if the target can do nothing without it."""

    @property
    def complaint(self) -> str:
        return f"{self.name} is not installed: {self.remedy}"


@dataclass(frozen=True)
class Target:
    name: str
    vendor: str
    description: str
    backend: str
    """`module:Class` of the `lowering.Backend` that does the work. Imported only to run a cell."""
    tools: tuple[Tool, ...] = ()
    generates: bool = False
    """Whether its backend has `claimed_operators`, from which the `generated` suite is made."""


@dataclass(frozen=True)
class Case:
    """A function marked with `@case`, which builds a module and its inputs."""

    name: str
    suites: tuple[Suite, ...]
    file: Path
    description: str = ""
    only: tuple[str, ...] = ()
    """The targets or vendors that it is for. Empty for all."""

    def applies_to(self, target: Target) -> bool:
        return not self.only or target.name in self.only or target.vendor in self.only


@dataclass(frozen=True)
class Cell:
    target: Target
    case: Case

    @property
    def name(self) -> str:
        return f"{self.target.name}/{self.case.name}"
