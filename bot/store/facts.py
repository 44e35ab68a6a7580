"""Small facts about an issue or pull request that are costly to find out again."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Column, Integer, Table, Text, select

from bot.store.columns import Moment, metadata
from bot.store.database import Database

facts = Table(
    "facts",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("basis", Text, nullable=False),
    Column("value", JSON, nullable=False),
    Column("noted_at", Moment, nullable=False, index=True),
)


class Facts:
    """A fact holds only while its `basis`, such as the head commit, stays the same."""

    def __init__(self, db: Database, repo: str, number: int) -> None:
        self._db = db
        self._repo = repo
        self._number = number

    def get(self, topic: str, basis: str) -> Any:
        """None if it is not known."""
        query = select(facts.c.value).filter_by(
            repo=self._repo, number=self._number, topic=topic, basis=basis
        )
        with self._db.read() as connection:
            return connection.scalar(query)

    def put(self, topic: str, basis: str, value: Any, now: datetime) -> None:
        self._db.upsert(
            facts, repo=self._repo, number=self._number, topic=topic, basis=basis, value=value, noted_at=now
        )
