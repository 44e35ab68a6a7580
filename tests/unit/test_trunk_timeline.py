from itertools import count

import pytest

from bot.model.causes import Cause, Explanation
from bot.model.ci import Job, Source
from bot.model.snapshots import Marked
from bot.triage.timeline import breakages, latest_results

_ids = count(1)
_CONCLUSIONS = {".": "success", "-": "skipped", "/": "cancelled", "~": None}


def job(sha, shown, name="test", **details):
    """`shown` is a letter for each cause, `?` for a failure with no log, or a key of `_CONCLUSIONS`."""
    conclusion = _CONCLUSIONS.get(shown, "failure")
    causes = tuple(Cause(1, letter, letter, "test") for letter in shown if letter.isalpha())
    status = "completed" if conclusion else "in_progress"
    explanation = Explanation(causes) if causes else None
    return Job(
        next(_ids), "ci", name, str(sha), status, conclusion, run_id=1, explanation=explanation, **details
    )


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ({"test": ". a a ."}, [("a", "1", "0", "3")]),
        ({"test": "a a"}, [("a", "0", None, None)]),
        ({"test": ". a . a"}, [("a", "1", "0", "2"), ("a", "3", "2", None)]),
        ({"test": ". / - a"}, [("a", "3", "0", None)]),
        ({"test": ". a ~ - /"}, [("a", "1", "0", None)]),
        ({"test": ". a b a"}, [("a", "1", "0", None), ("b", "2", "0", None)]),
        ({"test": ". a ab"}, [("a", "1", "0", None), ("b", "2", "0", None)]),
        ({"test": ". a ? ."}, [("a", "1", "0", "3")]),
        ({"test": ". ? ?"}, [(None, "1", "0", None)]),
        ({"test (1, 2)": ". a . .", "test (2, 2)": ". . a ."}, [("a", "1", "0", "3")]),
        ({"linux": ". a .", "macos": ". a b"}, [("a", "1", "0", "2"), ("b", "2", "0", None)]),
        ({"linux": ". a .", "macos": ". a a"}, [("a", "1", "0", None)]),
    ],
)
def test_a_cause_begins_after_the_last_pass_and_ends_only_with_a_pass(rows, expected):
    jobs = [job(sha, shown, name) for name, row in rows.items() for sha, shown in enumerate(row.split())]
    found = breakages(sorted({one.sha for one in jobs}), latest_results(jobs, (), ()))
    assert [(one.text, one.first.sha, one.last_good, one.fixed_by) for one in found] == expected


@pytest.mark.parametrize(
    ("attempts", "standing"),
    [("a .", "flaky"), (". a", "failed"), ("a ~", "pending"), ("/ .", "passed"), (". .", "passed")],
)
def test_a_rerun_job_stands_once(attempts, standing):
    jobs = [job(0, shown, attempt=attempt) for attempt, shown in enumerate(attempts.split(), 1)]
    assert [result.standing for result in latest_results(jobs, (), ())] == [standing]


def test_a_job_cancelled_before_its_matrix_expanded_gives_way_to_the_rerun():
    jobs = [job(0, "/", "test (${{ matrix.os }})"), job(0, ".", "test (linux)", attempt=2)]
    assert [result.standing for result in latest_results(jobs, (), ())] == ["passed"]


def test_a_workflow_that_failed_to_start_is_fixed_once_it_has_jobs_again():
    jobs = [job(0, "."), job(1, "?", "ci", source=Source.RUN), job(2, "~")]
    (found,) = breakages(["0", "1", "2"], latest_results(jobs, (), ()))
    assert (found.first.sha, found.last_good, found.fixed_by) == ("1", "0", "2")


def test_an_unstable_jobs_failure_is_no_breakage():
    results = latest_results([job(0, "a")], (), [Marked("ci / test")])
    assert [result.standing for result in results] == ["unstable"]
    assert breakages(["0"], results) == []
