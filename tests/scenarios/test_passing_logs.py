"""The running bot learns a job's noise from its passing logs, and compares what no rule knows."""

from bot.tasks.triage.passing_logs import DOWNLOADS_AT_A_TIME
from tests.ci_logs import log_of

EXCUSED = "No failure comes from this pull request"
HEAVY = "The lamp is too heavy."
CACHE = "Restored the oil from a cache"


def land(world, conclusion, *output, jobs=("test",)):
    world.repo.commit({"count.txt": str(len(world.repo.log()))})
    world.repo.start_run("pull", list(jobs)).finish(conclusion, log=log_of(*output))
    world.settle()


def failing_pull(world, *output, jobs=("test",)):
    pull = world.open_pull()
    pull.start_run(jobs=list(jobs)).finish("failure", log=log_of(*output))
    world.settle()
    return pull


def downloads(world):
    return sum(request.path.endswith("/logs") for request in world.github.requests)


def test_steps_that_end_alike_are_excused_and_a_new_line_is_shown(world):
    land(world, "failure", HEAVY)

    assert EXCUSED in failing_pull(world, HEAVY).status_comment
    unsure = failing_pull(world, CACHE, "", HEAVY).status_comment
    assert EXCUSED not in unsure
    assert CACHE in unsure


def test_what_an_earlier_passing_run_printed_is_no_difference(world):
    land(world, "success", CACHE)
    land(world, "failure", HEAVY)

    assert EXCUSED in failing_pull(world, CACHE, "", HEAVY).status_comment


def test_a_passing_log_is_downloaded_once_for_many_failures(world):
    land(world, "success", CACHE)
    pulls = [failing_pull(world, HEAVY, "", CACHE) for _ in range(3)]

    assert downloads(world) == 3 + 1
    assert all(HEAVY in pull.status_comment for pull in pulls)


def test_many_failed_jobs_cost_few_passing_logs(world):
    jobs = [f"test-{letter}" for letter in "abcdefghijklmnop"]
    land(world, "success", CACHE, jobs=jobs)
    with world.paused():
        pull = world.open_pull()
        pull.start_run(jobs=jobs).finish("failure", log=log_of(HEAVY))
    world.settle()

    assert downloads(world) == len(jobs) + DOWNLOADS_AT_A_TIME


def test_a_passing_log_that_is_gone_hides_no_failure(world):
    land(world, "success", CACHE)
    world.github.faults.fail("GET", "/logs$", status=410, times=1)

    assert HEAVY in failing_pull(world, HEAVY).status_comment
