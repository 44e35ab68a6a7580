"""A repository's configuration as the bot last read it, with no request to GitHub."""

from functools import lru_cache

from bot.config.schema import CONFIG, Config
from bot.store.database import Database
from bot.store.repositories import Repositories

_parse = lru_cache(maxsize=64)(CONFIG.parse)


def stored_config(db: Database, repo: str) -> Config:
    stored = Repositories(db).file(repo, CONFIG.path)
    return _parse(stored.last_good if stored else "", CONFIG.path)
