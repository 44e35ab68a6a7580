import pytest

RULES = """\
- name: docs
  patterns: [docs/**]
  approved_by: [writer]
- name: core
  patterns: ['*']
  approved_by: [acme/core]
  mandatory_checks_name: [pull]
"""


@pytest.fixture
def merging(world):
    """A world in which `merge` is on. The core team approves anything, and `writer` only documents."""
    world.github.team("acme/core", ["maintainer", "reviewer"])
    world.repo.grant("reviewer", "write")
    world.repo.grant("writer", "write")
    world.repo.commit({".github/merge_rules.yaml": RULES, ".github/pytorch-probot.yml": "mergebot: true\n"})
    world.settle()
    return world


@pytest.fixture
def fork_token(world):
    world.repo.grant("machine", "write")
    world.restart(fork_token=world.github.token("machine"))
