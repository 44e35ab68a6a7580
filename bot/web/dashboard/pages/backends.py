"""Trunk's backend results: what each target supports, and one cell's figures over time."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Annotated

from fastapi import Query

from backend_checks.results import CellResult, Results, Status
from backend_checks.spec import Stage
from bot.policy.backends import combined
from bot.store.backends import BackendRuns, Figures
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.backend_grids import Grids, grids
from bot.web.dashboard.view import View

_RUNS_CHARTED = 60

History = list[tuple[str, datetime, Figures]]


class Placement(View):
    """How often an operator was placed where, across the cases that work."""

    delegated: int
    on_cpu: int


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
    """By operator, then target."""
    cell: CellDetail | None
    """Null if no cell has the target and case asked for."""


class BackendsPage(View):
    latest: TrunkResults | None
    """Null until a run on trunk has left results."""


def backends(
    bot: Bot,
    repo: Repo,
    target: Annotated[str | None, Query(description="With `case`, the cell to show in detail.")] = None,
    case: Annotated[str | None, Query(description="By default, the case with the most cycles.")] = None,
) -> BackendsPage:
    """Operator support for each target, size and cycles over time, and Vela's figures for each operator."""
    store = BackendRuns(bot.db, repo.name)
    history = store.trunk_figures(_RUNS_CHARTED)
    results = combined(store.of_commit(history[-1][0], None)) if history else None
    if results is None:
        return BackendsPage(latest=None)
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
        operators=_operators(results),
        cell=_detail(chosen, history) if chosen else None,
    )
    return BackendsPage(latest=latest)


def _operators(results: Results) -> dict[str, dict[str, Placement]]:
    delegated: defaultdict[str, Counter[str]] = defaultdict(Counter)
    on_cpu: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell in (cell for cell in results.cells if cell.works):
        delegated[cell.target].update(cell.delegated)
        on_cpu[cell.target].update(cell.undelegated)
    operators: dict[str, dict[str, Placement]] = {}
    for target, taken in delegated.items():
        for name in taken + on_cpu[target]:
            operators.setdefault(name, {})[target] = Placement(
                delegated=taken[name], on_cpu=on_cpu[target][name]
            )
    return dict(sorted(operators.items()))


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
        history=points,
        operator_costs=list(map(CostRow.model_validate, costs)),
    )
