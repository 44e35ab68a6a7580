"""Every command against every role."""

from typing import get_args

import pytest

from bot.config.commands import CommandName
from bot.routes.features import COMMANDS

USERS = ["stranger", "contributor", "triage", "write", "maintain", "admin"]
# The first of `USERS` who may. Written out, so that a change of the code's table has to be meant.
LEAST = {
    "approve": "write",
    "backends": "contributor",
    "bisect": "write",
    "cherry-pick": "contributor",
    "decline": "write",
    "drci": "stranger",
    "explain": "stranger",
    "flaky": "write",
    "label": "stranger",
    "lint": "contributor",
    "merge": "contributor",
    "quarantine": "write",
    "rebase": "contributor",
    "release": "write",
    "retry": "contributor",
    "revert": "write",
    "run": "write",
    "unlabel": "contributor",
    "verify": "contributor",
    "viable-strict": "contributor",
}
GUARDED_FLAGS = {"merge -f a broken runner": "write", "merge -i": "write"}


def test_every_command_is_listed_here_and_can_be_configured():
    assert {one.name for one in COMMANDS} == set(LEAST) == set(get_args(get_args(CommandName)[0]))


@pytest.mark.parametrize("user", USERS)
def test_each_role_is_refused_exactly_what_is_above_it(world, user):
    world.configure("merge: {enabled: true}\nviable_strict: {requires: [pull]}\nflakes: {days: 7}")
    if user not in ("stranger", "contributor"):
        world.repo.grant(user, user)
    pull = world.open_pull(by="contributor")
    pull.close()
    for line, least in [*((one.example, LEAST[one.name]) for one in COMMANDS), *GUARDED_FLAGS.items()]:
        pull.comment(f"@pytorchbot {line}", by=user)
        replies = " ".join(pull.replies())
        typed = " ".join(line.split()[:2]) if line in GUARDED_FLAGS else line.split()[0]
        refused = any(f"`{name}` is for " in replies for name in (typed, typed.split()[0]))
        assert refused == (USERS.index(user) < USERS.index(least)), f"{line}: {replies}"
        assert "turned off" not in replies and "Usage:" not in replies
