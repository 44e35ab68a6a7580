"""Work that gave up, kept until someone retries it."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, Column, Table, Text, delete, func, select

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
)

WORK = TypeAdapter(Work)


@dataclass(frozen=True, slots=True)
class Failure:
    work: Work
    error: str
    failed_at: datetime


class Failures:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, work: Work, error: str, now: datetime) -> None:
        stored = WORK.dump_python(work, mode="json")
        self._db.upsert(failed_work, id=work.id, work=stored, error=redact(error), failed_at=now)

    def newest(self, limit: int | None = None) -> list[Failure]:
        query = select(failed_work).order_by(failed_work.c.failed_at.desc()).limit(limit)
        with self._db.read() as connection:
            rows = connection.execute(query)
            return [Failure(WORK.validate_python(row.work), row.error, row.failed_at) for row in rows]

    def count(self) -> int:
        with self._db.read() as connection:
            return connection.execute(select(func.count()).select_from(failed_work)).scalar_one()

    def remove(self, work_id: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(failed_work).where(failed_work.c.id == work_id))
