"""The queue on Procrastinate, for any number of processes.

Procrastinate stores the jobs, orders them, holds their locks and tracks which workers live. Its own worker
stops when the database does and cannot keep a thread for commands, so the bot's threads fetch from it.

A job that is not due yet is parked in a queue that nobody fetches from. Procrastinate holds later jobs
behind a waiting one with the same lock, so a parked timer carries no lock, while a parked retry keeps it.
"""

import json
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, timedelta
from typing import Any

import structlog
from procrastinate.jobs import Status
from procrastinate.manager import JobManager
from sqlalchemy import Connection, Row, text
from sqlalchemy.exc import IntegrityError

from bot.model.clock import Clock
from bot.model.errors import InputError
from bot.model.work import QueuedWork, QueueSummary, Retry, Work
from bot.queue.connector import Connector, now
from bot.queue.schema import upgrade_schema
from bot.queue.workers import Admits, Claim, ThreadedQueue, wait_after_crash
from bot.store.database import Database, DatabaseUnavailable
from bot.store.failures import WORK

log = structlog.get_logger()

_PARKED = "parked"
_BEATS_TO_TAKEOVER = 6

# Procrastinate's own `defer` raises on equal work, which would end the caller's transaction. This also
# locks the equal job until the caller commits, so that it cannot start before the caller's writes show.
_ADD = text("""
    INSERT INTO procrastinate_jobs AS job
        (queue_name, task_name, priority, queueing_lock, args, scheduled_at)
    VALUES (:parked, :task, :priority, :fingerprint, CAST(:args AS jsonb), :due_at)
    ON CONFLICT (queueing_lock) WHERE status = 'todo' DO UPDATE
    SET queue_name = :parked,
        scheduled_at = least(job.scheduled_at, excluded.scheduled_at),
        priority = greatest(job.priority, excluded.priority)
    WHERE excluded.scheduled_at < job.scheduled_at OR excluded.priority > job.priority
""")
# The bot's clock says what is due, as everywhere else, so the server's must not hold a job back.
_RELEASE_DUE = text("""
    UPDATE procrastinate_jobs
    SET queue_name = left(priority / 2 || ':' || (args ->> 'repo'), 128),
        lock = args ->> 'lock',
        scheduled_at = least(scheduled_at, now())
    WHERE id IN (
        SELECT id FROM procrastinate_jobs WHERE queue_name = :parked AND scheduled_at <= :now
        FOR UPDATE SKIP LOCKED
    )
""")
_READY_QUEUES = text(
    "SELECT DISTINCT queue_name FROM procrastinate_jobs WHERE status = 'todo' AND queue_name <> :parked"
)
_STILL_OURS = text(
    "SELECT id FROM procrastinate_jobs WHERE id = :id AND status = 'doing' AND worker_id = :worker FOR UPDATE"
)
_ABANDONED = text("""
    SELECT id, args, priority FROM procrastinate_jobs
    WHERE status = 'doing' AND (worker_id IS NULL OR worker_id = :worker) AND id <> ALL(:running)
    FOR UPDATE SKIP LOCKED
""")
_REWRITE = text(
    "UPDATE procrastinate_jobs SET args = CAST(:args AS jsonb), queueing_lock = NULL WHERE id = :id"
)
_REGISTERED = text("SELECT id FROM procrastinate_workers WHERE id = :worker")
_BACKLOG = text("""
    SELECT args, priority, scheduled_at, status = 'doing' AS running FROM procrastinate_jobs
    ORDER BY scheduled_at, id LIMIT :limit
""")
_OF_REPO = text("""
    SELECT id, args, priority, scheduled_at, status = 'doing' AS running FROM procrastinate_jobs
    WHERE args ->> 'repo' = :repo ORDER BY id FOR UPDATE
""")
_DELETE = text("DELETE FROM procrastinate_jobs WHERE id = ANY(:ids)")
_CLEAR = text("DELETE FROM procrastinate_jobs RETURNING id, args, priority")
_WORKERS = text("SELECT count(*) FROM procrastinate_workers")
_SUMMARY = text("""
    SELECT count(*), count(*) FILTER (WHERE status = 'doing'),
        min(scheduled_at) FILTER (WHERE status = 'todo')
    FROM procrastinate_jobs
""")


class PostgresQueue(ThreadedQueue):
    def __init__(self, db: Database, clock: Clock, takeover_seconds: float) -> None:
        self._beat_seconds = takeover_seconds / _BEATS_TO_TAKEOVER
        super().__init__(rescue_seconds=self._beat_seconds)
        upgrade_schema(db)
        self._db = db
        self._clock = clock
        self._takeover_seconds = takeover_seconds
        self._jobs = JobManager(Connector(db))
        self._worker = 0

    def add(self, work: Work, delay: float = 0) -> None:
        job = {
            "parked": _PARKED,
            "task": work.task,
            "priority": _job_priority(work, started=False),
            "fingerprint": work.fingerprint,
            "args": _job_args(work, crashes=0),
            "due_at": self._clock() + timedelta(seconds=delay),
        }
        with self._db.write() as connection:
            connection.execute(_ADD, job)
            if delay <= 0:
                self._db.after_commit(self._changed.set)

    def backlog(self, limit: int) -> list[QueuedWork]:
        with self._db.read() as connection:
            return list(map(_queued, connection.execute(_BACKLOG, {"limit": limit})))

    def take_out(self, repo: str) -> list[QueuedWork]:
        with self._db.write() as connection:
            jobs = connection.execute(_OF_REPO, {"repo": repo}).all()
            connection.execute(_DELETE, {"ids": [job.id for job in jobs if not job.running]})
        return list(map(_queued, jobs))

    def require_idle(self) -> None:
        now(self._jobs.prune_stalled_workers(self._takeover_seconds))
        with self._db.read() as connection:
            if connection.scalar(_WORKERS):
                raise InputError(
                    "another Lamplighter process is running the work in this database; one that was killed "
                    f"counts for {self._takeover_seconds:g} seconds"
                )

    def clear(self) -> list[Work]:
        with self._db.write() as connection:
            jobs = connection.execute(_CLEAR).all()
        return [_work(job.args, job.priority) for job in sorted(jobs, key=lambda job: job.id)]

    def summary(self) -> QueueSummary:
        with self._db.read() as connection:
            queued, running, soonest = connection.execute(_SUMMARY).one()
        return QueueSummary(queued, running, soonest and soonest.astimezone(UTC))

    @contextmanager
    def _attend(self) -> Iterator[None]:
        self._worker = now(self._jobs.register_worker())
        leaving = threading.Event()
        heart = threading.Thread(target=self._beat_until, args=(leaving,), name="heartbeat", daemon=True)
        heart.start()
        try:
            yield
        finally:
            leaving.set()
            heart.join()
            with suppress(DatabaseUnavailable):  # Others then find it dead.
                now(self._jobs.unregister_worker(self._worker))

    def _beat_until(self, leaving: threading.Event) -> None:
        connected_since = time.monotonic()
        while not leaving.wait(self._beat_seconds):
            try:
                now(self._jobs.update_heartbeat(self._worker))
                # After an outage of the database everyone looks dead, until they have had time to beat.
                if time.monotonic() - connected_since >= self._takeover_seconds / 2:
                    now(self._jobs.prune_stalled_workers(self._takeover_seconds))
            except Exception as error:
                log.warning("heartbeat_failed", reason=str(error))
                connected_since = time.monotonic()

    def _rescue(self, running: Collection[int]) -> None:
        with self._db.write() as connection:
            if connection.scalar(_REGISTERED, {"worker": self._worker}) is None:
                log.warning("taken_for_dead")
                self._worker = now(self._jobs.register_worker())
            for job in connection.execute(_ABANDONED, {"worker": self._worker, "running": [*running]}).all():
                crashes = job.args["crashes"] + 1
                retry = Retry(_work(job.args, job.priority), wait_after_crash(crashes))
                self._park(connection, job.id, retry, crashes)

    def _claim(self, admits: Admits) -> Claim | None:
        with self._db.write() as connection:
            connection.execute(_RELEASE_DUE, {"parked": _PARKED, "now": self._clock()})
            ready = connection.scalars(_READY_QUEUES, {"parked": _PARKED}).all()
        queues = [name for name in ready if admits(name.partition(":")[2], int(name.partition(":")[0]))]
        try:
            job = now(self._jobs.fetch_job(queues, self._worker)) if queues else None
        except IntegrityError:  # Another process took the same lock just now, or took this one for dead.
            return None
        if job is None or job.id is None:
            return None
        return Claim(job.id, _work(job.task_kwargs, job.priority), int(str(job.task_kwargs["crashes"])))

    def _settle(self, claim: Claim, retry: Retry | None) -> None:
        with self._db.write() as connection:
            if connection.scalar(_STILL_OURS, {"id": claim.id, "worker": self._worker}) is None:
                return
            if retry is None:
                now(self._jobs.finish_job_by_id_async(claim.id, Status.SUCCEEDED, delete_job=True))
            else:
                self._park(connection, claim.id, retry, crashes=0)

    def _park(self, connection: Connection, job_id: int, retry: Retry, crashes: int) -> None:
        connection.execute(_REWRITE, {"id": job_id, "args": _job_args(retry.work, crashes)})
        due_at = self._clock() + timedelta(seconds=retry.delay)
        priority = _job_priority(retry.work, started=True)
        now(self._jobs.retry_job_by_id_async(job_id, due_at, priority=priority, queue=_PARKED))


def _job_priority(work: Work, *, started: bool) -> int:
    """Started work ranks just above its equals, or an older timer with its lock would overtake it."""
    return 2 * work.priority + started


def _job_args(work: Work, crashes: int) -> str:
    # The work is nested as text, because JSONB refuses the NUL that a comment may hold.
    stored = json.dumps(WORK.dump_python(work, mode="json"))
    lock = work.lock and f"{work.repo} {work.lock}"
    return json.dumps({"work": stored, "repo": work.repo, "lock": lock, "crashes": crashes})


def _queued(job: Row[Any]) -> QueuedWork:
    return QueuedWork(_work(job.args, job.priority), job.scheduled_at.astimezone(UTC), job.running)


def _work(args: Mapping[str, object], job_priority: int) -> Work:
    return WORK.validate_python({**json.loads(str(args["work"])), "priority": job_priority // 2})
