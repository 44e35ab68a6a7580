"""What an excuse is worth when a pull request is to land."""

import pytest

from tests.ci_logs import ADD, OUTAGE, log_of
from tests.scenarios.test_triage_history import EXCUSED, failing_pull, land

MERGE = "@pytorchbot merge"


def mismatch(elements):
    return f"FAILED tests/test_ops.py::test_add - AssertionError: Mismatched elements: {elements} / 300"


def gate(world, pull):
    world.settle()
    return world.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion


@pytest.fixture
def untested(merging):
    land(merging, OUTAGE)
    return failing_pull(merging, OUTAGE, approved_by="reviewer")


def test_an_untested_change_passes_the_check_and_lands_only_with_i(merging, untested):
    assert gate(merging, untested) == "success"
    untested.comment(MERGE)
    untested.expect_reply("a full run of `pull / test`", "`merge -i`")
    assert not untested.merged
    untested.comment(f"{MERGE} -i", by="maintainer")
    assert any("(broken trunk, not all tests ran)" in reply for reply in untested.replies())
    assert untested.merged


def test_an_untested_change_lands_once_a_rerun_has_tested_it(merging, untested):
    untested.comment(MERGE)
    untested.expect_reply("a full run")
    untested.runs[0].rerun_failed().finish()
    merging.wait(60)
    untested.expect_reply("Merged")


def test_a_setting_makes_untested_fail_the_check(merging, untested):
    assert gate(merging, untested) == "success"
    merging.configure("status: {untested_blocks: true}")
    merging.sweep()
    assert gate(merging, untested) == "failure"


def test_a_job_that_was_skipped_behind_an_excused_one_is_named(merging):
    merging.repo.start_run("pull", ["build"]).finish("failure", log=log_of(ADD))
    pull = merging.open_pull()
    run = pull.start_run(jobs=["build", "on device"])
    run.job("build").finish("failure", log=log_of(ADD))
    run.finish("skipped")
    assert "skipped behind it: `on device`" in pull.status_comment


def test_i_does_not_cover_a_rerun_that_fails_with_other_values(merging):
    pull = merging.open_pull(approved_by="reviewer")
    run, slow = pull.start_run(jobs=["test"]), pull.start_run("slow", ["test"])
    run.finish("failure", log=log_of(mismatch(3)))
    pull.comment(f"{MERGE} -i", by="maintainer")
    merging.wait(60)
    run.rerun_failed().finish("failure", log=log_of(mismatch(300)))
    merging.wait(60)
    slow.finish()
    merging.wait(120)
    assert any("held up" in reply for reply in pull.replies())
    assert not pull.merged


def test_a_flaky_mark_does_not_cover_other_values(merging):
    marked = failing_pull(merging, mismatch(3))
    marked.comment("@pytorchbot flaky test -m known", by="maintainer")
    marked.expect_reply("counts as flaky")
    assert EXCUSED in failing_pull(merging, mismatch(4)).status_comment
    assert EXCUSED not in failing_pull(merging, mismatch(300)).status_comment


@pytest.mark.parametrize(("branch", "heard"), [("main", True), ("main", False), ("release/1.0", True)])
def test_a_rewritten_trunk_takes_its_excuses_with_it(merging, branch, heard):
    good = land(merging, branch=branch)
    land(merging, ADD, branch=branch)
    pull = failing_pull(merging, ADD, base=branch)
    assert gate(merging, pull) == "success"
    with merging.paused() if heard else merging.webhooks_lost():
        merging.repo.branch(branch, at=good)
    if not heard:
        merging.sweep()
    assert gate(merging, pull) == "failure"
    assert "passes on the merge base" in pull.status_comment


def test_a_change_that_was_reverted_twice_has_not_made_its_failure_a_flake(merging):
    for _ in range(2):
        land(merging, ADD, message="Add faster kernels")
        land(merging, message='Revert "Add faster kernels"')
    assert "fix the new failure" in failing_pull(merging, ADD).status_comment
