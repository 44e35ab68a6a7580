from contextlib import closing

import pytest

from bot.sim import Simulator
from tests.dashboard.story import Story
from tests.postgres import ENGINES
from tests.world import World


@pytest.fixture(scope="session", params=ENGINES)
def story(request, databases, tmp_path_factory):
    """Told once for each engine, so tests only look at it."""
    with (
        Simulator() as github,
        databases.fresh(request.param) as url,
        closing(World(github, tmp_path_factory.mktemp("dashboard"), url)) as world,
    ):
        told = Story(world)
        assert world.take_failures() == []
        yield told
