import pytest

MERGE = "@pytorchbot merge"
ADD_FAILS = "FAILED tests/test_ops.py::test_add - AssertionError: wrong sum\n"
MUL_FAILS = "FAILED tests/test_ops.py::test_mul - ZeroDivisionError: division by zero\n"


@pytest.fixture
def pull(merging):
    return merging.open_pull(approved_by="reviewer")


def fail(run, name, log=ADD_FAILS):
    run.job(name).finish("failure", log=log, failed_step="Run tests")


def require(world, checks, more=""):
    rule = f"- {{name: all, patterns: '*', approved_by: reviewer, mandatory_checks_name: {checks}, {more}}}"
    world.configure(rule, ".github/merge_rules.yaml")


def test_a_failure_holds_the_merge_with_one_notification_until_a_rerun_passes(merging, pull):
    run = pull.start_run()
    pull.comment(MERGE)
    pull.expect_reply("Waiting for checks")
    fail(run, "test")
    run.finish("success")
    merging.wait(120)
    pull.expect_reply("these jobs to pass: `pull / test`")
    pull.expect_reply("@contributor", "held up")
    run.rerun_failed()
    run.finish("success")
    merging.wait(60)
    pull.expect_reply("Merged")


def test_an_excused_failure_does_not_block_and_is_named(merging, pull):
    for run in (merging.repo.start_run("pull", ["build", "test"]), pull.start_run()):
        fail(run, "test")
        run.finish("success")
    pull.comment(MERGE)
    pull.expect_reply("Merged", "Excused: 1 job", "`pull / test`", "(broken trunk)")


def test_a_rule_can_refuse_to_excuse_flaky_failures(merging, pull):
    require(merging, "pull", "ignore_flaky_failures: false")
    merging.configure('[{"name": "test", "captures": ["wrong sum"]}]', ".github/flaky-rules.json")
    run = pull.start_run()
    fail(run, "test")
    run.finish("success")
    pull.comment(MERGE)
    pull.expect_reply("these jobs to pass: `pull / test`")
    require(merging, "pull")
    merging.sweep()
    pull.expect_reply("Merged", "(flaky)")


def test_the_merge_does_not_wait_for_unstable_jobs(merging, pull):
    merging.open_issue("UNSTABLE pull / test", labels=["unstable"], by="maintainer")
    pull.start_run().job("build").finish("success")
    pull.comment(MERGE)
    pull.expect_reply("Merged", "`pull / test`", "(unstable)")


def test_mandatory_checks_must_really_have_run(merging, pull):
    require(merging, "[pull, Lint, CLA Check]")
    pull.finish_ci()
    pull.start_run("Lint-docs").finish("success")
    pull.comment(MERGE)
    pull.expect_reply("have not reported: `Lint` and `CLA Check`")
    merging.repo.checks.report(pull.head_sha, "CLA Check", "success")
    pull.start_run("Lint").finish("skipped")
    merging.wait(60)
    pull.expect_reply("were skipped: `Lint`")
    pull.start_run("Lint").finish("success")
    merging.wait(60)
    pull.expect_reply("Merged")


def test_a_required_check_that_vanishes_during_a_rerun_is_pending(merging, pull):
    run = pull.start_run()
    run.finish("success")
    merging.wait(60)
    with merging.webhooks_lost():
        run.rerun()
        for job in run.jobs:  # GitHub lists an attempt before it has made its jobs.
            run.all_jobs.remove(job)
            del merging.repo.checks.runs[job.id]
    pull.comment(MERGE)
    pull.expect_reply("still running")
    assert not pull.merged


@pytest.mark.parametrize("vanishes", [False, True])
def test_another_systems_check_that_is_run_again_no_longer_counts_as_passed(merging, pull, vanishes):
    require(merging, "CLA Check")
    check = merging.repo.checks.report(pull.head_sha, "CLA Check", "success")
    pull.finish_ci()
    if vanishes:
        del merging.repo.checks.runs[check.id]
    else:
        check.update(status="queued")
    pull.comment(MERGE)
    pull.expect_reply("Waiting for checks")


def test_runs_that_await_approval_block(pull):
    pull.start_run(awaiting_approval=True)
    pull.comment(MERGE)
    pull.expect_reply("approve the workflow runs")


def test_a_blocking_item_of_the_status_comment_blocks_even_force(merging):
    merging.repo.create_labels("release notes: arm")
    pull = merging.open_pull(approved_by="reviewer")
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    pull.expect_reply("open items", "release notes:")
    pull.label("release notes: arm")
    pull.expect_reply("Merged")


def test_force_passes_failures_and_an_incident_and_is_recorded(merging, pull):
    merging.open_issue("Runners are down", labels=["ci: sev", "merge blocking"], by="maintainer")
    fail(pull.start_run(), "test")
    pull.comment(MERGE)
    pull.expect_reply("CI incident", "Runners are down")
    pull.comment(f'{MERGE} -f "mends the runners, @everyone"', by="maintainer")
    (said,) = [reply for reply in pull.replies() if "**Merged**" in reply]
    assert "**Forced** by `maintainer`: mends the runners" in said
    assert "Skipped with `-f`: 2 jobs" in said
    assert "@everyone" not in said
    assert "Merge-forced: mends the runners" in merging.repo.log("main")[0]


def test_ignoring_waits_for_the_rest_and_is_recorded(merging, pull):
    run = pull.start_run()
    fail(run, "test")
    pull.comment(f"{MERGE} -i", by="maintainer")
    pull.expect_reply("still running", "Ignored with `-i`: 1 job")
    run.finish("success")
    merging.wait(60)
    pull.expect_reply("Merged", "Ignored with `-i`", "`pull / test`")
    assert "Ignored-failure: pull / test" in merging.repo.log("main")[0]


def test_ignoring_spares_no_failure_that_followed_the_command_however_late_it_runs(merging, pull):
    run = pull.start_run()
    fail(run, "test")
    with merging.paused():
        pull.comment(f"{MERGE} -i", by="maintainer")
        merging.github.advance(60)
        fail(run, "build", MUL_FAILS)
    pull.expect_reply("these jobs to pass: `pull / build`\n")


@pytest.mark.parametrize(("log", "merged"), [(ADD_FAILS, True), (ADD_FAILS + MUL_FAILS, False)])
def test_an_ignored_job_may_fail_again_only_as_before(merging, pull, log, merged):
    run, slow = pull.start_run(jobs=["test"]), pull.start_run("trunk")
    fail(run, "test")
    pull.comment(f"{MERGE} -i", by="maintainer")
    merging.wait(60)
    run.rerun_failed()
    fail(run, "test", log)
    slow.finish("success")
    merging.wait(60)
    pull.replies()
    assert pull.merged is merged


def test_force_lapses_with_the_write_access_of_whoever_asked(merging):
    pull = merging.open_pull()
    pull.comment(f"{MERGE} -f urgent", by="writer")
    pull.expect_reply("an approval")
    merging.repo.grant("writer", "read")
    pull.approve(by="reviewer")
    assert "no longer have the write access" in pull.replies()[-1]
