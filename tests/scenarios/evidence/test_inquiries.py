"""The bot settles a pull request's red job by itself."""

import pytest

from tests.evidence import CONFIG, ROUND, failure, gate, gates, land, set_up, started

HEAD_CHECKOUT = """\
jobs:
  test:
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
"""
DRIFT = 'Traceback (most recent call last):\n  File "export.py", line 2, in <module>\nImportError: no Wick\n'


@pytest.fixture
def ci(world):
    set_up(world)
    return world.repo.ci


def test_a_flake_is_rerun_and_the_author_is_not_blamed_meanwhile(world, ci):
    land(world)
    ci.fail("test", log=failure(), times=1)
    pull = world.open_pull()
    world.wait(ROUND)
    assert "A pass would show that the failure was a flake" in pull.status_comment
    assert gate(pull) is None

    world.wait(ROUND)
    assert (gate(pull), started(world)) == ("success", ["rerun-failed-jobs"])
    assert "only on a rerun" in pull.status_comment
    assert not any("Author" in body for body in pull.comments[0].earlier_bodies)


def test_a_rerun_waits_for_its_run_and_takes_along_the_jobs_that_the_failure_cancelled(world, ci):
    pull = world.open_pull()
    run = pull.start_run("matrix", ["linux", "macos"])
    run.job("linux").finish("failure", log=failure())
    assert "This has to wait, as its workflow is still running" in pull.status_comment

    run.job("macos").finish("cancelled")
    world.settle()
    assert [(job.attempt, job.status) for job in run.jobs] == [(2, "queued")] * 2


def test_a_real_failure_is_blamed_after_three_tries_and_a_fresh_pass_of_the_base(world, ci):
    base = land(world)
    ci.fail("test", when_present="bug.py", log=failure())
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(2 * ROUND)
    assert "Author" not in pull.status_comment

    world.wait(5 * ROUND)
    (on_base,) = [run for run in world.repo.runs if run.sha == base]
    assert (gate(pull), pull.runs[0].attempt, on_base.attempt) == ("failure", 3, 2)
    assert "**Author:** fix the new failure" in pull.status_comment
    assert f"failed 3 times on this commit; passes on the merge base]({on_base.job('test').html_url})" in (
        pull.status_comment
    )


def test_an_unsampled_base_is_run_once_for_all_who_need_it(world, ci):
    land(world)
    ci.fail("test", when_present="bug.py", log=failure())
    base = land(world, {"bug.py": ""}, sampled=False)
    pulls = [
        world.open_pull(by=author, files={f"{author}.py": ""}) for author in ("maintainer", "contributor")
    ]
    world.wait(6 * ROUND)

    assert [gate(pull) for pull in pulls] == ["success", "success"]
    assert "Broken trunk" in pulls[0].status_comment
    (tagged,) = [run for run in world.repo.runs if run.branch == f"ciflow/trunk/{base}"]
    assert tagged.attempt == 2
    assert "failure" not in gates(pulls[0])


def test_a_change_that_makes_a_flaky_test_always_fail_never_passes(world, ci):
    """Not even when the test happens to flake on its base."""
    ci.fail("test", log=failure(), times=1)
    land(world)
    ci.fail("test", when_present="bug.py", log=failure())
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(8 * ROUND)

    assert gate(pull) == "failure"
    assert "success" not in gates(pull)


def test_a_pass_from_before_a_dependency_broke_is_tried_again(world, ci):
    land(world)
    ci.fail("build", log=DRIFT)
    pull = world.open_pull()
    world.wait(8 * ROUND)

    assert gate(pull) == "success"
    assert "Broken trunk" in pull.status_comment
    assert "failure" not in gates(pull)


def test_of_many_jobs_with_one_failure_only_one_is_tried_again(world):
    jobs = [f"model {name}" for name in "abcdef"]
    set_up(world, jobs=jobs)
    land(world)
    world.repo.ci.fail("*", when_present="bug.py", log=failure())
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(6 * ROUND)

    assert (gate(pull), started(world)) == ("failure", ["rerun"] * 3)


def test_when_the_budget_is_spent_the_job_blocks_until_there_is_room(world):
    set_up(world, CONFIG + "  runs_per_day: 1\n")
    land(world)
    world.repo.ci.fail("test", log=failure(), times=2)
    first, second = world.open_pull(), world.open_pull(files={"other.py": ""})
    world.wait(3 * ROUND)
    assert (gate(first), gate(second)) == ("success", "failure")
    assert "budget of 1 run is spent" in second.status_comment

    world.wait(24 * 3600)
    world.sweep()
    world.wait(2 * ROUND)
    assert gate(second) == "success"


@pytest.mark.parametrize("step", ["close", "push"])
def test_experiments_stop_when_their_pull_request_closes_or_moves(world, ci, step):
    ci.fail("test", when_present="bug.py", log=failure())
    base = land(world, sampled=False)
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(2 * ROUND)
    assert list(world.repo.tags.values()) == [base]
    before = started(world)

    pull.close() if step == "close" else pull.push({"bug.py": None})
    world.wait(5 * ROUND)
    assert [run.conclusion for run in world.repo.runs if run.sha == base and run.branch != "main"] == [
        "cancelled"
    ]
    assert (world.repo.tags, started(world)) == ({}, before)


def test_a_forks_run_that_waits_for_approval_is_left_alone(world, ci):
    pull = world.open_pull(by="stranger")
    world.wait(3 * ROUND)
    assert (started(world), pull.runs[0].awaiting_approval) == ([], True)


def test_shadow_mode_starts_nothing(world, ci):
    land(world, sampled=False)
    world.restart(shadow=True)
    ci.fail("test", log=failure())
    pull = world.open_pull()
    world.wait(4 * ROUND)
    assert (started(world), pull.comments) == ([], [])


@pytest.mark.parametrize(("after", "expected"), [({"next.py": ""}, "success"), ({"bug.py": None}, "failure")])
def test_with_no_key_the_same_failure_on_both_sides_of_the_base_is_broken_trunk(world, after, expected):
    set_up(world, "commands: {}\n")
    world.repo.ci.fail("test", when_present="bug.py", log=failure())
    land(world, {"bug.py": ""})
    land(world, sampled=False)
    pull = world.open_pull()
    world.wait(ROUND)
    assert gate(pull) == "failure"

    land(world, after)
    assert (gate(pull), started(world)) == (expected, [])


@pytest.mark.parametrize(("checkout", "expected"), [("merge", "success"), ("head", "failure")])
def test_a_run_is_compared_with_the_base_that_it_tested(world, checkout, expected):
    """With the head checked out, trunk's later failure is a coincidence and excuses nothing."""
    set_up(world, "commands: {}\n")
    if checkout == "head":
        world.configure(
            world.repo.read(".github/workflows/ci.yml") + HEAD_CHECKOUT, ".github/workflows/ci.yml"
        )
    old = land(world)
    world.repo.ci.fail("test", log=failure())
    tip = land(world)
    pull = world.open_pull(start=old)
    world.wait(ROUND)

    assert gate(pull) == expected
    assert (f"merged with [`{tip[:7]}`]" in pull.status_comment) is (checkout == "merge")
