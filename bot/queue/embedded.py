"""A queue in one SQLite table, worked by the threads of one process."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import timedelta

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
    bindparam,
    func,
    or_,
    select,
    tuple_,
)
from sqlalchemy.dialects.sqlite import insert

from bot.model.clock import Clock
from bot.model.work import QueuedWork, QueueSummary, Retry, Work
from bot.queue.workers import Admits, Claim, ThreadedQueue, wait_after_crash
from bot.store.columns import Moment, Serial, metadata
from bot.store.database import Database
from bot.store.failures import WORK
from bot.store.sole_process import sole_process

queued_work = Table(
    "queued_work",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("work", JSON, nullable=False),
    Column("repo", Text, nullable=False),
    Column("lock", Text),
    Column("rank", Integer, nullable=False),  # The negated priority, so one ascending index gives the order.
    Column("due_at", Moment, nullable=False),
    Column("fingerprint", Text, unique=True),  # Cleared at the start, so that later work does not collapse.
    Column("started", Boolean, nullable=False, default=False),  # Stays set between retries.
    Column("running", Boolean, nullable=False, default=False),
    Column("crashes", Integer, nullable=False, default=0),
    Index(None, "rank", "due_at", "id"),
    Index(None, "repo", "lock", "started"),
    sqlite_autoincrement=True,  # A reused id could be taken for work that is still running.
)

# Built once, since building a statement costs more than running it.
_row, _holder, _new = queued_work.c, queued_work.alias().c, insert(queued_work).excluded
_ADD = insert(queued_work).on_conflict_do_update(
    index_elements=["fingerprint"],
    set_={"due_at": func.min(_row.due_at, _new.due_at), "rank": func.min(_row.rank, _new.rank)},
    where=or_(_new.due_at < _row.due_at, _new.rank < _row.rank),
)
_LOCKED = select(_holder.id).where(
    _holder.repo == _row.repo,
    _holder.lock == _row.lock,
    _holder.started,
    _holder.id != _row.id,
    or_(_holder.running, _holder.rank <= _row.rank),
)
_DUE = (_row.due_at <= bindparam("now")) & ~_row.running
_LANES = select(_row.repo, _row.rank).where(_DUE).distinct()
_NEXT = (
    select(_row.id)
    .where(_DUE, tuple_(_row.repo, _row.rank).in_(bindparam("lanes")), ~_LOCKED.exists())
    .order_by(_row.rank, _row.due_at, _row.id)
    .limit(1)
)
_SUMMARY = select(
    func.count(), func.count().filter(_row.running), func.min(_row.due_at).filter(~_row.running)
)
_UPDATE = queued_work.update().where(_row.id == bindparam("row"))
_START = _UPDATE.values(fingerprint=None, started=True, running=True).returning(
    _row.work, _row.rank, _row.crashes
)
_DELETE = queued_work.delete().where(_row.id == bindparam("row"))


class EmbeddedQueue(ThreadedQueue):
    def __init__(self, db: Database, clock: Clock) -> None:
        super().__init__(rescue_seconds=30)
        self._db = db
        self._clock = clock

    def add(self, work: Work, delay: float = 0) -> None:
        row = {
            "work": WORK.dump_python(work, mode="json"),
            "repo": work.repo,
            "lock": work.lock,
            "rank": -work.priority,
            "due_at": self._clock() + timedelta(seconds=delay),
            "fingerprint": work.fingerprint,
        }
        with self._db.write() as connection:
            if connection.execute(_ADD, row).rowcount and delay <= 0:
                self._db.after_commit(self._changed.set)

    def backlog(self, limit: int) -> list[QueuedWork]:
        query = select(queued_work).order_by(_row.due_at, _row.id).limit(limit)
        with self._db.read() as connection:
            return [QueuedWork(_work(r.work, r.rank), r.due_at, r.running) for r in connection.execute(query)]

    def take_out(self, repo: str) -> list[QueuedWork]:
        with self._db.write() as connection:
            rows = connection.execute(select(queued_work).filter_by(repo=repo).order_by(_row.id)).all()
            connection.execute(queued_work.delete().filter_by(repo=repo, running=False))
        return [QueuedWork(_work(r.work, r.rank), r.due_at, r.running) for r in rows]

    def require_idle(self) -> None:
        with self._attend():
            pass

    def clear(self) -> list[Work]:
        with self._db.write() as connection:
            rows = connection.execute(queued_work.delete().returning(queued_work)).all()
        return [_work(r.work, r.rank) for r in sorted(rows, key=lambda r: r.id)]

    def summary(self) -> QueueSummary:
        with self._db.read() as connection:
            return QueueSummary(*connection.execute(_SUMMARY).one())

    def _attend(self) -> AbstractContextManager[None]:
        assert self._db.file is not None
        return sole_process(self._db.file)

    def _rescue(self, running: Collection[int]) -> None:
        query = select(_row.id, _row.crashes).where(_row.running, _row.id.not_in(running))
        with self._db.write() as connection:
            for found in connection.execute(query).all():
                due_at = self._clock() + timedelta(seconds=wait_after_crash(found.crashes + 1))
                changes = {"running": False, "crashes": found.crashes + 1, "due_at": due_at}
                connection.execute(_UPDATE, {"row": found.id, **changes})

    def _claim(self, admits: Admits) -> Claim | None:
        now = self._clock()
        with self._db.read() as connection:
            # Asked for each repository and priority, not for each piece: a long queue mostly has to wait.
            waiting = connection.execute(_LANES, {"now": now}).all()
            lanes = [(repo, rank) for repo, rank in waiting if admits(repo, -rank)]
            chosen = connection.scalar(_NEXT, {"now": now, "lanes": lanes}) if lanes else None
        if chosen is None:
            return None
        with self._db.repeatable(), self._db.write() as connection:
            started = connection.execute(_START, {"row": chosen}).one()
        return Claim(chosen, _work(started.work, started.rank), started.crashes)

    def _settle(self, claim: Claim, retry: Retry | None) -> None:
        with self._db.repeatable(), self._db.write() as connection:
            if retry is None:
                connection.execute(_DELETE, {"row": claim.id})
                return
            changes = {
                "work": WORK.dump_python(retry.work, mode="json"),
                "due_at": self._clock() + timedelta(seconds=retry.delay),
                "running": False,
                "crashes": 0,
            }
            connection.execute(_UPDATE, {"row": claim.id, **changes})


def _work(stored: dict[str, object], rank: int) -> Work:
    return WORK.validate_python({**stored, "priority": -rank})
