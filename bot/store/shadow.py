"""The writes that shadow mode withheld from GitHub, and the records that it only pretends to make."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Table, Text, cast, delete, func, insert, select, update

from bot.store.budget import writes
from bot.store.columns import Moment, Serial, Words, metadata
from bot.store.commands import commands
from bot.store.copying import all_tables
from bot.store.database import Database
from bot.store.marks import flaky_marks, retries
from bot.store.merges import merges
from bot.store.schedule import Schedule

# What the bot was told to do, or believes that it has done. The other tables hold what it has seen.
_RECORDS_OF_ACTS = (
    "ci_retries",
    "facts",
    "flaky_marks",
    "flaky_tests",
    "incident_blames",
    "incidents",
    "merges",
    "pick_requests",
    "rebases",
    "releases",
    "report_publications",
    "reverts",
    "viable_standings",
)
LIVE_COPY = "~live"
"""Follows the repository's name in the rows that are kept for going live again."""
_BEGAN, _ENDED = "shadow mode began", "shadow mode ended"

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


@dataclass(frozen=True, slots=True)
class ShadowPeriod:
    """In whole seconds, as GitHub's times are."""

    began: datetime
    ended: datetime | None


class ShadowMode:
    """Shadow mode works on a copy of the records of acts, which is thrown away when it ends."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._schedule = Schedule(db)

    def last_period(self) -> ShadowPeriod | None:
        began = self._schedule.last(_BEGAN)
        return ShadowPeriod(began, self._schedule.last(_ENDED)) if began else None

    def is_on(self) -> bool:
        period = self.last_period()
        return period is not None and period.ended is None

    def unnoted_since(self) -> datetime | None:
        """The last live write, if release 0.1.0 was in shadow mode after it. That release noted no mode."""
        if self.last_period():
            return None
        with self._db.read() as connection:
            written: datetime | None = connection.scalar(select(func.max(writes.c.written_at)))
            withheld = connection.scalar(select(func.max(withheld_writes.c.withheld_at)))
        return written if written and withheld and withheld > written else None

    def forget_orders_after(self, moment: datetime) -> None:
        """Deletes the marks, reruns and merges that later commands asked for."""
        key = commands.c.source + ":" + cast(commands.c.position, Text)
        later = select(key).where(commands.c.written_at > moment)
        with self._db.write() as connection:
            for column in (flaky_marks.c.command, retries.c.command, merges.c.key):
                connection.execute(delete(column.table).where(column.in_(later)))

    def begin(self, now: datetime) -> None:
        with self._db.write() as connection:
            for table in _records_of_acts():
                copied = (column + LIVE_COPY if column.name == "repo" else column for column in table.c)
                connection.execute(insert(table).from_select(list(table.c), select(*copied)))
            self._schedule.note(_BEGAN, now.replace(microsecond=0))
            self._schedule.forget(_ENDED)

    def end(self, now: datetime) -> None:
        with self._db.write() as connection:
            # A merge that was asked for live must not go ahead after someone has called it off.
            for merge in connection.execute(select(merges).where(merges.c.withdrawn_by.is_not(None))).all():
                live = update(merges).filter_by(repo=merge.repo + LIVE_COPY, key=merge.key)
                connection.execute(
                    live.values(withdrawn_by=merge.withdrawn_by, withdrawn_with=merge.withdrawn_with)
                )
            for table in _records_of_acts():
                connection.execute(delete(table).where(~table.c.repo.endswith(LIVE_COPY)))
                connection.execute(update(table).values(repo=func.replace(table.c.repo, LIVE_COPY, "")))
            self._schedule.note(_ENDED, now.replace(microsecond=0))


def _records_of_acts() -> list[Table]:
    tables = {table.name: table for table in all_tables()}
    return [tables[name] for name in _RECORDS_OF_ACTS]
