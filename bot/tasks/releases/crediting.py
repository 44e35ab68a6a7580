"""The earlier name of `bot.tasks.origins.pulls_behind`."""

from bot.tasks.origins import pulls_behind as pulls_by_commit

__all__ = ["pulls_by_commit"]
