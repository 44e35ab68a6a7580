"""Read-only records of what the bot was told and what it did, across repositories."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, Select, func, literal, select

from bot.store.columns import Words
from bot.store.commands import commands
from bot.store.database import Database
from bot.store.repositories import config_files
from bot.store.shadow import withheld_writes


class Activity:
    """Rows have their table's columns. Listings are newest first."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def commands(self, author: str | None, limit: int, offset: int) -> Sequence[Row[Any]]:
        query = select(commands).order_by(commands.c.written_at.desc(), commands.c.position.desc())
        if author:
            query = query.where(func.lower(commands.c.author) == literal(author.lower(), Words))
        return self._rows(query.limit(limit).offset(offset))

    def config_errors(self) -> Sequence[Row[Any]]:
        file = config_files.c
        query = select(file.repo, file.path, file.error).where(file.error.is_not(None))
        return self._rows(query.order_by(file.repo, file.path))

    def withheld_writes(self, limit: int, offset: int) -> Sequence[Row[Any]]:
        query = select(withheld_writes).order_by(withheld_writes.c.id.desc())
        return self._rows(query.limit(limit).offset(offset))

    def withheld_write(self, write_id: int) -> Row[Any] | None:
        return next(iter(self._rows(select(withheld_writes).where(withheld_writes.c.id == write_id))), None)

    def _rows(self, query: Select[Any]) -> Sequence[Row[Any]]:
        with self._db.read() as connection:
            return connection.execute(query).all()
