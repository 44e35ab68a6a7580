"""Brings a database up to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from bot.model.errors import InputError
from bot.store.database import Database, DatabaseUnavailable, be_patient
from bot.store.sole_process import sole_process

_SCHEMA_LOCK = int.from_bytes(b"lamplite")


def migrate(db: Database) -> None:
    """Upgrades in one transaction. A database from a later release is refused untouched."""
    with _naming_the_cause():
        with db.read() as connection:
            current = _checked_revision(connection)
        if db.is_sqlite:
            _keep_a_write_ahead_log(db)
        if current != latest_revision():
            # An earlier release that is still running would refuse the file at its next start.
            alone = sole_process(db.file) if db.file and current else nullcontext()
            with alone, changing_schema(db) as connection:
                _checked_revision(connection)
                config = _config()
                config.attributes["connection"] = connection
                command.upgrade(config, "head")


def revision(db: Database) -> str | None:
    """The database's schema; None if it is empty. Raises `InputError` if it is from a later release."""
    with _naming_the_cause(), db.read() as connection:
        return _checked_revision(connection)


def latest_revision() -> str:
    return _known_revisions()[0]


@contextmanager
def changing_schema(db: Database) -> Iterator[Connection]:
    """A transaction that replicas which start together enter one at a time."""
    with db.write() as connection:
        be_patient(connection)
        if not db.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
        yield connection


def _checked_revision(connection: Connection) -> str | None:
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in _known_revisions():
        raise InputError(
            f"the database has schema {current}, newer than this release's {latest_revision()}; "
            "upgrade Lamplighter, or restore a backup"
        )
    return current


def _keep_a_write_ahead_log(db: Database) -> None:
    with db.read() as connection:
        if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
            # Two processes that switch at once would both fail: this statement does not wait for locks.
            with FileLock(f"{db.file}.setup.lock"):
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except DatabaseUnavailable as error:
        raise InputError(f"cannot open the database: {error.__cause__}") from None
    except DBAPIError as error:
        raise InputError(f"cannot open the database: {error.orig}") from None


@cache
def _known_revisions() -> tuple[str, ...]:
    """The newest first."""
    return tuple(script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions())


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config
