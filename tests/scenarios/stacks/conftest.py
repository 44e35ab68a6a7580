import pytest

from tests.stacking import submitted

FILES = {
    ".github/merge_rules.yaml": "[{name: all, patterns: ['*'], approved_by: [reviewer, writer]}]",
    ".github/pytorch-probot.yml": "mergebot: true\n",
    ".github/lamplighter.yml": "stacks: {open_orig_pulls: true}",
}


@pytest.fixture
def merging(world):
    world.repo.grant("reviewer", "write")
    world.repo.commit(FILES)
    world.settle()
    return world


@pytest.fixture(params=[False, True], ids=["own bases", "direct"])
def direct(request):
    return request.param


@pytest.fixture
def three(merging):
    """The second changes the first one's line again, so it cannot be applied alone."""
    return lambda **details: submitted(
        merging, {"a.py": "1\n"}, {"b.py": "b\n", "a.py": "2\n"}, {"c.py": "c\n"}, **details
    )
