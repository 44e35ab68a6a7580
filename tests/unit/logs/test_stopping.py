"""Runs that stopped early, and the failures that they never reported."""

import pytest

from bot.triage.logs import explain, read_baseline
from bot.triage.logs.relation import compare
from tests.unit.logs.making import EXIT, WICK, failing, step, texts

STARTS = "===== test session starts =====\ncollected 50 items\n"
FAILS = f"{STARTS}\ntests/test_lamp.py .F.    [100%]\n{WICK}\n=== 1 failed, 2 passed in 0.3s ==="
PASSES = f"{STARTS}\ntests/test_oil.py ...    [100%]\n=== 3 passed in 0.3s ==="
CRASH = 'tests/test_z.py Fatal Python error: Segmentation fault\n\n  File "tests/test_z.py", line 3 in test_z'
TIME_OUT = "##[error]The job has exceeded the maximum execution time."
FIRST_FAILURE = "!!!!! stopping after 1 failures !!!!!\n=== 1 failed in 0.3s ==="
NO_OIL = "lamp.c:3:7: error: no oil"


def read(log, **options):
    return explain([log.encode()], **options)


STOPPED = {
    "the run stopped at its first failures": failing(STARTS, "tests/test_lamp.py F", WICK, FIRST_FAILURE),
    "some tests could not be loaded": failing(
        "ERROR tests/test_lamp.py - ImportError: no oil", "!!! Interrupted: 1 error during collection !!!"
    ),
    "it crashed": failing(PASSES, STARTS, CRASH),
    "it ran out of time": step("pytest", STARTS, TIME_OUT),
    "the test run never finished": failing(STARTS, "t.py::test_wick FAILED   [  2%]"),
    "the build failed before the tests ran": failing(NO_OIL),
    "an install failed before the tests ran": failing("E: Unable to locate package wick"),
    "a download failed before the tests ran": failing("curl: (6) Could not resolve host: example.org"),
    "it failed before the tests ran": step("./prepare\npytest", "no oil", EXIT),
    "later test commands did not run": step("pytest tests/lamp\npytest tests/oil", FAILS, EXIT),
}
RAN_THROUGH = {
    "one run": step("pip install pytest\npytest", FAILS, EXIT),
    "the last of two runs": step("pytest tests/oil\npytest tests/lamp", PASSES, FAILS, EXIT),
    "two runs that both fail": step("pytest a || bad=1\npytest b", FAILS, FAILS, EXIT),
    "another runner first": step("go test ./...\npytest", "ok  \texample.org/lamp", FAILS, EXIT),
    "the very last test stopped it": failing(STARTS, "t.py ..F   [100%]", WICK, FIRST_FAILURE),
    "a crash after the totals": failing(PASSES, "Segmentation fault (core dumped)"),
    "told not to stop": step("cargo test --no-fail-fast", FAILS, EXIT),
    "a check that is named like a test": step("npm run test:lint", "two wicks", EXIT),
    "some suites skipped": failing(WICK, "Test Suites: 1 failed, 1 skipped, 2 passed, 3 of 4 total"),
    "a linter": failing("lamp.py:3:1: F401 'os' imported but unused"),
    "a type check": step("npx tsc", "lamp.ts(3,7): error TS2322: no oil", EXIT),
    "an upload after the tests": step("pytest", PASSES) + failing("curl: (6) Could not resolve host: a.org"),
}


@pytest.mark.parametrize(("reason", "log"), STOPPED.items(), ids=STOPPED)
def test_a_job_that_stopped_early_says_why(reason, log):
    assert read(log).stopped_early == reason


@pytest.mark.parametrize("log", RAN_THROUGH.values(), ids=RAN_THROUGH)
def test_a_job_whose_tests_all_ran_did_not_stop_early(log):
    assert read(log).causes
    assert read(log).stopped_early is None


@pytest.mark.parametrize(
    "log",
    [
        step("npx mocha --bail", FAILS, EXIT),
        step("go test -failfast ./...", "--- FAIL: TestWick (0.00s)", EXIT),
        failing(WICK, "Test Suites: 1 failed, 1 of 5 total"),
    ],
)
def test_a_runner_that_was_told_to_stop_at_a_failure_did(log):
    assert read(log).stopped_early == "the run stopped at its first failures"


def test_a_passing_log_shows_the_test_runs_that_a_script_never_reached():
    log = step("./test.sh", FAILS, EXIT)
    once, twice = (read_baseline([step("./test.sh", *[PASSES] * runs).encode()]) for runs in (1, 2))
    assert read(log, baseline=once).stopped_early is None
    assert read(log, baseline=twice).stopped_early == "a passing run goes on to more tests"


@pytest.mark.parametrize("ending", [CRASH, TIME_OUT, "##[error]The runner has received a shutdown signal."])
@pytest.mark.parametrize("marks", ["tests/test_a.py FF    [ 66%]", "..E.s.", "F    [ 10%]"])
def test_failures_that_only_progress_marks_show_are_a_cause(marks, ending):
    head, base = (read(failing(STARTS, shown, ending)) for shown in (marks, "tests/test_a.py ..   [ 66%]"))
    (hidden,) = [cause for cause in head.causes if not compare(cause, base).same and cause.kind == "test"]
    assert hidden.text.startswith("Tests failed, but the run ended before it reported them")
    assert hidden.line == 8


def test_marks_at_other_places_are_other_failures():
    head, base = (read(failing(STARTS, f"t.py {marks}   [ 66%]", CRASH)) for marks in ("F..", "..F"))
    assert not all(compare(cause, base).same for cause in head.causes)


def test_marks_that_were_reported_are_no_cause_of_their_own():
    assert texts(failing(FAILS)) == [WICK]
    assert texts(failing(STARTS, "tests/test_lamp.py .F.", WICK)) == [WICK]


def test_tests_that_were_counted_but_not_named_are_never_the_same():
    found = read(failing(STARTS, WICK, "=== 2 failed, 1 passed in 1.0s ==="))
    assert [compare(cause, found).same for cause in found.causes] == [True, False]


def test_a_time_out_is_the_same_only_about_as_far_in():
    early, late, later = (
        read(step("pytest", f"t.py ...... [{done:3}%]", "t.py ..", TIME_OUT)) for done in (3, 93, 97)
    )
    assert compare(later.causes[0], late).same
    assert not compare(early.causes[0], late).same
