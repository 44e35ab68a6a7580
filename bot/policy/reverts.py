"""How the bot's own reverts are known."""

import re

from bot.model.pulls import Pull

_BRANCH = "lamplighter/revert-"


def revert_branch(number: int) -> str:
    return f"{_BRANCH}{number}"


def reverted_by(pull: Pull, bot: str) -> int | None:
    """The pull request that `pull` undoes, if the bot opened it for that."""
    original = re.fullmatch(rf"{_BRANCH}(\d{{1,9}})", pull.head_ref)
    return int(original[1]) if original and pull.author == bot and not pull.from_fork else None
