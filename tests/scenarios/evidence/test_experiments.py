"""Asking for a job's result on a trunk commit."""

import pytest

from bot.features.evidence.model import Progress
from bot.features.evidence.tasks.experiments import want
from bot.store.ci import CiHistory
from bot.store.shadow import WithheldWrites
from tests.evidence import CONFIG, ROUND, land, set_up, started


def ask(world, sha, name="test", workflow="ci", **details):
    standing = want(world.context(), sha, workflow, name, reason="a story asks", **details)
    world.settle()
    return standing


def test_a_result_that_exists_costs_nothing_and_a_newer_one_a_single_rerun(world):
    set_up(world)
    sha = land(world)
    assert ask(world, sha).progress is Progress.DONE

    now = world.github.now()
    assert [ask(world, sha, since=now).progress for _ in range(2)] == [Progress.RUNNING] * 2
    assert ask(world, sha, "build", since=now).progress is Progress.WAITING
    world.wait(ROUND)
    assert ask(world, sha, since=now).progress is Progress.DONE
    assert started(world) == ["rerun"]
    # The partial rerun's copy of `build` is no new result.
    assert ask(world, sha, "build", since=now).progress is Progress.RUNNING


def test_a_skipped_job_is_run_by_one_tag_that_is_removed_later(world):
    set_up(world)
    sha = land(world, sampled=False)
    assert {ask(world, sha, name).progress for name in ("test", "build", "test")} == {Progress.RUNNING}
    assert world.repo.tags == {f"ciflow/trunk/{sha}": sha}
    world.restart()
    world.wait(ROUND)
    assert ask(world, sha).progress is Progress.DONE
    assert any(job.succeeded for job in CiHistory(world.services.db, world.repo.full_name).trunk_jobs([sha]))

    world.wait(7 * 3600)
    world.sweep()
    assert (world.repo.tags, started(world)) == ({}, ["tag"])
    assert ask(world, sha, since=world.github.now()).progress is Progress.RUNNING
    assert started(world) == ["tag", "tag"]


@pytest.mark.parametrize(("sampled", "path"), [(True, "/rerun$"), (False, "/git/refs$")])
@pytest.mark.parametrize("took_effect", [True, False])
def test_it_starts_once_when_the_answer_is_lost_and_reads_lag(world, sampled, path, took_effect):
    set_up(world)
    sha, now = land(world, sampled=sampled), world.github.now()
    world.github.lag(reads=4)
    world.github.faults.fail("POST", path, after=took_effect)
    ask(world, sha, since=now)
    world.wait(ROUND)

    assert ask(world, sha, since=now).progress is Progress.DONE
    assert sum(run.attempt for run in world.repo.runs if run.sha == sha) == 2


def test_a_result_whose_webhooks_were_lost_is_found(world):
    set_up(world)
    sha = land(world, sampled=False)
    ask(world, sha)
    with world.webhooks_lost():
        world.github.advance(ROUND)
    world.sweep()
    assert ask(world, sha).progress is Progress.DONE


def test_a_commit_that_is_not_on_trunk_gets_no_tag(world):
    set_up(world)
    sha = world.repo.commit({"x.py": ""}, branch="topic")
    ask(world, sha)
    assert (ask(world, sha).reason, world.repo.tags) == ("that commit is not on main", {})


def test_a_workflow_that_may_deploy_is_rerun_only_if_listed(world):
    set_up(world)
    world.configure("name: deploy\non:\n  push:\n    branches: [main]\n", ".github/workflows/deploy.yml")
    world.repo.ci.define("deploy", ["publish"])
    sha, now = land(world), world.github.now()
    assert ask(world, sha, "publish", "deploy", since=now).progress is Progress.IMPOSSIBLE
    assert started(world) == []

    world.configure("retryable_workflows: [deploy]\n", ".github/pytorch-probot.yml")
    assert ask(world, sha, "publish", "deploy", since=now).progress is Progress.RUNNING


def test_a_tag_that_starts_nothing_is_given_up_and_removed(world):
    set_up(world)
    sha = land(world, sampled=False)
    world.repo.ci.define("ci", ["test"], on={"pull_request": None})
    ask(world, sha)
    world.wait(ROUND)
    assert ask(world, sha).progress is Progress.IMPOSSIBLE
    assert (started(world), world.repo.tags) == (["tag"], {})


def test_the_budget_holds_for_a_day(world):
    set_up(world, CONFIG + "  runs_per_day: 1\n")
    first, second = land(world, sampled=False), land(world, sampled=False)
    assert [ask(world, sha).progress for sha in (first, second)] == [Progress.RUNNING, Progress.OVER_BUDGET]
    world.wait(24 * 3600)
    assert ask(world, second).progress is Progress.RUNNING


def test_nothing_starts_without_the_key_or_in_shadow_mode(world):
    set_up(world, "commands: {}\n")
    sha = land(world, sampled=False)
    assert ask(world, sha).progress is Progress.IMPOSSIBLE

    world.configure(CONFIG)
    world.restart(shadow=True)
    ask(world, sha)
    assert (ask(world, sha).reason, started(world)) == ("shadow mode starts nothing", [])
    assert [write.action for write in WithheldWrites(world.services.db).newest(9)] == ["POST git/refs"]

    world.restart(shadow=False)
    ask(world, sha)
    assert started(world) == ["tag"]


@pytest.mark.parametrize(("inputs", "counts"), [("", True), ("    inputs: {commit: {}}\n", False)])
def test_a_dispatch_counts_as_trunk_unless_its_workflow_takes_inputs(world, inputs, counts):
    world.configure(f"name: ci\non:\n  workflow_dispatch:\n{inputs}", ".github/workflows/ci.yml")
    run = world.repo.start_run("ci", ["test"], event="workflow_dispatch").finish()
    world.settle()
    assert bool(CiHistory(world.services.db, world.repo.full_name).trunk_jobs([run.sha])) is counts
