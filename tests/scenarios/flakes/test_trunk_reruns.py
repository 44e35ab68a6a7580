"""A one-off failure on trunk is rerun, so that it does not hold viable/strict."""

import pytest

from tests.evidence import CONFIG, ROUND, failure, land, set_up, started

VIABLE = "viable_strict: {requires: [ci]}\n"


def reruns(world):
    return sum(kind.startswith("rerun") for kind in started(world))


@pytest.mark.parametrize("log", [failure(), "##[error]The runner has received a shutdown signal.\n"])
def test_a_one_off_failure_is_rerun_and_viable_strict_moves(world, log):
    set_up(world, CONFIG + VIABLE)
    land(world)
    world.repo.ci.fail("test", log=log, times=1)
    tip = land(world)
    world.wait(ROUND)
    assert (world.repo.sha("viable/strict"), reruns(world)) == (tip, 1)


def test_a_known_flake_gets_a_second_rerun_and_a_breakage_only_one(world):
    set_up(world, CONFIG + VIABLE)
    for times in (1, 2):
        world.repo.ci.fail("test", log=failure(), times=times)
        tip = land(world)
        world.wait(2 * ROUND)
        assert world.repo.sha("viable/strict") == tip
    world.github.requests.clear()
    world.repo.ci.fail("test", log=failure("view"))
    for _ in range(3):
        land(world)
        world.sweep()
    world.wait(2 * ROUND)
    assert (world.repo.sha("viable/strict"), reruns(world)) == (tip, 1)


@pytest.mark.parametrize(
    ("config", "expected"), [(VIABLE, 0), (VIABLE + "flakes: {days: 7}\n", 1), (CONFIG, 0)]
)
def test_it_takes_a_key_that_allows_it_and_something_to_gain(world, config, expected):
    world.repo.commit({".github/pytorch-probot.yml": "retryable_workflows: [ci]\n"})
    set_up(world, config)
    world.repo.ci.fail("test", log=failure(), times=1)
    land(world)
    world.wait(ROUND)
    assert reruns(world) == expected
