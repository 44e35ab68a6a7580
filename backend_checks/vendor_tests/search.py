"""Runs the most telling tests that are left, and tries each failure on the base."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from backend_checks.jobs import LOG_FILE, Ending, Errand, Limits, cell_folder
from backend_checks.known_failures import KnownFailure
from backend_checks.results import FAILS_ON_BASE
from backend_checks.runner import Runner, describe_ending
from backend_checks.spec import BadInput
from backend_checks.untested import UnreachedLines
from backend_checks.vendor_tests.files import TestFile
from backend_checks.vendor_tests.visits import WHOLE_FILE, Outcome, Visit, read_journal

SESSION = "backend_checks.vendor_tests.session"
_FLAKY = "It failed among its neighbours, and passed when it was run again."
# Staying with a file saves loading it again.
_WORTH_STAYING = 0.7
# A test that needs a third of its limit on the base may just have met a busy machine.
_CLEARLY_FASTER = 3


@dataclass(frozen=True)
class Side:
    checkout: Path
    runner: Runner
    out: Path
    excuse: str = FAILS_ON_BASE
    """For a test that fails on this side too."""


@dataclass
class _Report:
    """Of one visit."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    total: int = 0
    next_priority: float | None = None
    seconds: float = 0
    lost: bool = False
    """The fork server died, which says nothing of the tests."""


@dataclass
class Search:
    files: Sequence[TestFile]
    source: Side
    base: Side | None
    limits: Limits
    known: Sequence[KnownFailure]
    unreached: UnreachedLines
    weights: dict[str, float]
    patience: float = 30
    """After so many seconds in one file, its tests count for half."""

    def run(self, until: Callable[[], float], least: float = 0) -> Iterator[TestFile]:
        """Yields each file after a visit, until that time, or until no test has the priority `least`."""
        while time.time() < until():
            waiting = [file for file in self.files if file.priority is not None and file.priority >= least]
            waiting.sort(key=lambda file: -(file.priority or 0) / self._fatigue(file))
            if not waiting:
                return
            chosen, others = waiting[: self.limits.workers], waiting[self.limits.workers :]
            rival = (others[0].priority or 0) / self._fatigue(others[0]) if others else 0
            floors = (max(least, _WORTH_STAYING * rival * self._fatigue(file)) for file in chosen)
            visits = [
                (file, self._next_visit(file, floor, until()))
                for file, floor in zip(chosen, floors, strict=True)
            ]
            for file, report in zip(chosen, self._visit(self.source, visits), strict=True):
                self._take_in(file, report)
                yield file

    def _fatigue(self, file: TestFile) -> float:
        """A file that has had much of the time, or keeps failing, has less news than its rank says."""
        return (1 + file.seconds / self.patience) * (1 + file.failing_visits)

    def _next_visit(self, file: TestFile, floor: float, until: float) -> Visit:
        return Visit(
            checkout=self.source.checkout,
            path=file.path,
            test_seconds=self.limits.seconds,
            only=file.only,
            done={test: outcome.status for test, outcome in file.outcomes.items()},
            score=file.bearing.score,
            functions=dict(file.bearing.functions),
            weights=self.weights,
            floor=floor,
            until=until,
        )

    def _take_in(self, file: TestFile, report: _Report) -> None:
        file.outcomes |= report.outcomes
        if file.only and not file.outcomes:
            raise BadInput(f"{file.path} has no test named {file.only[0]}")
        file.total = 0 if file.only else max(file.total, report.total)
        file.seconds += report.seconds
        file.priority = None if report.next_priority is None else max(report.next_priority, 0)
        file.excuse_listed(self.known)
        self._judge(file)
        file.failing_visits += any(one.status == "failed" for one in report.outcomes.values())

    def _judge(self, file: TestFile) -> None:
        failed = [one for one in file.regressions if one.test not in file.judged]
        file.judged.update(one.test for one in failed)
        on_base = self._again(self.base, file, failed) if self.base else {}
        doubted = []
        for one in failed:
            before = on_base.get(one.test)
            if one.lacks_tool and not (before and before.status == "passed"):
                file.outcomes[one.test] = one.model_copy(update={"status": "unavailable"})
            elif one.timed_out and before and before.seconds * _CLEARLY_FASTER > self.limits.seconds:
                cause = f"it needs more than {self.limits.seconds:g} s; raise --timeout"
                file.outcomes[one.test] = Outcome(test=one.test, status="unavailable", cause=cause)
            elif self.base and before and before.status == "failed":
                file.excuses[one.test] = self.base.excuse
            elif not one.timed_out:
                doubted.append(one)
        # On the base it ran without its neighbours, so it must fail here without them too.
        for test, outcome in self._again(self.source, file, doubted).items():
            if outcome.status == "passed" and test in file.outcomes:
                file.excuses[test] = _FLAKY

    def _again(self, side: Side, file: TestFile, failed: Sequence[Outcome]) -> dict[str, Outcome]:
        """The outcomes of those tests. One that the side lacks has none."""
        left = [one.test for one in failed]
        found: dict[str, Outcome] = {}
        while left and (side.checkout / file.path).is_file():
            visit = Visit(checkout=side.checkout, path=file.path, test_seconds=self.limits.seconds, only=left)
            [report] = self._visit(side, [(file, visit)])
            if report.lost:
                return found
            if WHOLE_FILE in left:
                loads = Outcome(test=WHOLE_FILE, status="passed", seconds=report.seconds)
                return {WHOLE_FILE: report.outcomes.get(WHOLE_FILE, loads)}
            if broken := report.outcomes.get(WHOLE_FILE):
                return found | dict.fromkeys(left, broken)
            found |= report.outcomes
            # A crash ends a visit early.
            left = [test for test in left if test not in found] if report.next_priority is not None else []
        return found

    def _visit(self, side: Side, visits: Sequence[tuple[TestFile, Visit]]) -> list[_Report]:
        errands = [
            Errand(
                function=f"{SESSION}:run",
                argument=visit.model_dump_json(),
                folder=(cell_folder(side.out, file.name) / "visit").absolute(),
            )
            for file, visit in visits
        ]
        # Each test has its own limit. This one is for a process that defeats that.
        longest = max(len(visit.only or ()) for _, visit in visits) + 3
        limits = self.limits.model_copy(update={"seconds": longest * self.limits.seconds + 30})
        endings = side.runner.run_errands(errands, limits)
        reports = []
        for errand, ending in zip(errands, endings, strict=True):
            reports.append(self._read(errand.folder, ending))
            self.unreached.note(errand.folder)
            _keep_only_the_log(errand.folder)
        return reports

    def _read(self, folder: Path, ending: Ending | None) -> _Report:
        report = _Report(seconds=ending.seconds if ending else 0, lost=ending is None)
        running: str | None = WHOLE_FILE
        for entry in read_journal(folder):
            running = entry.started
            if entry.started is not None:
                report.next_priority = entry.next_priority
            if entry.outcome:
                report.outcomes[entry.outcome.test] = entry.outcome
            report.total = entry.tests or report.total
        if running is not None:
            log = (folder / LOG_FILE).read_bytes() if (folder / LOG_FILE).exists() else b""
            timed_out = bool(ending and ending.timed_out) or b"Timeout (" in log
            seconds = self.limits.seconds if timed_out else 0
            cause = describe_ending(
                ending and ending.model_copy(update={"timed_out": timed_out}), self.limits
            )
            report.outcomes[running] = Outcome(
                test=running, status="failed", cause=cause, timed_out=timed_out, seconds=seconds
            )
        return report


def _keep_only_the_log(folder: Path) -> None:
    if (folder / LOG_FILE).exists():
        with (folder.parent / LOG_FILE).open("ab") as kept, (folder / LOG_FILE).open("rb") as log:
            shutil.copyfileobj(log, kept)
    shutil.rmtree(folder, ignore_errors=True)
