"""Where GitHub reports runs and jobs otherwise than one would expect."""

from dataclasses import replace

import pytest

from bot.store.ci import CiHistory
from tests.ci_logs import ADD, OUTAGE, log_of
from tests.scenarios.test_triage_history import EXCUSED, failing_pull, land

PROBOT = ".github/pytorch-probot.yml"
PULL_FILE = ".github/workflows/pull.yml"
TITLED = "name: pull\nrun-name: Testing ${{ github.sha }}\non: [push, pull_request]\n"


def asked(world, ending):
    return [request for request in world.requests("GET") if request.path.endswith(ending)]


@pytest.mark.parametrize("heard", [True, False])
def test_a_workflow_with_a_run_name_keeps_its_trunk_history(world, heard):
    world.configure(TITLED, PULL_FILE)
    with world.paused() if heard else world.webhooks_lost():
        land(world, ADD)
    comment = failing_pull(world, ADD).status_comment
    assert EXCUSED in comment
    assert "pull / test" in comment
    assert "Testing" not in comment


def test_a_job_that_is_heard_before_its_run_takes_the_workflows_name(world):
    world.configure(TITLED, PULL_FILE)
    with world.paused():
        sha = land(world, ADD)
        world.github.webhooks.pending.reverse()
    assert [job.full_name for job in CiHistory(world.services.db, "acme/widgets").jobs(sha)] == [
        "pull / test"
    ]


def test_history_that_was_stored_under_titles_still_matches(world):
    world.configure(TITLED, PULL_FILE)
    with world.webhooks_lost():
        sha = land(world, ADD)
    ctx = world.context()
    history, (run,) = CiHistory(ctx.db, ctx.repo), ctx.github.actions.runs(head_sha=sha)
    history.save_run(replace(run, workflow=run.title), on_trunk=True)
    history.save_jobs([replace(job, workflow=run.title) for job in ctx.github.actions.jobs(run)])

    land(world)

    assert [job.full_name for job in history.trunk_jobs([sha], ["pull / test"])] == ["pull / test"]


def test_a_renamed_workflow_keeps_its_history(world):
    world.configure("name: pull\non: [push, pull_request]\n", PULL_FILE)
    land(world, ADD)
    pull = world.open_pull()
    world.configure("name: Unit tests\non: [push, pull_request]\n", PULL_FILE)
    pull.start_run("Unit tests", ["test"]).finish("failure", log=log_of(ADD))
    assert EXCUSED in pull.status_comment
    assert "Unit tests / test" in pull.status_comment


@pytest.mark.parametrize("ending", ["failure", "cancelled"])
def test_a_pass_in_one_file_hides_nothing_of_another_with_the_same_name(world, ending):
    pull = world.open_pull()
    with world.paused(), world.github.webhooks.muted():
        runs = [pull.start_run(name, ["test"]) for name in ("linux", "mac")]
        for run in runs:
            run.workflow.name = "CI"
    runs[0].finish(ending, log=log_of(ADD))
    runs[1].finish()
    world.wait(60)
    assert "CI / test" in pull.status_comment
    assert world.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion != "success"


@pytest.mark.parametrize("required", ["Pull", "pull.yml", PULL_FILE])
def test_a_workflow_with_a_run_name_moves_viable_strict(world, required):
    world.configure(TITLED, PULL_FILE)
    world.configure(f"viable_strict: {{requires: [{required}]}}")
    sha = land(world)
    assert world.repo.branches["viable/strict"] == sha


def test_a_workflow_with_a_run_name_satisfies_a_mandatory_check(world):
    world.configure(TITLED, PULL_FILE)
    world.configure("merge: {enabled: true}")
    rules = "- {name: all, patterns: ['*'], approved_by: [maintainer], mandatory_checks_name: [pull]}"
    world.configure(rules, ".github/merge_rules.yaml")
    pull = world.open_pull(approved_by="maintainer")
    pull.finish_ci()
    pull.comment("@pytorchbot merge", by="maintainer")
    pull.replies()
    assert pull.merged


def test_the_bots_own_workflow_is_ignored_whatever_its_runs_are_called(world):
    world.repo.workflows.add("Lamplighter").run_name = "Handling an event"
    pull = world.open_pull()
    pull.start_run("Lamplighter", ["handle"])
    pull.start_run("pull", ["test"]).finish()
    world.settle()
    assert world.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion == "success"


@pytest.mark.parametrize("held", [True, False])
def test_a_run_is_retried_once_whether_or_not_it_was_held_for_approval(world, held):
    world.repo.workflows.approval_adds_attempt = True
    world.configure(TITLED, PULL_FILE)
    world.configure("retryable_workflows: [pull]", PROBOT)
    pull = world.open_pull(by="stranger")
    run = pull.start_run(jobs=["test"], awaiting_approval=held)
    pull.approve_runs()
    for _ in range(3):
        run.finish("failure", log=log_of(OUTAGE))
        world.wait(120)
    assert len(run.all_jobs) == 2


def test_a_rerun_by_a_person_is_not_taken_for_an_approval(world):
    world.configure("retryable_workflows: [pull]", PROBOT)
    pull = world.open_pull()
    with world.paused():
        run = pull.start_run(jobs=["test"]).finish("failure", log=log_of(ADD))
        run.rerun_failed().finish("failure", log=log_of(OUTAGE))
    world.wait(120)
    assert run.attempt == 2


def test_approval_does_not_spend_an_authors_retry_where_nothing_is_remembered(world):
    world.repo.workflows.approval_adds_attempt = True
    world.configure("triage: {author_retries: 1}")
    world.restart(serverless=True)
    pull = world.open_pull()
    run = pull.start_run(jobs=["test"], awaiting_approval=True)
    pull.approve_runs()
    run.cancel()
    pull.comment("@pytorchbot retry")
    pull.expect_reply("rerunning")
    assert run.attempt == 3


@pytest.mark.parametrize("heard", [True, False])
def test_a_job_that_ran_out_of_time_is_a_failure_and_its_log_is_read(world, heard):
    land(world)
    pull = world.open_pull()
    with world.paused() if heard else world.webhooks_lost():
        pull.start_run(jobs=["test"]).job("test").time_out(log=f"{ADD}\ntests/test_slow.py ..\n")
    world.wait(60)
    world.sweep()
    pull.comment("@pytorchbot drci")
    comment = pull.status_comment
    assert "exceeded the maximum execution time" in comment
    assert "test_add" in comment
    assert "Cancelled" not in comment
    job = pull.runs[0].job("test")
    assert len(asked(world, "/annotations")) == len(asked(world, f"{job.id}/logs")) == 1


def test_a_time_out_stays_one_when_another_job_of_its_run_is_rerun(world):
    pull = world.open_pull()
    run = pull.start_run(jobs=["lint", "test"])
    run.job("test").time_out()
    run.finish("failure", log=log_of(ADD))
    world.wait(100)
    run.rerun(["lint"]).job("test").annotations = []
    run.finish()
    world.wait(100)
    assert "exceeded the maximum execution time" in pull.status_comment
    assert len(asked(world, "/annotations")) == 1


def test_a_time_out_on_trunk_is_in_its_history(world):
    world.repo.start_run("pull", ["test"]).job("test").time_out(log="Linking\n")
    world.settle()
    (job,) = CiHistory(world.services.db, "acme/widgets").trunk_jobs([world.repo.sha()])
    assert (job.conclusion, job.causes[0].kind) == ("timed_out", "timeout")


def test_without_annotations_the_log_may_still_tell_of_a_time_out(world):
    world.github.faults.fail("GET", "/annotations", 403, times=10)
    pull = world.open_pull()
    log = "##[error]The job running on runner a has exceeded the maximum execution time of 9 minutes.\n"
    pull.start_run(jobs=["test"]).finish("cancelled", log=log)
    assert "exceeded the maximum execution time" in pull.status_comment


def test_a_real_cancel_stays_one_and_costs_few_requests(world):
    pull = world.open_pull()
    run = pull.start_run(jobs=["slow", *(f"test {name}" for name in "abcdefghij")])
    with world.paused():
        run.job("slow").time_out()
        run.cancel()
    assert "10 cancelled" in pull.status_comment
    pull.comment("@pytorchbot drci")
    assert len(asked(world, "/annotations")) == 4
    assert len(asked(world, "/logs")) == 1


def test_jobs_are_read_in_small_pages_where_large_ones_keep_failing(world):
    world.github.faults.fail("GET", "/jobs$", times=1000, when=lambda sent: int(sent.query["per_page"]) > 30)
    pull = world.open_pull()
    with world.webhooks_lost():
        pull.start_run(jobs=[f"test-{at}" for at in range(35)]).finish()
    pull.comment("@pytorchbot drci")
    assert "35 passed" in pull.status_comment


def test_chores_that_crowd_trunks_tip_hide_nothing_and_cost_little(world):
    with world.webhooks_lost(), world.github.webhooks.muted():
        world.repo.commit({".github/lamplighter.yml": "viable_strict: {requires: [pull, docs]}"})
        sha = land(world, ADD)
        world.repo.start_run("docs", ["build"], event="workflow_run").finish()
        for event in ("issue_comment", "workflow_run", "schedule") * 340:
            world.repo.start_run(f"on {event}", ["chore"], event=event).finish()
    world.context().refresh_repository()
    before = len(world.requests())
    world.sweep()
    assert len(world.requests()) - before < 70
    assert EXCUSED in failing_pull(world, ADD).status_comment

    (run,) = [run for run in world.repo.runs if (run.sha, run.workflow.name) == (sha, "pull")]
    run.rerun_failed().finish()
    world.settle()
    assert world.repo.branches["viable/strict"] == sha
