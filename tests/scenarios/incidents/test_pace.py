"""A search does not wait for slow jobs that have nothing to do with it."""

import pytest

from tests.evidence import MINUTES, land
from tests.incidents import land_pull, set_up, state, wait_for_culprit

SLOW = 12 * MINUTES


def set_up_with_a_slow_job(world, lag=0, extra=""):
    minutes = {"test": MINUTES, "docs": 3 * MINUTES, "models": SLOW}
    set_up(world, extra=extra, jobs=list(minutes), minutes=minutes)
    world.wait(60 * SLOW)
    world.github.lag(reads=lag, cancels=lag)


def cancelled(world):
    return [job for run in world.repo.runs for job in run.all_jobs if job.conclusion == "cancelled"]


@pytest.mark.parametrize("lag", [0, 3])
def test_the_rest_of_the_bots_own_run_is_cancelled_so_that_the_job_can_run_again(world, lag):
    set_up_with_a_slow_job(world, lag)
    land(world, sampled=False)
    culprit = land_pull(world, {"bug.py": ""}, sampled=False)
    tip = land(world)
    assert state(wait_for_culprit(world))["culprit"] == culprit.merge_commit_sha
    culprit.expect_reply("broke trunk")
    stopped = {(job.run.sha, job.run.branch.startswith("ciflow/trunk/")) for job in cancelled(world)}
    assert (culprit.merge_commit_sha, True) in stopped
    assert stopped <= {
        (culprit.merge_commit_sha, True),
        (tip, True),
    }  # Never trunk's own, nor one that passes.


def test_a_commit_that_runs_by_itself_is_only_rerun(world):
    set_up_with_a_slow_job(world)
    culprit = land_pull(world, {"bug.py": ""})
    world.wait(60 * SLOW)
    assert state(wait_for_culprit(world))["culprit"] == culprit.merge_commit_sha
    culprit.expect_reply("broke trunk")
    assert (world.repo.tags, cancelled(world)) == ({}, [])


def test_viable_strict_does_not_move_to_a_culprit_whose_only_run_was_cut_short(world):
    set_up_with_a_slow_job(world, extra="viable_strict: {requires: [ci]}\n")
    green = world.repo.branches["viable/strict"]
    assert green == world.repo.branches["main"]
    # Of two commits in one push, CI runs only on the second.
    culprit = world.repo.commit({"bug.py": ""}, branch="work")
    world.repo.branch("main", world.repo.commit({"other.py": ""}, branch="work"))
    assert state(wait_for_culprit(world))["culprit"] == culprit
    world.wait(60 * SLOW)
    assert culprit in {job.run.sha for job in cancelled(world)}
    assert world.repo.branches["viable/strict"] == green
