"""The right to run the work in a SQLite file, or to upgrade it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bot.model.errors import InputError


@contextmanager
def sole_process(database: Path) -> Iterator[None]:
    """The system frees this lock when its holder dies, so none is ever stale."""
    lock = FileLock(f"{database.resolve()}.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another Lamplighter process is running the work in {database}. SQLite allows one: stop that "
            "process, or set LAMPLIGHTER_DATABASE_URL to a PostgreSQL database to run several"
        ) from None
    try:
        yield
    finally:
        lock.release()
