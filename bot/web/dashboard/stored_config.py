"""A repository's configuration as the bot last read it, with no request to GitHub."""

from bot.store.stored_config import stored_config

__all__ = ["stored_config"]
