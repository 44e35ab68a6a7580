from contextlib import closing

import pytest

from tests.chaos.compare import faults_of
from tests.chaos.nursery import Nursery

pytestmark = pytest.mark.xdist_group("chaos")


@pytest.fixture(scope="module")
def nursery():
    with closing(Nursery()) as started:
        yield started


@pytest.mark.parametrize(("seed", "engine"), [(0, "sqlite"), (1, "postgres"), (2, "sqlite"), (3, "postgres")])
def test_a_storm_leaves_github_as_a_calm_run_does(seed, engine, github, databases, nursery, tmp_path):
    faults, struck = faults_of(seed, engine, github, databases, nursery, tmp_path)
    assert struck
    assert faults == [], "\n".join(struck)
