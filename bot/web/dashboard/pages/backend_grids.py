"""Backend results as grids, and what a pull request changed in them."""

from collections.abc import Iterator
from typing import Literal

from backend_checks.compare import METRIC_NAMES, Budgets, Changes, Metric, compare
from backend_checks.grid import grid
from backend_checks.results import CellResult, Results, Standing, TestCounts
from backend_checks.spec import Suite
from bot.policy.backends import combined, current
from bot.store.backends import BackendRuns
from bot.web.dashboard.view import View

ChangeKind = Literal[
    "failed",
    "newly_failing",
    "fell_off",
    "no_longer_checked",
    "over_budget",
    "still_failing",
    "newly_passing",
    "moved",
]


class SquareView(View):
    status: Standing | Literal["missing"]
    summary: str


class CellView(View):
    status: Standing
    delegated: int
    """How many of its operators the accelerator runs."""
    operators: int
    note: str | None
    """Why it failed or was not checked in full."""


class TestFileView(View):
    target: str
    case: str
    test_file: str
    status: Standing
    tests: TestCounts | None
    cause: str | None


class Grids(View):
    targets: list[str]
    """With the folders that test files belong to, such as `exir`."""
    case_targets: list[str]
    test_files: list[TestFileView]
    suites: dict[Suite, dict[str, SquareView]]
    """By suite, then target."""
    cases: dict[str, dict[str, CellView]]
    """By case, then target."""


class MovementView(View):
    metric: Metric
    base: float
    head: float
    percent: float | None


class ChangeRow(View):
    kind: ChangeKind
    target: str
    case: str
    detail: str | None = None
    reproduce: str | None = None
    movement: MovementView | None = None


class PullBackends(View):
    grids: Grids | None
    """Null until a run has left results."""
    run_urls: list[str]
    running: bool
    problems: list[str]
    base_sha: str | None
    """Null if the merge base has no results. Then `changes` lists only what failed."""
    changes: list[ChangeRow]
    without_baseline: int
    """How many cells the merge base did not run."""
    untested: dict[str, str]
    """Changed files that were not run in full, and why."""


def grids(results: Results) -> Grids:
    squares = grid(results)
    cases: dict[str, dict[str, CellView]] = {}
    for cell in (cell for cell in results.cells if "tests" not in cell.suites):
        delegated = sum(cell.delegated.values())
        cases.setdefault(cell.case, {})[cell.target] = CellView(
            status=cell.standing,
            delegated=delegated,
            operators=delegated + sum(cell.undelegated.values()),
            note=cell.known_failure if cell.status == "known_failure" else cell.cause,
        )
    suites = {
        suite: {
            target: SquareView.model_validate(row[suite])
            for target, row in squares.rows.items()
            if suite in row
        }
        for suite in squares.suites
    }
    targets = dict.fromkeys([*squares.rows, *(cell.target for cell in results.cells)])
    return Grids(
        targets=list(targets),
        case_targets=list(dict.fromkeys(target for row in cases.values() for target in row)),
        suites=suites,
        cases=dict(sorted(cases.items(), key=lambda row: (row[0].startswith("op."), row[0]))),
        test_files=[TestFileView.model_validate(cell) for cell in results.cells if cell.test_file],
    )


def pull_backends(
    store: BackendRuns, number: int, sha: str, merge_base: str | None, budgets: Budgets
) -> PullBackends | None:
    runs = current(store.of_commit(sha, number))
    if not runs:
        return None
    head = combined(runs)
    base = combined(store.of_commit(merge_base, None)) if head and merge_base else None
    moved = compare(base, head, budgets) if head and base else None
    if moved and not (moved.compared or moved.no_longer_checked):
        moved = None
    told = {cell.name for cell in (*moved.newly_failing, *moved.still_failing)} if moved else set()
    failures = [cell for cell in (head.failed if head else ()) if cell.name not in told]
    changes = [_failure("newly_failing" if cell.tried_on_base else "failed", cell) for cell in failures]
    changes += _changes(moved) if moved else ()
    return PullBackends(
        grids=grids(head) if head else None,
        run_urls=[one.run.html_url for one in runs if one.run],
        running=not all(one.finished for one in runs),
        problems=[one.problem for one in runs if one.problem],
        base_sha=merge_base if moved else None,
        changes=changes,
        without_baseline=len(moved.no_baseline) if moved else 0,
        untested={one.path: one.explanation for one in head.untested} if head else {},
    )


def _changes(changes: Changes) -> Iterator[ChangeRow]:
    """The worst news first."""
    moved = [
        ChangeRow(
            kind="over_budget" if movement.over_budget else "moved",
            target=movement.cell.target,
            case=movement.cell.case,
            detail=METRIC_NAMES[movement.metric],
            movement=MovementView.model_validate(movement),
        )
        for movement in changes.movements
    ]
    yield from (_failure("newly_failing", cell) for cell in changes.newly_failing)
    for fallen in changes.fell_off:
        operators = ", ".join(f"{name} ({times})" for name, times in fallen.operators.items())
        yield ChangeRow(kind="fell_off", target=fallen.cell.target, case=fallen.cell.case, detail=operators)
    for cell in changes.no_longer_checked:
        yield ChangeRow(kind="no_longer_checked", target=cell.target, case=cell.case)
    yield from (row for row in moved if row.kind == "over_budget")
    yield from (_failure("still_failing", cell) for cell in changes.still_failing)
    for cell in changes.newly_passing:
        yield ChangeRow(kind="newly_passing", target=cell.target, case=cell.case)
    yield from (row for row in moved if row.kind == "moved")


def _failure(kind: ChangeKind, cell: CellResult) -> ChangeRow:
    detail = f"{cell.failed_stage}: {cell.cause or 'no cause given'}"
    return ChangeRow(kind=kind, target=cell.target, case=cell.case, detail=detail, reproduce=cell.reproduce())
