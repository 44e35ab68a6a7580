"""Since when the bot has answered to each of its names.

Until a name is handed over, the commands under it are another bot's. They look like ones whose webhook was
lost, and must not run again.
"""

from datetime import datetime

from bot.commands.scanning import command_lines
from bot.model.pulls import Comment
from bot.store.facts import Facts
from bot.tasks.context import Context

_TOPIC = "names answered to"
_WHOLE_REPOSITORY = 0


def note_names(ctx: Context) -> dict[str, datetime]:
    """The names that are noted first count from the day when the bot came."""
    config, facts = ctx.config.commands, Facts(ctx.db, ctx.repo, _WHOLE_REPOSITORY)
    stored = facts.get(_TOPIC, "")
    start = ctx.watched.since if stored is None else ctx.now().replace(microsecond=0)
    names = {name: (stored or {}).get(name, start.isoformat()) for name in config.mentions if config.enabled}
    if names != stored:
        facts.put(_TOPIC, "", names, ctx.now())
    return {name: datetime.fromisoformat(since) for name, since in names.items()}


def was_for_this_bot(ctx: Context, comment: Comment) -> bool:
    names = [name for name, since in note_names(ctx).items() if since <= comment.created_at]
    return bool(names and command_lines(comment.body, names))
