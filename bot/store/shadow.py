"""The writes that shadow mode withheld from GitHub."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Table, Text, insert, select

from bot.store.columns import Moment, Serial, Words, metadata
from bot.store.database import Database

withheld_writes = Table(
    "withheld_writes",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", Text, nullable=False),
    Column("action", Words, nullable=False),
    Column("content", Words, nullable=False),
    Column("withheld_at", Moment, nullable=False, index=True),
)


@dataclass(frozen=True, slots=True)
class WithheldWrite:
    repo: str
    action: str
    content: str
    withheld_at: datetime


class WithheldWrites:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, repo: str, action: str, content: str, now: datetime) -> None:
        with self._db.write() as connection:
            connection.execute(
                insert(withheld_writes).values(repo=repo, action=action, content=content, withheld_at=now)
            )

    def newest(self, limit: int) -> list[WithheldWrite]:
        query = select(withheld_writes).order_by(withheld_writes.c.id.desc()).limit(limit)
        with self._db.read() as connection:
            rows = connection.execute(query)
            return [WithheldWrite(row.repo, row.action, row.content, row.withheld_at) for row in rows]
