"""What moved between two runs."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

from backend_checks.results import CellResult, Results

Metric = Literal["pte_bytes", "cycles", "sram_bytes", "flash_bytes", "error"]
METRIC_NAMES: dict[Metric, str] = {
    "pte_bytes": ".pte size",
    "cycles": "cycles",
    "sram_bytes": "SRAM",
    "flash_bytes": "flash",
    "error": "error",
}

# Float results differ by this much between processors, with no change to the code.
ERROR_NOISE = 1e-5


@dataclass(frozen=True)
class Budgets:
    """How far each figure may grow, in percent of its value at the base. The error's is of the tolerance."""

    pte_bytes: float = 5
    cycles: float = 5
    sram_bytes: float = 5
    flash_bytes: float = 5
    error: float = 50


@dataclass(frozen=True)
class Movement:
    cell: CellResult
    metric: Metric
    base: float
    head: float
    over_budget: bool

    @property
    def percent(self) -> float | None:
        """None if the base was zero."""
        return 100 * (self.head - self.base) / self.base if self.base else None


@dataclass(frozen=True)
class FellOff:
    """Operators that the accelerator ran at the base and the CPU runs now, with how many of each."""

    cell: CellResult
    operators: dict[str, int]


@dataclass(frozen=True)
class Changes:
    newly_failing: tuple[CellResult, ...]
    """Also working cells that are now listed as known failures."""
    still_failing: tuple[CellResult, ...]
    """Failed at the base too, though perhaps for another cause."""
    newly_passing: tuple[CellResult, ...]
    no_longer_checked: tuple[CellResult, ...]
    """The base's results for cells, or stages of them, that should have run again and did not."""
    fell_off: tuple[FellOff, ...]
    movements: tuple[Movement, ...]
    """Those over budget first, then the largest."""
    no_baseline: tuple[CellResult, ...] = ()
    """The base did not run these, so nothing is known of what moved in them."""
    compared: int = 0
    """How many cells ran on both sides."""

    @property
    def over_budget(self) -> list[Movement]:
        return [movement for movement in self.movements if movement.over_budget]

    @property
    def regressed(self) -> bool:
        """Nothing excuses a failure that has no baseline."""
        unexcused = [cell for cell in self.no_baseline if cell.status == "failed"]
        return any((self.newly_failing, unexcused, self.no_longer_checked, self.fell_off, self.over_budget))

    @property
    def empty(self) -> bool:
        return not any(getattr(self, part.name) for part in fields(self) if part.name != "compared")


def compare(base: Results, head: Results, budgets: Budgets) -> Changes:
    """Test files are left out: each run chooses other tests of them, and tries their failures on the base."""
    base, head = (_comparable(results) for results in (base, head))
    before = {cell.name: cell for cell in base.cells if cell.status != "unavailable"}
    pairs = [(before[cell.name], cell) for cell in head.cells if cell.name in before]
    movements = [movement for old, new in pairs for movement in _movements(old, new, budgets)]
    return Changes(
        newly_failing=tuple(new for old, new in pairs if _newly_fails(old, new)),
        still_failing=tuple(new for old, new in pairs if new.status == old.status == "failed"),
        newly_passing=tuple(
            new for old, new in pairs if new.works and old.failed_stage and _covers(new, old)
        ),
        no_longer_checked=tuple(_no_longer_checked(base, head)),
        fell_off=tuple(FellOff(new, fallen) for old, new in pairs if (fallen := _fallen(old, new))),
        movements=tuple(sorted(movements, key=lambda m: (not m.over_budget, -abs(m.percent or 100)))),
        no_baseline=tuple(c for c in head.cells if c.name not in before and c.status != "unavailable"),
        compared=len(pairs),
    )


def _comparable(results: Results) -> Results:
    return results.model_copy(update={"cells": tuple(c for c in results.cells if "tests" not in c.suites)})


def _newly_fails(old: CellResult, new: CellResult) -> bool:
    if new.status == "known_failure":
        return old.works and not new.tried_on_base
    return new.status == "failed" and old.status != "failed"


def _covers(new: CellResult, old: CellResult) -> bool:
    """Whether every stage that ran for `old` passed for `new`."""
    ran = (stage for stage, status in old.stages.items() if status in ("passed", "failed"))
    return all(new.stages.get(stage) == "passed" for stage in ran)


def _no_longer_checked(base: Results, head: Results) -> Iterator[CellResult]:
    after = {cell.name: cell for cell in head.cells}
    due = {(shard.target, shard.suite) for shard in (*head.planned, *head.missing)}
    for old in base.cells:
        if new := after.get(old.name):
            if not new.failed_stage and not _covers(new, old):
                yield old
        elif any((old.target, suite) in due for suite in old.suites) and old.status != "unavailable":
            yield old


def _fallen(old: CellResult, new: CellResult) -> dict[str, int]:
    if not (old.delegated or old.undelegated):
        return {}
    grown = {name: times - old.undelegated.get(name, 0) for name, times in new.undelegated.items()}
    lost = {name: times - new.delegated.get(name, 0) for name, times in old.delegated.items()}
    # A vendor's own kernel has another name than the operator it replaces.
    return {name: times for name, times in grown.items() if times > 0 and max(lost.values(), default=0) > 0}


def _movements(old: CellResult, new: CellResult, budgets: Budgets) -> Iterator[Movement]:
    if not (old.works and new.works):
        return
    for metric in METRIC_NAMES:
        base, head = getattr(old.metrics, metric), getattr(new.metrics, metric)
        if base is None or head is None or abs(head - base) <= (ERROR_NOISE if metric == "error" else 0):
            continue
        scale = (old.metrics.tolerance or base) if metric == "error" else base
        yield Movement(new, metric, base, head, head - base > scale * getattr(budgets, metric) / 100)
