"""Links a pull request to the reverted one that it lands again."""

import re

from bot.model.pulls import Pull
from bot.store.reverts import Reverts
from bot.tasks.context import Context

_RELANDS = re.compile(r"\bre-?(?:land|appl|submit)\w{0,4}\b[^\n#]{0,200}#(\d{1,9})\b", re.IGNORECASE)


def earlier_landings(ctx: Context, pull: Pull) -> tuple[str, ...]:
    """Its reverted trunk commits. What they broke is the pull request's own failure, never trunk's."""
    named = _RELANDS.findall(f"{pull.title}\n{pull.body}")[:50]
    return Reverts(ctx.db, ctx.repo).commits_behind(pull, {pull.number, *map(int, named)})
