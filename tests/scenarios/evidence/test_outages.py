"""A host goes down, and nobody's change is blamed."""

import pytest

from bot.features.evidence.tasks.outages import outages
from tests.evidence import HOST_DOWN, ROUND, failure, gate, gates, land, set_up, started


def executed(world):
    return {(job.run.id, job.name, job.completed_at) for run in world.repo.runs for job in run.all_jobs}


@pytest.mark.slow
def test_135_jobs_fail_on_a_host_and_their_author_is_asked_for_nothing(world):
    """The base had passed, so each job looks like a new failure."""
    set_up(world, jobs=[f"model {number}" for number in range(1000, 1135)])
    land(world)
    down = world.repo.ci.fail("*", log=HOST_DOWN)
    pull = world.open_pull()
    world.wait(4 * ROUND)
    assert "CI has an outage" in pull.status_comment
    assert gate(pull) is None
    assert len(executed(world)) - 2 * 135 < 6  # Beside the two runs that nobody asked for.

    down.times = 0
    world.wait(4 * ROUND)
    assert (gate(pull), outages(world.context())) == ("success", [])
    assert all(job.conclusion == "success" for run in world.repo.runs for job in run.jobs)
    assert not any("Author" in body for body in pull.comments[0].earlier_bodies)
    assert len(started(world)) < 12


def test_a_harmful_change_does_not_pass_under_cover_of_an_outage(world):
    set_up(world)
    down = world.repo.ci.fail("*", log=HOST_DOWN)
    land(world)
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(3 * ROUND)
    (outage,) = outages(world.context())
    assert ("git.example.org" in outage.text, outage.pulls) == (True, [pull.number])

    down.times = 0
    world.repo.ci.fail("test", when_present="bug.py", log=failure())
    world.wait(10 * ROUND)
    assert gate(pull) == "failure"
    assert "success" not in gates(pull)
    assert "test_add" in pull.status_comment


def test_one_changes_wrong_address_is_no_outage(world):
    set_up(world)
    land(world)
    world.repo.ci.fail("*", when_present="pin.txt", log=HOST_DOWN)
    pull = world.open_pull(files={"pin.txt": ""})
    world.wait(8 * ROUND)

    assert (gate(pull), outages(world.context()), started(world)) == ("failure", [], ["rerun"] * 3)
    assert "**Author:** fix 2 new failures" in pull.status_comment


def test_with_no_key_two_authors_make_an_outage_and_may_retry(world):
    set_up(world, "commands: {}\n")
    land(world)
    down = world.repo.ci.fail("*", log=HOST_DOWN)
    pull, other = world.open_pull(), world.open_pull(by="maintainer", files={"other.py": ""})
    world.wait(ROUND)
    assert "Held up by an outage" in pull.status_comment
    assert "Author" not in pull.status_comment
    assert (gate(pull), started(world)) == ("failure", [])

    down.times = 0
    pull.comment("@pytorchbot retry")
    pull.expect_reply("ci / build")
    world.wait(ROUND)
    assert gate(pull) == "success"
    assert "seems to be over" in other.status_comment


def test_a_flaky_rule_and_a_failure_on_the_base_do_not_stand_in_for_a_real_run(world):
    """One host's fault, as a checkout reports it on each system. Only the jobs on Linux have a rule."""

    def in_checkout(git, code):
        ending = f"The process '{git}' failed with exit code {code}"
        return HOST_DOWN.replace("Process completed with exit code 1.", ending)

    logs = {
        "docs": in_checkout("/usr/bin/git", 1),
        "linux": in_checkout("/usr/bin/git", 128),
        "apple": in_checkout("/opt/homebrew/bin/git", 1),
        "windows": HOST_DOWN,
    }
    set_up(world, jobs=logs)
    world.configure('[{"name": "linux", "captures": ["unable to access"]}]', ".github/flaky-rules.json")
    down = [world.repo.ci.fail("docs", log=logs.pop("docs"), failed_step="Checkout")]
    land(world)
    down += [world.repo.ci.fail(name, log=log, failed_step="Checkout") for name, log in logs.items()]
    pull = world.open_pull()
    world.wait(2 * ROUND)
    assert "It hit 4 jobs here, and trunk too" in pull.status_comment
    assert gates(pull) == {None}

    world.restart()
    for one in down:
        one.times = 0
    world.wait(5 * ROUND)
    assert gate(pull) == "success"
    assert all(job.conclusion == "success" for job in pull.runs[0].jobs)
    assert not any("Author" in body for body in pull.comments[0].earlier_bodies)
