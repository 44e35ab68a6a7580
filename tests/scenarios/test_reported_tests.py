"""JUnit artifacts in verdicts, and how often a test fails."""

from datetime import timedelta

import pytest

from bot.store.failure_rates import FailureRates
from tests.ci_logs import ADD, VIEW, log_of
from tests.scenarios.test_triage_history import EXCUSED, failing_pull, land
from tests.world import REPO

OLD = {"test_add": "AssertionError: Mismatched elements: 3 / 300"}
WORSE = {"test_add": "AssertionError: Mismatched elements: 300 / 300"}
NEW = {"test_pad": "KeyError: 'mode'"}
TERSE = "FAILED tests/test_ops.py::test_add"


def junit(failures):
    cases = (
        f'<testcase classname="tests.test_ops" name="{name}"><failure message="{message}"/></testcase>'
        for name, message in failures.items()
    )
    return {"junit.xml": f"<testsuite>{''.join(cases)}</testsuite>"}


def fail(run, failures, *logged, job="test", artifact="test-results"):
    run.upload(artifact, junit(failures))
    run.job(job).finish("failure", log=log_of(*logged), minutes=5)
    return run


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize("logged", [[], [TERSE]], ids=["a silent log", "a terse log"])
@pytest.mark.parametrize(
    ("failures", "said"), [(OLD, EXCUSED), (OLD | NEW, "test_pad"), (WORSE, "the values differ")]
)
def test_a_report_decides_what_the_log_cannot(world, heard, logged, failures, said):
    with world.paused() if heard else world.webhooks_lost():
        fail(world.repo.start_run("pull", ["test"]), OLD, *logged)
    pull = world.open_pull()
    fail(pull.start_run(jobs=["test"]), failures, *logged)
    assert said in pull.status_comment
    assert (EXCUSED in pull.status_comment) is (failures == OLD)


def test_the_check_is_never_green_before_the_report_is_read(world):
    fail(world.repo.start_run("pull", ["test"]), OLD, TERSE)
    pull = world.open_pull()
    fail(pull.start_run(jobs=["test"]), OLD | NEW, TERSE)
    world.settle()
    assert "success" not in [write.body.get("conclusion") for write in world.writes() if write.body]


def test_a_report_belongs_to_the_job_that_its_name_fits(world):
    jobs = ["test (linux)", "test (mac)", "docs"]
    for job in jobs[:2]:
        world.repo.start_run("pull", [job]).finish("failure", log=log_of(ADD))
    pull = world.open_pull()
    run = pull.start_run(jobs=jobs)
    fail(run, {}, ADD, job="test (linux)", artifact="test-results-linux")
    fail(run, NEW, ADD, job="test (mac)", artifact="test-results-mac")
    world.wait(120)
    assert "1 new failure, 1 unrelated failure, 1 pending" in pull.status_comment
    assert run.job("test (mac)").html_url in pull.status_comment.partition("###")[0]


def test_an_earlier_attempts_report_neither_blocks_nor_explains_a_later_one(world):
    fail(world.repo.start_run("pull", ["test"]), OLD)
    pull = world.open_pull()
    with world.paused():
        run = fail(pull.start_run(jobs=["test"]), OLD)
        world.github.advance(600)
        run.rerun_failed().job("test").finish("failure", log=log_of())
    assert "1 unclassified failure" in pull.status_comment


def test_a_report_stays_with_a_job_that_a_partial_rerun_copies(world):
    land(world, ADD)
    pull = world.open_pull()
    run = fail(pull.start_run(jobs=["test", "lint"]), NEW, ADD).finish()
    world.wait(60)
    run.rerun(["lint"]).finish()
    assert "test_pad" in pull.status_comment
    assert EXCUSED not in pull.status_comment


def test_more_failures_than_are_kept_are_not_excused_unseen(world):
    many = {f"test_{at}": "KeyError" for at in range(25)}
    fail(world.repo.start_run("pull", ["test"]), many)
    pull = world.open_pull()
    fail(pull.start_run(jobs=["test"]), many | NEW)
    assert "26 failures, more than could be compared" in pull.status_comment


def test_a_tests_failures_are_counted_from_logs_and_reports_alike(world):
    for failures in ([], [ADD], [], [VIEW]):
        land(world, *failures)
    world.repo.commit({"other.txt": "1"})
    run = fail(world.repo.start_run("pull", ["test", "lint"]), OLD).finish()
    world.wait(600)
    run.rerun(["lint"]).finish()
    world.wait(600)
    run.rerun_failed().finish()
    world.settle()

    rates, month_ago = FailureRates(world.services.db, REPO), world.github.now() - timedelta(days=30)
    assert [(rate.test, rate.failures, rate.flakes, rate.runs) for rate in rates.since(month_ago)] == [
        ("tests.test_ops.test_add", 2, 1, 6),
        ("tests.test_ops.test_view", 1, 0, 6),
    ]
    assert rates.of("test_ops.py::test_view", month_ago).rate == 1 / 6
    pull = failing_pull(world, ADD)
    pull.comment("@pytorchbot explain")
    pull.expect_reply("this test failed in 2 of 6 runs on trunk")


def test_the_page_shows_the_report_and_what_differs(world):
    fail(world.repo.start_run("pull", ["test"]), OLD)
    pull = world.open_pull()
    fail(pull.start_run(jobs=["test"]), WORSE)
    world.settle()
    page = world.web.get(f"/pr/{REPO}/{pull.number}").text
    assert f"base: {OLD['test_add']}\nhead: {WORSE['test_add']}" in page
    assert "<strong>test-results</strong>" in page
