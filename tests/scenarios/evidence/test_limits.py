"""Experiments come to an end, and repeat nothing that may deploy."""

import pytest

from tests.evidence import CONFIG, HOST_DOWN, ROUND, failure, gate, gates, land, set_up, started


def cancel_whatever_runs(world, sha, rounds):
    """As a maintainer does, or a `concurrency` group."""
    for _ in range(rounds):
        for run in [run for run in world.repo.runs if run.sha == sha and run.conclusion is None]:
            run.cancel()
        world.wait(60)


@pytest.mark.parametrize(
    ("event", "branch", "reruns"),
    [("workflow_dispatch", None, 0), ("push", "v1.2.0", 0), ("push", "ciflow/publish/1", 1)],
)
def test_what_may_deploy_from_a_pull_requests_head_is_not_rerun(world, event, branch, reruns):
    set_up(world)
    pull = world.open_pull()
    run = world.repo.start_run(
        "publish", ["upload"], event=event, sha=pull.head_sha, branch=branch or "topic"
    )
    run.job("upload").finish("failure", log=failure())
    world.wait(ROUND)
    assert len(started(world)) == reruns
    assert gate(pull) == (None if reruns else "failure")


def test_a_probe_that_is_cancelled_is_not_started_again_and_again(world):
    set_up(world, jobs=["test"])
    world.repo.ci.fail("*", log=HOST_DOWN)
    sha = land(world)
    world.wait(240)
    assert started(world) == ["rerun-failed-jobs"]

    cancel_whatever_runs(world, sha, 8)
    assert started(world) == ["rerun-failed-jobs"] * 2


def test_cancelling_the_bases_reruns_excuses_nothing(world):
    set_up(world, jobs=["test"])
    world.repo.ci.fail("test", log=failure(), times=1)
    base = land(world)
    world.repo.ci.fail("test", when_present="bug.py", log=failure())
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(ROUND)
    cancel_whatever_runs(world, base, 6)
    world.wait(4 * ROUND)

    assert gate(pull) == "failure"
    assert "success" not in gates(pull)


def test_two_jobs_that_come_to_share_their_failures_do_not_wait_for_each_other(world):
    set_up(world, CONFIG + "  runs_per_day: 1\n")
    land(world)
    logs = {"build": failure("add"), "test": failure("mul", "KeyError: no such kernel")}
    both = "".join(log.splitlines(keepends=True)[0] for log in logs.values()) + "=== 2 failed in 3.10s ===\n"
    for name, log in logs.items():
        world.repo.ci.fail(name, when_present="bug.py", log=log, times=1)
    world.repo.ci.fail("*", when_present="bug.py", log=both, when=lambda job: job.attempt > 1)
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(2 * ROUND)
    assert gate(pull) == "failure"


@pytest.mark.slow
def test_the_job_that_probed_a_long_outage_is_rerun_after_it(world):
    set_up(world, jobs=["test"])
    land(world)
    down = world.repo.ci.fail("*", log=HOST_DOWN)
    pulls = [world.open_pull(), world.open_pull(by="maintainer", files={"other.py": ""})]
    world.wait(9 * 3600)
    assert max(pull.runs[0].attempt for pull in pulls) >= 12

    down.times = 0
    land(world)
    world.wait(2 * ROUND)
    assert [gate(pull) for pull in pulls] == ["success", "success"]
