"""The webhook of an approval, or of a run that is held, arrives before GitHub's list of runs shows it."""

import pytest


@pytest.fixture
def pull(world):
    world.repo.create_labels("ciflow/trunk")
    world.configure("ciflow_push_tags: [ciflow/trunk]\n", ".github/pytorch-probot.yml")
    pull = world.open_pull()
    pull.start_run("pull", ["build"], awaiting_approval=True)
    world.wait(10)
    world.github.lag(reads=4)
    return pull


def test_the_tag_follows_an_approval_without_waiting_for_a_sweep(world, pull):
    pull.label("ciflow/trunk")
    world.wait(10)
    pull.approve_runs()
    world.wait(10)
    assert world.repo.sha(f"ciflow/trunk/{pull.number}") == pull.head_sha


def test_a_held_run_that_is_not_listed_yet_keeps_the_tag_back(world, pull):
    pull.label("ciflow/trunk")
    world.wait(10)
    with world.paused():
        pull.approve_runs()
        world.github.advance(10)
        pull.start_run("lint", ["style"], awaiting_approval=True)
    world.wait(10)
    assert f"ciflow/trunk/{pull.number}" not in world.repo.tags
