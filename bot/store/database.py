"""Connections and transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from bot.model.errors import InputError, TryLater

# SQLite reports a mistake in a statement as an operational error too.
_SQLITE_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
}
_READ_ONLY = "25006"  # What a PostgreSQL standby answers to a write, as after a failover.
# A server that vanishes without a word must not hold a worker for the system's two hours.
_POSTGRES_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "30", "tcp_user_timeout": "30000"}
# Nor must a replica that hangs or vanishes keep its locks: the others' webhooks would wait behind them.
_POSTGRES_SESSION = """
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
"""
_OVER_A_LIMIT = (
    "54"  # PostgreSQL's class for a value or statement that is too large, however often it is tried.
)


class DatabaseUnavailable(TryLater):
    """Down, locked or full. Anyone may be shown the message, so the details are in `__cause__`."""

    def __init__(self) -> None:
        super().__init__("the database is unavailable")


class _Transaction(threading.local):
    connection: Connection | None = None
    synced = True
    on_commit: list[Callable[[], object]]


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _create_engine(_parse(url))
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.file = Path(str(self.engine.url.database)).resolve() if self.is_sqlite else None
        # SQLite has one writer and makes the others poll; a lock hands over at once.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        self._current = _Transaction()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. Reads, writes and enqueues within it join it. Never call GitHub inside one."""
        if self._current.connection is not None:
            yield self._current.connection
            return
        with _naming_outages(), self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                _begin_sqlite(connection, self._current.synced)
            self._current.connection, self._current.on_commit = connection, []
            try:
                yield connection
            finally:
                self._current.connection = None
        for callback in self._current.on_commit:
            callback()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        if self._current.connection is not None:
            yield self._current.connection
            return
        with _naming_outages(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def repeatable(self) -> Iterator[None]:
        """For writes that would be made again if a power cut lost them: SQLite does not wait for the disk.

        They survive a crash of the process, and reach the disk no later than any write that follows them.
        """
        before, self._current.synced = self._current.synced, False
        try:
            yield
        finally:
            self._current.synced = before

    def after_commit(self, callback: Callable[[], object]) -> None:
        """Calls `callback` once the open transaction has committed."""
        self._current.on_commit.append(callback)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return _insert(table, self.is_sqlite)

    def upsert(self, table: Table, **row: Any) -> None:
        """Inserts `row`, or sets its columns on the row with the same primary key."""
        with self.write() as connection:
            connection.execute(_upsert(table, tuple(row), self.is_sqlite), row)

    def close(self) -> None:
        self.engine.dispose()


def be_patient(connection: Connection) -> None:
    """Lets the open transaction idle, and wait for locks, as long as it takes."""
    if connection.dialect.name == "postgresql":
        for setting in ("idle_in_transaction_session_timeout", "lock_timeout"):
            connection.exec_driver_sql(f"SET LOCAL {setting} = 0")


def _insert(table: Table, is_sqlite: bool) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)


@cache
def _upsert(table: Table, columns: tuple[str, ...], is_sqlite: bool) -> Insert:
    """Kept, since building a statement costs more than running it."""
    insert, keys = _insert(table, is_sqlite), [column.name for column in table.primary_key]
    changes = {name: insert.excluded[name] for name in columns if name not in keys}
    return insert.on_conflict_do_update(index_elements=keys, set_=changes)


@contextmanager
def _naming_outages() -> Iterator[None]:
    try:
        yield
    except PoolTimeout as error:
        raise DatabaseUnavailable from error
    except DBAPIError as error:
        if _is_outage(error):
            raise DatabaseUnavailable from error.orig
        raise
    except sqlite3.Error as error:  # From a statement that went straight to the driver.
        if _is_sqlite_outage(error):
            raise DatabaseUnavailable from error
        raise


def _is_sqlite_outage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _SQLITE_OUTAGES


def _is_outage(error: DBAPIError) -> bool:
    if isinstance(error.orig, sqlite3.Error):
        return _is_sqlite_outage(error.orig)
    state = getattr(error.orig, "sqlstate", None) or ""
    if state == _READ_ONLY:
        return True
    if state.startswith(_OVER_A_LIMIT):
        return False
    return error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(
            "the database URL is malformed; use sqlite:///FILE or postgresql://HOST/NAME"
        ) from None
    backend = parsed.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **parsed.query})
    if backend != "sqlite":
        raise InputError(f"{backend} databases are not supported; use SQLite or PostgreSQL")
    if parsed.database in (None, "", ":memory:"):
        raise InputError("the SQLite URL names no file, so deliveries would not survive a restart")
    return parsed


def _create_engine(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        try:
            engine = create_engine(
                url, pool_pre_ping=True, pool_size=10, max_overflow=20, hide_parameters=True
            )
        except ImportError:
            raise InputError("PostgreSQL needs the `postgres` extra: pip install '.[postgres]'") from None
        event.listen(engine, "connect", _prepare_postgres)
        return engine
    folder = Path(str(url.database)).parent
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise InputError(f"cannot create the database's directory {folder}: {error.strerror}") from None
    engine = create_engine(
        url, pool_size=16, max_overflow=-1, hide_parameters=True, connect_args={"timeout": 8}
    )
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_postgres(connection: Any, _record: object) -> None:
    connection.execute(_POSTGRES_SESSION)
    connection.commit()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself.


def _begin_sqlite(connection: Connection, synced: bool) -> None:
    driver = connection.connection.driver_connection
    assert driver is not None
    if connection.info.get("synced") is not synced:
        driver.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
        connection.info["synced"] = synced
    connection.exec_driver_sql("BEGIN IMMEDIATE")
