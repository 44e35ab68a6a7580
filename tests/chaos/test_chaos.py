from contextlib import closing

import pytest

from bot.sim import Simulator
from tests.chaos.compare import Trial
from tests.chaos.nursery import Nursery

pytestmark = pytest.mark.xdist_group("chaos")


@pytest.fixture(scope="module")
def trial(databases):
    with Simulator() as github, closing(Nursery()) as nursery:
        yield Trial(github, databases, nursery)


@pytest.mark.parametrize(
    ("seed", "engine"),
    [
        (0, "sqlite"),
        (3, "postgres"),
        (2000, "sqlite"),
        (4002, "sqlite"),
        (6000, "sqlite"),
        (8000, "sqlite"),
        (10000, "sqlite"),
        (12000, "sqlite"),
    ],
)
def test_a_storm_leaves_github_as_a_calm_run_does(seed, engine, trial, tmp_path):
    faults, struck = trial.run(seed, engine, tmp_path)
    assert struck
    assert faults == [], "\n".join(struck)


@pytest.mark.parametrize("history", [2, 4, 1001, 1002, 2001, 3001, 5000])
def test_reads_that_lag_leave_github_as_a_calm_run_does(history, trial, tmp_path):
    assert trial.run_lagging(history, tmp_path) == []
