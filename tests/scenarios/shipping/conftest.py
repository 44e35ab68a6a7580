import pytest
from click.testing import CliRunner

from bot.cli.release import command
from tests.releasing import Releasing
from tests.world import REPO


@pytest.fixture
def release(world):
    return Releasing(world)


@pytest.fixture
def terminal(world, tmp_path):
    """`lamplighter release`, with someone's personal token unless another is given."""

    def run(*arguments, by="maintainer", token=None):
        environment = {
            "LAMPLIGHTER_GITHUB_URL": world.github.url,
            "LAMPLIGHTER_TOKEN": world.github.token(by) if token is None else token,
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
        }
        done = CliRunner().invoke(
            command, [*arguments, "--github", REPO], env=environment, catch_exceptions=False
        )
        world.settle()
        return done

    return run
