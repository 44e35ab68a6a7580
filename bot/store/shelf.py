"""Live work, queued or failed, that waits for the end of shadow mode. Run in it, it would be lost."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import JSON, Column, Integer, Table, Text, delete, insert

from bot.model.work import QueuedWork
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database
from bot.store.failures import WORK, Failure

shelved_work = Table(
    "shelved_work",
    metadata,
    Column("repo", Text, primary_key=True),  # Follows a rename, which the name within `work` does not.
    Column("position", Integer, primary_key=True),
    Column("work", JSON, nullable=False),
    Column("at", Moment, nullable=False),  # When it is due, or when it failed.
    Column("error", Words),
    Column("notice", Text),
)


class Shelf:
    def __init__(self, db: Database) -> None:
        self._db = db

    def put(self, items: Iterable[QueuedWork | Failure]) -> None:
        with self._db.write() as connection:
            for position, one in enumerate(items):
                row = insert(shelved_work).values(
                    repo=one.work.repo, position=position, work=WORK.dump_python(one.work, mode="json")
                )
                if isinstance(one, Failure):
                    connection.execute(row.values(at=one.failed_at, error=one.error, notice=one.notice))
                else:
                    connection.execute(row.values(at=one.due_at))

    def take(self) -> list[QueuedWork | Failure]:
        """Empties it, in the order in which it was filled."""
        with self._db.write() as connection:
            rows = connection.execute(delete(shelved_work).returning(shelved_work)).all()
        items: list[QueuedWork | Failure] = []
        for row in sorted(rows, key=lambda row: row.position):
            work = replace(WORK.validate_python(row.work), repo=row.repo)
            if row.error is None:
                items.append(QueuedWork(work, row.at, running=False))
            else:
                items.append(Failure(work, row.error, row.at, row.notice))
        return items
