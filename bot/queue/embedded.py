"""A queue in one table, worked by the threads of one process."""

import threading
from collections import Counter
from datetime import timedelta

import structlog
from sqlalchemy import JSON, Boolean, Column, Index, Integer, Table, Text, delete, func, select, update

from bot.model.clock import Clock
from bot.model.work import Priority, QueuedWork, Retry, Work
from bot.queue import Execute
from bot.store.columns import Moment, Serial, metadata
from bot.store.database import Database
from bot.store.failures import WORK

log = structlog.get_logger()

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
    Column("started", Boolean, nullable=False),  # Started work holds its lock, also between retries.
    Index(None, "rank", "due_at", "id"),
    Index(None, "repo", "lock", "started"),
    sqlite_autoincrement=True,  # A reused id could be taken for work that is still running.
)

_IDLE_SECONDS = 0.25


class EmbeddedQueue:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        # Only this process runs work, so what is running need not be stored: after a crash nothing is.
        self._running: dict[int, Work] = {}
        self._claiming = threading.Lock()
        self._changed = threading.Event()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def add(self, work: Work, delay: float = 0) -> None:
        due_at = self._clock() + timedelta(seconds=delay)
        insert = self._db.insert(queued_work).values(
            work=WORK.dump_python(work, mode="json"),
            repo=work.repo,
            lock=work.lock,
            rank=-work.priority,
            due_at=due_at,
            fingerprint=work.fingerprint,
            started=False,
        )
        with self._db.write() as connection:
            connection.execute(
                insert.on_conflict_do_update(
                    index_elements=["fingerprint"],
                    set_={"due_at": due_at},
                    where=queued_work.c.due_at > due_at,
                )
            )
            self._db.after_commit(self._changed.set)

    def start(self, execute: Execute, workers: int) -> None:
        self._stopping.clear()
        for index in range(workers):
            # One worker takes only commands, so a burst of refreshes cannot keep a person waiting.
            least = Priority.COMMAND if index == 0 and workers > 1 else Priority.SWEEP
            arguments = (execute, least, max(1, workers - 2))
            thread = threading.Thread(target=self._work, args=arguments, name=f"worker-{index}", daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        while self._threads:
            self._threads.pop().join()

    def run_due(self, execute: Execute) -> int:
        ran = 0
        while self._run_next(execute, Priority.SWEEP, per_repo=1):
            ran += 1
        return ran

    def backlog(self, limit: int) -> list[QueuedWork]:
        query = select(queued_work).order_by(queued_work.c.due_at, queued_work.c.id).limit(limit)
        with self._db.read() as connection:
            rows = connection.execute(query)
            return [QueuedWork(WORK.validate_python(r.work), r.due_at, r.id in self._running) for r in rows]

    def size(self) -> int:
        with self._db.read() as connection:
            return connection.execute(select(func.count()).select_from(queued_work)).scalar_one()

    def _work(self, execute: Execute, least: Priority, per_repo: int) -> None:
        while not self._stopping.is_set():
            try:
                if not self._run_next(execute, least, per_repo):
                    self._changed.wait(_IDLE_SECONDS)
                    self._changed.clear()
            except Exception:
                log.exception("worker_failed")
                self._stopping.wait(1)

    def _run_next(self, execute: Execute, least: Priority, per_repo: int) -> bool:
        claimed = self._claim(least, per_repo)
        if claimed is None:
            return False
        row_id, work = claimed
        try:
            self._settle(row_id, execute(work))
        finally:
            with self._claiming:
                del self._running[row_id]
        return True

    def _claim(self, least: Priority, per_repo: int) -> tuple[int, Work] | None:
        row, holder = queued_work.c, queued_work.alias().c
        locked = select(holder.id).where(
            holder.repo == row.repo, holder.lock == row.lock, holder.started, holder.id != row.id
        )
        with self._claiming:
            # A slow repository must leave workers for the others.
            load = Counter(work.repo for work in self._running.values())
            crowded = [repo for repo, running in load.items() if running >= per_repo]
            query = select(row.id, row.work).where(
                row.rank <= -least,
                row.due_at <= self._clock(),
                row.id.not_in(list(self._running)),
                row.repo.not_in([] if least is Priority.COMMAND else crowded),
                ~locked.exists(),
            )
            with self._db.read() as connection:
                found = connection.execute(query.order_by(row.rank, row.due_at, row.id).limit(1)).first()
            if found is None:
                return None
            with self._db.write() as connection:
                connection.execute(
                    update(queued_work).where(row.id == found.id).values(fingerprint=None, started=True)
                )
            self._running[found.id] = WORK.validate_python(found.work)
            return found.id, self._running[found.id]

    def _settle(self, row_id: int, retry: Retry | None) -> None:
        this = queued_work.c.id == row_id
        with self._db.write() as connection:
            if retry is None:
                connection.execute(delete(queued_work).where(this))
            else:
                due_at = self._clock() + timedelta(seconds=retry.delay)
                stored = WORK.dump_python(retry.work, mode="json")
                connection.execute(update(queued_work).where(this).values(work=stored, due_at=due_at))
