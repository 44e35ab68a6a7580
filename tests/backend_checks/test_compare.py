import pytest

from backend_checks.compare import Budgets, compare
from backend_checks.grid import grid
from backend_checks.results import Shard
from tests.backend_checks.helpers import cell, failed, partial, results

KNOWN = failed(status="known_failure", known_failure="understood")
LISTS = ("newly_failing", "still_failing", "newly_passing", "no_longer_checked", "no_baseline")


def changes(base, head, **budgets):
    return compare(results(*filter(None, [base])), results(*filter(None, [head])), Budgets(**budgets))


@pytest.mark.parametrize(
    ("base", "head", "listed", "regressed"),
    [
        (cell(), cell(), None, False),
        (cell(), failed(), "newly_failing", True),
        (None, failed(), "no_baseline", True),
        (None, cell(), "no_baseline", False),
        (partial(), failed(), "newly_failing", True),
        (cell(), KNOWN, "newly_failing", True),
        (KNOWN, failed(cause="another cause"), "newly_failing", True),
        (KNOWN, KNOWN, None, False),
        (failed(), failed(), "still_failing", False),
        (failed(), cell(), "newly_passing", False),
        (KNOWN, cell(), "newly_passing", False),
        (cell(), partial(), "no_longer_checked", True),
        (failed(), partial(), "no_longer_checked", True),
        (cell(), None, None, False),
    ],
)
def test_each_change_of_status_is_listed_once(base, head, listed, regressed):
    found = changes(base, head)
    assert [name for name in LISTS if getattr(found, name)] == ([listed] if listed else [])
    assert (found.regressed, found.empty) == (regressed, listed is None)


@pytest.mark.parametrize("listed_as", ["missing", "planned"])
def test_a_lost_job_or_a_deleted_case_is_no_longer_checked(listed_as):
    head = results(**{listed_as: (Shard(target="arm-tosa-int", suite="operators"),)})
    assert compare(results(cell(), cell("cadence/add")), head, Budgets()).no_longer_checked == (cell(),)


@pytest.mark.parametrize(
    ("before", "after", "fallen"),
    [
        (({"aten.add": 2}, {}), ({"aten.add": 1}, {"aten.add": 1}), [{"aten.add": 1}]),
        (({"cadence.quantized_add": 1}, {}), ({}, {"aten.add": 1}), [{"aten.add": 1}]),
        (({"aten.add": 2}, {}), ({"aten.add": 1}, {}), []),
        (({}, {"aten.add": 1}), ({"aten.add": 1}, {}), []),
    ],
)
def test_operators_that_moved_to_the_cpu_are_named(before, after, fallen):
    base, head = (cell(delegated=on, undelegated=off) for on, off in (before, after))
    assert [entry.operators for entry in changes(base, head).fell_off] == fallen


@pytest.mark.parametrize("metric", ["pte_bytes", "cycles", "sram_bytes", "flash_bytes"])
@pytest.mark.parametrize(("value", "over"), [(900, False), (1020, False), (1021, True)])
def test_growth_is_held_against_its_budget(metric, value, over):
    found = changes(cell(metrics={metric: 1000}), cell(metrics={metric: value}), **{metric: 2})
    assert [(moved.metric, moved.head, moved.over_budget) for moved in found.movements] == [
        (metric, value, over)
    ]
    assert found.regressed == over


@pytest.mark.parametrize(("error", "over"), [(1e-7, []), (0.008, [False]), (0.016, [True])])
def test_the_errors_budget_is_a_share_of_the_tolerance(error, over):
    base, head = (cell(metrics={"error": value, "tolerance": 0.02}) for value in (0.0, error))
    assert [moved.over_budget for moved in changes(base, head).movements] == over


def test_a_square_of_the_grid_shows_its_worst_news():
    found = grid(
        results(
            cell("cadence/add", suites=("smoke", "operators")),
            failed("cadence/sub"),
            KNOWN,
            cell("arm-tosa-int/sub"),
            missing=(Shard(target="xnnpack", suite="models"),),
        )
    )
    squares = {(t, suite): (s.status, s.summary) for t, row in found.rows.items() for suite, s in row.items()}
    assert found.suites == ("smoke", "operators", "models")
    assert squares == {
        ("cadence", "smoke"): ("passed", "1 passed"),
        ("cadence", "operators"): ("failed", "1 failed, 1 passed"),
        ("arm-tosa-int", "operators"): ("passed", "1 passed, 1 known"),
        ("xnnpack", "models"): ("missing", "results missing"),
    }
