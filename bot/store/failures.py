"""Work that gave up, kept until it is retried or equal work finishes."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, Column, Row, Table, Text, bindparam, delete, func, select

from bot.model.work import Work
from bot.redaction import redact
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

failed_work = Table(
    "failed_work",
    metadata,
    Column("id", Text, primary_key=True),
    Column("work", JSON, nullable=False),
    Column("error", Words, nullable=False),
    Column("failed_at", Moment, nullable=False, index=True),
    Column("fingerprint", Text, index=True, unique=True),
    Column("notice", Text),
)

WORK = TypeAdapter(Work)

# Built once, since all work that finishes asks.
_EQUAL = select(failed_work).filter_by(fingerprint=bindparam("fingerprint"))


@dataclass(frozen=True, slots=True)
class Failure:
    work: Work
    error: str
    failed_at: datetime
    notice: str | None = None
    """The key of the comment that tells of it."""


class Failures:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, work: Work, error: str, now: datetime, notice: str | None = None) -> Failure:
        """Takes the place of equal work that failed before, and keeps its id and its notice."""
        news = {"work": WORK.dump_python(work, mode="json"), "error": redact(error), "failed_at": now}
        row = self._db.insert(failed_work).values(
            id=work.id, fingerprint=work.fingerprint, notice=notice, **news
        )
        kept = {"notice": func.coalesce(failed_work.c.notice, notice)}
        row = row.on_conflict_do_update(index_elements=["fingerprint"], set_=news | kept)
        with self._db.write() as connection:
            return _failure(connection.execute(row.returning(failed_work)).one())

    def of(self, work: Work) -> Failure | None:
        with self._db.read() as connection:
            return next(
                map(_failure, connection.execute(_EQUAL, {"fingerprint": work.fingerprint}).all()), None
            )

    def with_notice(self, key: str) -> Failure | None:
        with self._db.read() as connection:
            return next(
                map(_failure, connection.execute(select(failed_work).filter_by(notice=key)).all()), None
            )

    def newest(self, limit: int | None = None) -> list[Failure]:
        query = select(failed_work).order_by(failed_work.c.failed_at.desc()).limit(limit)
        with self._db.read() as connection:
            return list(map(_failure, connection.execute(query)))

    def move(self, failure: Failure, repo: str) -> None:
        with self._db.write():
            self.remove(failure.work.id)
            self.add(replace(failure.work, repo=repo), failure.error, failure.failed_at, failure.notice)

    def count(self) -> int:
        with self._db.read() as connection:
            return connection.execute(select(func.count()).select_from(failed_work)).scalar_one()

    def remove(self, work_id: str) -> bool:
        """False if it was gone already."""
        with self._db.write() as connection:
            return connection.execute(delete(failed_work).where(failed_work.c.id == work_id)).rowcount > 0


def _failure(row: Row[Any]) -> Failure:
    return Failure(WORK.validate_python({**row.work, "id": row.id}), row.error, row.failed_at, row.notice)
