"""Trunk's backend results: what each target supports, and one cell's figures over time."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query

from backend_checks.results import CellResult, Status
from backend_checks.spec import Stage
from backend_checks.support import State, operator_support
from bot.model.backends import BackendRun, TrunkRun
from bot.model.ci import CANCELLED
from bot.policy.backends import combined, current
from bot.store.backends import BackendRuns, Figures
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.backend_grids import Grids, grids
from bot.web.dashboard.paging import unknown_filter
from bot.web.dashboard.view import View

_RUNS_CHARTED = 60
_RUNS_LISTED = 20

History = list[tuple[str, datetime, Figures]]


class Placement(View):
    """How often an operator was placed where, across the cases that work."""

    delegated: int
    on_cpu: int


class OperatorView(View):
    state: State
    case: str | None
    """The case with the worst news. Null if none ran."""


class RedCell(View):
    target: str
    case: str
    cause: str
    run_url: str | None
    reproduce: str


class BrokenRun(View):
    sha: str
    at: datetime
    state: Literal["lost", "crashed", "cancelled"]
    """`lost` if it never started or its results cannot be had, `crashed` if it failed without any."""
    detail: str
    run_url: str | None


class Point(View):
    sha: str
    at: datetime
    pte_bytes: int | None
    cycles: int | None
    sram_bytes: int | None


class CostRow(View):
    partition: int
    operator: str
    name: str
    cycles: int
    sram_bytes: int
    macs: int


class CellDetail(View):
    target: str
    case: str
    status: Status
    stages: dict[Stage, str]
    reasons: dict[Stage, str]
    known_failure: str | None
    reproduce: str
    history: list[Point]
    """Oldest first."""
    operator_costs: list[CostRow]
    """Vela's estimates, the slowest first."""


class TrunkResults(View):
    sha: str
    at: datetime
    versions: dict[str, str]
    grids: Grids
    operators: dict[str, dict[str, Placement]]
    """By aten operator, then target, in the cases that work."""
    support: dict[str, dict[str, OperatorView]]
    """By aten operator, then target."""
    red: list[RedCell]
    missing_jobs: list[str]
    """Jobs of the run that left no results."""
    run_urls: list[str]
    cell: CellDetail | None
    """Null if no cell has the target and case asked for."""


class BackendsPage(View):
    latest: TrunkResults | None
    """Null until a run on trunk has left results."""
    broken_runs: list[BrokenRun]
    """Of trunk's last 20 runs, those that ended with no results, newest first."""


def backends(
    bot: Bot,
    repo: Repo,
    target: Annotated[str | None, Query(description="With `case`, the cell to show in detail.")] = None,
    case: Annotated[str | None, Query(description="By default, the case with the most cycles.")] = None,
) -> BackendsPage:
    """Operator support for each target, size and cycles over time, and Vela's figures for each operator."""
    store = BackendRuns(bot.db, repo.name)
    history = store.trunk_figures(_RUNS_CHARTED)
    broken = list(filter(None, map(_broken, store.trunk_runs(_RUNS_LISTED))))
    runs = current(store.of_commit(history[-1][0], None)) if history else []
    results = combined(runs)
    if results is None:
        return BackendsPage(latest=None, broken_runs=broken)
    for name, value in (("target", target), ("case", case)):
        known = {getattr(cell, name) for cell in results.cells}
        if value not in (None, *known):
            raise unknown_filter(name, str(value), known)
    support = operator_support(results.cells)
    wanted = [cell for cell in results.cells if target in (None, cell.target) and case in (None, cell.case)]
    chosen = max(
        wanted, key=lambda cell: (cell.metrics.cycles or 0, cell.metrics.pte_bytes or 0), default=None
    )
    sha, at, _ = history[-1]
    latest = TrunkResults(
        sha=sha,
        at=at,
        versions=results.versions,
        grids=grids(results),
        operators={
            name: {
                on: Placement.model_validate(one) for on, one in row.items() if one.delegated or one.on_cpu
            }
            for name, row in support.items()
        },
        support={
            name: {
                on: OperatorView(state=one.state, case=one.telling and one.telling.case)
                for on, one in row.items()
            }
            for name, row in support.items()
        },
        red=_red_cells(runs),
        missing_jobs=[shard.name for shard in results.missing],
        run_urls=[one.run.html_url for one in runs if one.run],
        cell=_detail(chosen, history) if chosen else None,
    )
    return BackendsPage(latest=latest, broken_runs=broken)


def _broken(one: TrunkRun) -> BrokenRun | None:
    state: Literal["lost", "crashed", "cancelled"]
    if one.run is None:
        state, detail = "lost", "it was asked for, and GitHub does not list it yet"
    elif one.has_results or not one.problem:
        return None
    elif one.run.conclusion in CANCELLED:
        state, detail = "cancelled", one.problem
    else:
        state, detail = "lost" if one.run.conclusion == "success" else "crashed", one.problem
    return BrokenRun(
        sha=one.sha, at=one.asked_at, state=state, detail=detail, run_url=one.run and one.run.html_url
    )


def _red_cells(runs: list[BackendRun]) -> list[RedCell]:
    latest = {cell.name: (cell, one.run) for one in runs if one.results for cell in one.results.cells}
    return [
        RedCell(
            target=cell.target,
            case=cell.case,
            cause=f"{cell.failed_stage or cell.status}: {cell.cause or 'no cause given'}",
            run_url=run and run.html_url,
            reproduce=cell.reproduce(),
        )
        for cell, run in latest.values()
        if cell.is_red
    ]


def _detail(cell: CellResult, history: History) -> CellDetail:
    points = []
    for sha, at, figures in history:
        if cell.name in figures:
            pte_bytes, cycles, sram_bytes = figures[cell.name]
            points.append(Point(sha=sha, at=at, pte_bytes=pte_bytes, cycles=cycles, sram_bytes=sram_bytes))
    costs = sorted(cell.operator_costs, key=lambda cost: -cost.cycles)
    return CellDetail(
        target=cell.target,
        case=cell.case,
        status=cell.status,
        stages=dict(cell.stages),
        reasons=cell.reasons,
        known_failure=cell.known_failure,
        reproduce=cell.reproduce(),
        history=points,
        operator_costs=list(map(CostRow.model_validate, costs)),
    )
