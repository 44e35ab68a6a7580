"""Creates Procrastinate's tables, and upgrades them with the migrations that it ships.

Procrastinate does not record which of them a database has had, so the last one's name is kept as the comment
on its table of jobs.
"""

from pathlib import Path

from procrastinate.schema import SchemaManager
from sqlalchemy import Connection

from bot.model.errors import InputError
from bot.store.database import Database
from bot.store.migrate import changing_schema

# Lamplighter 0.1.0 wrote no comment, and ran only on Procrastinate 3.10.
UNRECORDED = "03.04.00_50_post_add_retry_failed_job_procedure"


def upgrade_schema(db: Database) -> None:
    """A database from a later Procrastinate is refused untouched."""
    done = False
    while not done:
        # One transaction each: PostgreSQL cannot use a value in the transaction that added it to an enum.
        with changing_schema(db) as connection:
            done = _take_one_step(connection)


def migrations() -> dict[str, Path]:
    """By name, the oldest first."""
    return {file.stem: file for file in sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))}


def _take_one_step(connection: Connection) -> bool:
    """Whether the schema is then up to date."""
    known = migrations()
    latest = max(known)
    exists, recorded = connection.exec_driver_sql(
        "SELECT jobs IS NOT NULL, obj_description(jobs, 'pg_class')"
        " FROM to_regclass('procrastinate_jobs') AS jobs"
    ).one()
    if recorded == latest:
        return True
    current = recorded or UNRECORDED
    if current not in known:
        raise InputError(
            f"the queue has Procrastinate's schema {current}, but the installed one ends at {latest}; "
            "upgrade Lamplighter, or restore a backup"
        )
    if not exists:
        current = latest
        _run(connection, SchemaManager.get_schema())
    elif current != latest:
        current = min(name for name in known if name > current)
        _run(connection, known[current].read_text("utf-8"))
    _run(connection, f"COMMENT ON TABLE procrastinate_jobs IS '{current}'")
    return current == latest


def _run(connection: Connection, script: str) -> None:
    connection.exec_driver_sql(script.replace("%", "%%"))
