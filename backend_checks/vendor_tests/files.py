"""What is known so far about one test file, and the cell that it makes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from backend_checks.jobs import one_line
from backend_checks.known_failures import KnownFailure, listed_reason
from backend_checks.results import (
    FAILS_ON_BASE,
    LABEL_LIMIT,
    CellResult,
    StageStatus,
    TestCounts,
    status_of,
)
from backend_checks.spec import Stage
from backend_checks.vendor_tests.areas import cell_name
from backend_checks.vendor_tests.ranking import Bearing
from backend_checks.vendor_tests.visits import Outcome

_FAILURES_NAMED = 10


@dataclass
class TestFile:
    bearing: Bearing
    priority: float | None
    """Of its best test that has not run. None when there is no more to do."""
    only: list[str] | None = None
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    excuses: dict[str, str] = field(default_factory=dict)
    """Why a failed test is not the change's doing."""
    judged: set[str] = field(default_factory=set)
    failing_visits: int = 0
    total: int = 0
    seconds: float = 0

    @property
    def path(self) -> str:
        return self.bearing.path

    @property
    def name(self) -> str:
        return "/".join(cell_name(self.path))

    @property
    def regressions(self) -> list[Outcome]:
        return [
            one for one in self.outcomes.values() if one.status == "failed" and one.test not in self.excuses
        ]

    def excuse_listed(self, known: Sequence[KnownFailure]) -> None:
        for one in self.regressions:
            if reason := listed_reason(self.name, "test", _told(one), known):
                self.excuses[one.test] = reason

    def cell(self, *, has_base: bool) -> CellResult:
        counts = Counter[str](one.status for one in self.outcomes.values())
        failed = self.regressions or [self.outcomes[test] for test in self.excuses]
        lacking = [one.cause for one in self.outcomes.values() if one.status == "unavailable"]
        stages: dict[Stage, StageStatus] = {"test": "failed" if failed else "passed"}
        reasons: dict[Stage, str] = {"test": one_line(_told(failed[0]))} if failed else {}
        if not (failed or counts["passed"]):
            skipped = (f"skipped by its authors: {one.cause}" for one in self.outcomes.values())
            stages, reasons = {"test": "unavailable"}, {"test": one_line([*lacking, *skipped][0])}
        elif lacking:
            stages["tools"], reasons["tools"] = "unavailable", lacking[0]
        excuse = self.excuses.get(failed[0].test) if failed else None
        target, case = cell_name(self.path)
        return CellResult(
            target=target,
            case=case,
            suites=("tests",),
            status="known_failure" if excuse else status_of(stages),
            stages=stages,
            reasons=reasons,
            known_failure=excuse,
            test_file=self.path[:LABEL_LIMIT],
            tests=TestCounts.model_validate({**counts, "not_run": max(0, self.total - len(self.outcomes))}),
            failed_tests=tuple(one.test[:LABEL_LIMIT] for one in failed[:_FAILURES_NAMED] if one.test),
            tried_on_base=has_base and bool(failed) and excuse in (None, FAILS_ON_BASE),
            seconds=round(self.seconds, 2),
        )


def _told(outcome: Outcome) -> str:
    return f"{outcome.test or 'loading the file'}: {outcome.cause}"
