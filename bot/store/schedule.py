"""When periodic chores last ran, so that replicas take turns instead of each doing all of them."""

from datetime import datetime, timedelta

from sqlalchemy import Column, Table, Text, delete, select

from bot.store.columns import Moment, metadata
from bot.store.database import Database

chores = Table(
    "chores",
    metadata,
    Column("name", Text, primary_key=True),
    Column("done_at", Moment, nullable=False),
)


class Schedule:
    def __init__(self, db: Database) -> None:
        self._db = db

    def last(self, name: str) -> datetime | None:
        with self._db.read() as connection:
            row = connection.execute(select(chores).where(chores.c.name == name)).first()
        return row.done_at if row else None

    def note(self, name: str, done_at: datetime) -> None:
        self._db.upsert(chores, name=name, done_at=done_at)

    def forget(self, name: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(chores).filter_by(name=name))

    def take_turn(self, name: str, now: datetime, every: timedelta) -> bool:
        """True for one caller in each period."""
        statement = self._db.insert(chores).values(name=name, done_at=now)
        turn = statement.on_conflict_do_update(
            index_elements=["name"], set_={"done_at": now}, where=chores.c.done_at <= now - every
        )
        with self._db.write() as connection:
            return connection.scalar(turn.returning(chores.c.name)) is not None
