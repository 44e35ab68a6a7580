import os
from functools import cache

import pytest
from hypothesis import HealthCheck, settings
from jwt.algorithms import RSAAlgorithm

from bot.cli.running import calm_the_collector
from bot.sim import Simulator

pytest.register_assert_rewrite("tests.world")

from tests.world import World  # noqa: E402

pytest_plugins = ["tests.postgres", "tests.store_coverage", "tests.sampling"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# Whole files and folders. One test is marked with `pytest.mark.slow`.
_SLOW = (
    "tests/chaos/",
    "tests/compatibility/",
    "tests/onboarding/test_installing.py",
    "tests/onboarding/test_setup_and_doctor.py",
    "tests/scenarios/test_demo.py",
    "tests/service/test_full_disk.py",
    "tests/service/test_processes.py",
    "tests/service/test_replicas.py",
)
_PASSED = pytest.StashKey[bool]()


@pytest.fixture(scope="session", autouse=True)
def _no_real_github():
    """Whatever the developer's environment holds, a bot that a test starts can reach only loopback."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LAMPLIGHTER_", "GITHUB_", "GH_"))]:
            patch.delenv(name)
        patch.setenv("LAMPLIGHTER_GITHUB_URL", "http://127.0.0.1:9")
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session", autouse=True)
def _keys_are_read_once():
    """Every story's App has the same key, and checking it again would take a tenth of the stories' time."""
    with pytest.MonkeyPatch.context() as patch:
        read, kept = RSAAlgorithm.prepare_key, cache(RSAAlgorithm.prepare_key)
        patch.setattr(
            RSAAlgorithm, "prepare_key", lambda self, key: (kept if isinstance(key, str) else read)(self, key)
        )
        yield


@pytest.fixture(scope="session")
def _simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def github(_simulator):
    _simulator.reset()
    return _simulator


@pytest.fixture
def world(github, database_url, tmp_path, request):
    world = World(github, tmp_path / "bot", database_url)
    try:
        yield world
        if request.node.stash.get(_PASSED, False):
            world.check_nothing_went_unnoticed()
    finally:
        world.close()


@pytest.fixture(params=["prompt", "lagging"])
def with_and_without_lag(world, request):
    if request.param == "lagging":
        world.github.lag()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(_SLOW):
            item.add_marker(pytest.mark.slow)
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if any(isinstance(value, str) and value == "postgres" for value in params.values()):
            item.add_marker(pytest.mark.postgres)
        if "world" in item.fixturenames and params.get("database_url") == "postgres":
            item.add_marker(pytest.mark.postgres_story)


def pytest_collection_finish():
    calm_the_collector()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    item.stash[_PASSED] = True
    return result
