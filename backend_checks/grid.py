"""Results as a grid of targets against suites."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from backend_checks.results import Results, Standing
from backend_checks.spec import ALL_SUITES, Suite

_WORST_FIRST: tuple[Standing, ...] = (
    "failed",
    "unavailable",
    "partial",
    "passed",
    "known_failure",
    "not_delegated",
    "not_supported",
)
_ICONS = {
    "passed": "✅",
    "partial": "🟡",
    "known_failure": "⚪",
    "failed": "❌",
    "unavailable": "🚫",
    "missing": "❓",
    "not_delegated": "⚪",
    "not_supported": "⚪",
}


@dataclass
class Square:
    counts: Counter[Standing] = field(default_factory=Counter)
    missing_jobs: int = 0

    @property
    def status(self) -> Standing | Literal["missing"]:
        """The worst news in the square. Known failures are no news, unless there is nothing else."""
        if self.missing_jobs and not self.counts["failed"]:
            return "missing"
        return next(status for status in _WORST_FIRST if self.counts[status])

    @property
    def icon(self) -> str:
        return _ICONS[self.status]

    @property
    def summary(self) -> str:
        """Such as "1 failed, 27 passed, 2 known"."""
        words = {"known_failure": "known"}
        parts = [
            f"{self.counts[s]} {words.get(s, s.replace('_', ' '))}" for s in _WORST_FIRST if self.counts[s]
        ]
        return ", ".join([*parts, "results missing"] if self.missing_jobs else parts)


@dataclass(frozen=True)
class Grid:
    suites: tuple[Suite, ...]
    rows: dict[str, dict[Suite, Square]]
    """By target. A suite that did not run on a target has no square."""


def grid(results: Results) -> Grid:
    rows: dict[str, dict[Suite, Square]] = {}
    for cell in results.cells:
        for suite in cell.suites:
            rows.setdefault(cell.target, {}).setdefault(suite, Square()).counts[cell.standing] += 1
    for shard in results.missing:
        rows.setdefault(shard.target, {}).setdefault(shard.suite, Square()).missing_jobs += 1
    return Grid(tuple(suite for suite in ALL_SUITES if any(suite in row for row in rows.values())), rows)
