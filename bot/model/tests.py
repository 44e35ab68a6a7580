"""A test's identity, shared by logs, JUnit reports and issues; and what is known of tests in a job."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from bot.model.causes import Cause

RATE_PERIOD = timedelta(days=30)
"""Over which people are told how often a test fails."""

_METHOD_THEN_CLASS = re.compile(r"([^\s(]+) ?\(((?:\w+\.)+[\w$]+)\)")
_SOURCE_SUFFIX = re.compile(r"\.(?:py|[cm]?[jt]sx?|rb|exs|php)(?=::| [>\u203a] |$)")
_SEPARATOR = re.compile(r"::|[./\\#]| [>\u203a] ")


@lru_cache(maxsize=4096)
def identity(name: str) -> str:
    """One spelling for `tests/ops.py::Add::test_x[1]`, `test_x (tests.ops.Add)` and JUnit's class and name.

    It reads `tests.ops.Add.test_x[1]`. A source may leave out how it begins, so compare with `is_same_test`.
    """
    plain, bracket, parameters = name.strip().partition("[")
    if swapped := _METHOD_THEN_CLASS.fullmatch(plain.strip()):
        method, owner = swapped.groups()
        plain = f"{owner.removesuffix(f'.{method}')}.{method}"
    parts = (part.strip() for part in _SEPARATOR.split(_SOURCE_SUFFIX.sub("", plain.removesuffix("()"))))
    return ".".join(part for part in parts if part not in ("", "__main__")) + bracket + parameters


def is_same_test(one: str, other: str) -> bool:
    """Whether two names, or identities, mean one test. Either may lack its leading folders or packages."""
    shorter, longer = sorted((identity(one), identity(other)), key=len)
    return shorter == longer or longer.endswith(f".{shorter}")


@dataclass(frozen=True, slots=True)
class ReportedTests:
    """What the JUnit reports of one job say. Empty where it has none."""

    causes: tuple[Cause, ...] = ()
    failed: int = 0
    """More than `causes` lists, where only the first were kept."""
    flaky: tuple[str, ...] = ()
    """The tests that failed and then passed within the job."""
    certain: bool = True
    """False if a report may be another job's. It can then block this job, and explain nothing in it."""


@dataclass(frozen=True, slots=True)
class FailureRate:
    """How often a test failed on trunk, in the runs of the jobs in which it has ever failed."""

    test: str
    """Its identity."""
    runs: int
    failures: int
    flakes: int
    """Those of the failures after which it passed on the same commit."""
    families: tuple[str, ...]
    first_sha: str
    last_at: datetime | None
    last_url: str | None

    @property
    def rate(self) -> float:
        return self.failures / self.runs
