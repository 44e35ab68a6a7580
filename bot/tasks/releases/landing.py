"""The earlier names of what `bot.tasks.landings` and `bot.tasks.origins` answer."""

from bot.tasks.landings import landed_commits
from bot.tasks.origins import pull_of

__all__ = ["landed_commits", "pull_of"]
