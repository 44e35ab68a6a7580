"""Runs what bears on a change, the most telling first, and calls only a regression red."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from backend_checks import checkout
from backend_checks.change import FileChange, inside, read_python
from backend_checks.jobs import Limits, cell_folder
from backend_checks.known_failures import KnownFailure
from backend_checks.results import FAILS_ON_BASE, CellResult, Untested
from backend_checks.runner import SERVER_DIED, Runner
from backend_checks.spec import CHECKOUT, STAGES, BadInput, Cell
from backend_checks.untested import UnreachedLines
from backend_checks.vendor_tests import areas
from backend_checks.vendor_tests.files import TestFile
from backend_checks.vendor_tests.ranking import Bearing, Ranking, rank, words, worth
from backend_checks.vendor_tests.search import SESSION, Search, Side

# Of the time. Real bugs are far more often caught by the tests than by the operator cases.
_FOR_TESTS, _FOR_ONE_FILE = 0.7, 0.2
# Of the best test's score.
_BEFORE_THE_CASES, _WORTH_RUNNING = 0.25, 0.1
_FAILS_AS_RELEASED = "It fails in the installed release too."


@dataclass(frozen=True)
class Plan:
    tests: Sequence[TestFile]
    cells: Sequence[Cell] = ()
    changes: Sequence[FileChange] = ()
    weights: dict[str, float] = field(default_factory=dict)


def plan_for_change(source: Path, changes: Sequence[FileChange], cells: Sequence[Cell]) -> Plan:
    """`cells` are the operator cases of the targets that the change affects."""
    changed = [change for change in changes if areas.area_of(change.path) and _is_code(change.path)]
    ranking = Ranking(())
    if changed:
        own = dict.fromkeys(filter(None, (areas.area_of(change.path) for change in changed)))
        vendors = {cell.target.vendor for cell in cells}
        # A backend is built on the shared code, and not the other way round.
        built_on_it = [area for area in areas.AREAS if area.name in vendors]
        shared = areas.SHARED if own.keys() & set(areas.SHARED) else ()
        paths = areas.find_test_files(source, [*own, *built_on_it, *shared])
        ranking = rank(changed, {path: read_python(source / path) for path in paths})
    turn = {name: place for place, name in enumerate(dict.fromkeys(cell.case.name for cell in cells))}
    ordered = sorted(
        cells,
        key=lambda cell: (
            "smoke" not in cell.case.suites,
            -worth(words(cell.case.name), ranking.weights),
            turn[cell.case.name],
        ),
    )
    tests = [TestFile(bearing, bearing.best) for bearing in ranking.files]
    return Plan(tests, ordered, changes, ranking.weights)


def plan_for_tests(source: Path, names: Sequence[str], shard: slice) -> Plan:
    """Each name is a folder, a file or `FILE::TEST`. Given none, every test of every area."""
    wanted: dict[str, list[str] | None] = dict.fromkeys([] if names else areas.find_test_files(source))
    for name in names:
        given, _, test = name.partition("::")
        path = inside(source, given)
        found = areas.find_test_files(source, [areas.Area("", path)]) if (source / path).is_dir() else [path]
        if not found or not all(areas.is_test_file(one) and (source / one).is_file() for one in found):
            raise BadInput(f"{source} has no test file at {path}")
        for one in found:
            earlier = wanted.get(one, [])
            wanted[one] = [*earlier, test] if test and earlier is not None else None
    # Equal scores take a few tests from every file before many from any.
    return Plan([TestFile(Bearing(path), 1, only) for path, only in list(wanted.items())[shard]])


def _not_supported(reason: str) -> CellResult:
    return CellResult(
        target=CHECKOUT,
        case="all",
        suites=("tests",),
        status="unavailable",
        stages={"test": "unavailable"},
        reasons={"test": reason},
    )


def _is_code(path: str) -> bool:
    return path.endswith((".py", ".yaml", ".fbs", ".ini", ".json"))


class Check:
    """A context manager. Each side's fork server starts when it is first needed."""

    def __init__(
        self,
        plan: Plan,
        source: Path,
        base: Path | None,
        out: Path,
        limits: Limits,
        known: Sequence[KnownFailure],
    ) -> None:
        self.plan, self.limits, self._out = plan, limits, out
        self._source, self._base = source.resolve(), base and base.resolve()
        self._unreached = UnreachedLines(plan.changes, source)
        self._cells: dict[str, CellResult] = {}
        self._servers = ExitStack()
        self._known = known
        own = filter(None, map(areas.area_of, (change.path for change in plan.changes)))
        preload = [SESSION, *(name for area in dict.fromkeys(own) for name in area.preload)]
        tested, before = self._sides((), preload)
        if plan.changes and not before:
            # Too many of the vendors' tests fail away from their own CI for anybody to list them.
            release = self._side((), preload, checkout.installed(), out / "base", {})
            before = replace(release, excuse=_FAILS_AS_RELEASED)
        listed = () if base else known
        self._search = Search(plan.tests, tested, before, limits, listed, self._unreached, plan.weights)
        self._case_sides = self._sides(plan.cells, ())

    def __enter__(self) -> "Check":
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    def run(self, deadline: float) -> Iterator[CellResult]:
        """Yields a cell whenever there is news of it. A test file may come several times."""
        # By the base where there is one, so that a change cannot switch the checks off.
        if reason := checkout.why_not_supported(self._base or self._source):
            self._cells = {CHECKOUT: _not_supported(reason)}
            return
        for name in (*(file.name for file in self.plan.tests), *(cell.name for cell in self.plan.cells)):
            for out in (self._out, self._out / "base"):
                shutil.rmtree(cell_folder(out, name), ignore_errors=True)
        started = time.time()
        self._search.patience = (deadline - started) * _FOR_ONE_FILE
        best = self._best_score()
        share = _FOR_TESTS if self.plan.cells else 1

        def last_start() -> float:
            return deadline - self._reserve(deadline - started)

        yield from self._tests(
            lambda: min(started + share * (deadline - started), last_start()), best * _BEFORE_THE_CASES
        )
        # There are cases enough to fill any time, so they make way for the less telling tests.
        turn_ends = time.time() + (1 - _FOR_TESTS) * (deadline - started)
        yield from self._cases(lambda: min(turn_ends, last_start()))
        yield from self._tests(last_start, best * _WORTH_RUNNING)
        yield from self._cases(last_start)

    @property
    def cells(self) -> tuple[CellResult, ...]:
        return tuple(self._cells.values())

    @property
    def untested(self) -> tuple[Untested, ...]:
        return self._unreached.report()

    @property
    def left_out(self) -> int:
        """How many test files and operator cases there was no time to begin."""
        least = self._best_score() * _WORTH_RUNNING
        files = [file for file in self.plan.tests if file.priority is not None and file.priority >= least]
        names = [*(file.name for file in files), *(cell.name for cell in self.plan.cells)]
        return sum(name not in self._cells for name in names)

    def _best_score(self) -> float:
        """Files that the change touches stand far above the rest, and are no measure for them."""
        touched = {change.path for change in self.plan.changes}
        scores = (file.bearing.best for file in self.plan.tests if file.path not in touched)
        return max(scores, default=0) if touched else 0

    def _reserve(self, seconds: float) -> float:
        """The time that the last test needs to end, and to be tried on the base."""
        return min(self._search.source.runner.startup_seconds + 5, seconds / 4)

    def _tests(self, until: Callable[[], float], least: float) -> Iterator[CellResult]:
        for file in self._search.run(until, least):
            if file.outcomes:
                self._cells[file.name] = file.cell(has_base=self._base is not None)
                yield self._cells[file.name]

    def _cases(self, until: Callable[[], float]) -> Iterator[CellResult]:
        source, base = self._case_sides
        left = [cell for cell in self.plan.cells if cell.name not in self._cells]
        while left and time.time() < until():
            some, left = left[: self.limits.workers], left[self.limits.workers :]
            by_name = {cell.name: cell for cell in some}
            for result in list(source.runner.run(some, self.limits)):
                self._unreached.note(cell_folder(source.out, result.name))
                judged = (
                    self._tried(result, by_name[result.name], base) if result.status == "failed" else result
                )
                self._cells[result.name] = judged
                yield judged

    def _tried(self, result: CellResult, cell: Cell, base: Side | None) -> CellResult:
        if base is None:
            return result
        [before] = base.runner.run([cell], self.limits)
        if (before.cause or "").startswith(SERVER_DIED):
            return result
        # A fault that stops a cell sooner than the base's does is a new one.
        if STAGES.index(before.failed_stage or STAGES[-1]) > STAGES.index(result.failed_stage or STAGES[0]):
            return result.model_copy(update={"tried_on_base": True})
        return result.model_copy(
            update={"tried_on_base": True, "status": "known_failure", "known_failure": FAILS_ON_BASE}
        )

    def _sides(self, cells: Sequence[Cell], preload: Sequence[str]) -> tuple[Side, Side | None]:
        source = self._side(cells, preload, self._source, self._out, self._unreached.watched)
        return source, self._side(cells, preload, self._base, self._out / "base", {}) if self._base else None

    def _side(
        self,
        cells: Sequence[Cell],
        preload: Sequence[str],
        folder: Path,
        out: Path,
        watched: dict[str, list[int]],
    ) -> Side:
        targets = list(dict.fromkeys(cell.target for cell in cells))
        runner = Runner(targets, out, folder, self._known, preload=preload, watched=watched, any_release=True)
        return Side(folder, self._servers.enter_context(runner), out)
