"""What the bot has just written to GitHub, for every process to hold its reads against."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Index, Table, Text, bindparam, delete, select

from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

recent_writes = Table(
    "recent_writes",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("subject", Words, primary_key=True),
    Column("value", Text, nullable=False),
    Column("written_at", Moment, nullable=False),
    Index(None, "repo", "written_at"),
)

_row = recent_writes.c
# Built once: most reads of GitHub ask.
_SINCE = select(_row.subject, _row.value, _row.written_at).where(
    _row.repo == bindparam("repo"), _row.written_at > bindparam("since")
)


@dataclass(frozen=True, slots=True)
class RecentWrite:
    subject: str
    value: str
    written_at: datetime


class RecentWrites:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, values: Mapping[str, str], now: datetime) -> None:
        with self._db.repeatable(), self._db.write():
            for subject, value in sorted(values.items()):
                self._db.upsert(recent_writes, repo=self._repo, subject=subject, value=value, written_at=now)

    def remove(self, subjects: Collection[str]) -> None:
        with self._db.repeatable(), self._db.write() as connection:
            connection.execute(
                delete(recent_writes).where(_row.repo == self._repo, _row.subject.in_(subjects))
            )

    def since(self, moment: datetime) -> list[RecentWrite]:
        with self._db.read() as connection:
            found = connection.execute(_SINCE, {"repo": self._repo, "since": moment})
            return [RecentWrite(*row) for row in found]
