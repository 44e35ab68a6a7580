"""Chooses the queue that belongs to a database."""

from bot.model.clock import Clock
from bot.model.errors import InputError
from bot.queue import Queue
from bot.queue.embedded import EmbeddedQueue
from bot.store.database import Database


def open_queue(db: Database, clock: Clock, takeover_seconds: float = 30) -> Queue:
    if db.is_sqlite:
        return EmbeddedQueue(db, clock)
    try:
        from bot.queue.postgres import PostgresQueue
    except ImportError:
        raise InputError("PostgreSQL needs the `postgres` extra: pip install '.[postgres]'") from None
    return PostgresQueue(db, clock, takeover_seconds)
