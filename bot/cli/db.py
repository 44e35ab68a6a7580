"""`lamplighter db`."""

import os
from contextlib import closing, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from sqlalchemy.exc import DBAPIError

from bot.model.clock import system_clock
from bot.model.errors import InputError
from bot.queue.embedded import queued_work
from bot.queue.engines import open_queue
from bot.settings import load_settings
from bot.store.copying import all_tables, copy_rows, holds_rows, snapshot_sqlite
from bot.store.database import Database, be_patient
from bot.store.migrate import latest_revision, migrate, revision
from bot.store.sole_process import sole_process


@click.group()
def command() -> None:
    """Look after the database that LAMPLIGHTER_DATABASE_URL names, or else the default SQLite file."""


@command.command("migrate")
def migrate_database() -> None:
    """Create or upgrade the schema.

    `serve` and `worker` also do this when they start. A database from a later release is refused untouched.
    """
    with closing(Database(load_settings().database())) as db:
        before = revision(db)
        migrate(db)
        open_queue(db, system_clock)
    changed = "Created" if before is None else f"Upgraded from {before} to"
    click.echo(f"{'Already at' if before == latest_revision() else changed} schema {latest_revision()}.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write everything, queued work included, to the new SQLite file FILE.

    It works on either engine while the bot runs. `lamplighter db copy FILE` restores it.
    """
    if file.exists():
        raise InputError(f"{file} exists already; a backup overwrites nothing")
    try:
        with (
            closing(Database(load_settings().database())) as db,
            TemporaryDirectory(dir=file.parent, prefix=".backup-") as scratch,
        ):
            partial = Path(scratch, "partial.db")
            _back_up(db, partial)
            partial.chmod(0o600)
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            partial.rename(file)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    click.echo(f"Backed up to {file} ({file.stat().st_size / 1e6:.1f} MB).")


@command.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def copy(file: Path | None) -> None:
    """Fill the empty database from the SQLite file FILE, queued work included.

    FILE is a backup, or by default the data directory's database: stop the bot, set LAMPLIGHTER_DATABASE_URL
    to PostgreSQL, and run this. FILE is not changed, and either all is copied or nothing.
    """
    settings = load_settings()
    file = file or settings.data_dir / "lamplighter.db"
    if not file.is_file():
        raise InputError(f"there is no database at {file}")
    with closing(Database(settings.database())) as target, TemporaryDirectory() as scratch:
        if target.file == file.resolve():
            raise InputError(f"{file} is in use; set LAMPLIGHTER_DATABASE_URL to the database to fill")
        # What a running bot stored after the snapshot would be left behind.
        with sole_process(file) if Path(f"{file}.lock").exists() else nullcontext():
            snapshot_sqlite(file, Path(scratch, "source.db"))
            with closing(Database(f"sqlite:///{scratch}/source.db")) as source:
                if revision(source) is None:
                    raise InputError(f"{file} is not a Lamplighter database")
                migrate(source)
                _copy_everything(source, target)
    click.echo(f"Copied {file}.")


def _back_up(db: Database, file: Path) -> None:
    if db.file and not db.file.exists():
        raise InputError(f"there is no database at {db.file}")
    if db.file:
        snapshot_sqlite(db.file, file)
    elif revision(db) != latest_revision():
        raise InputError("the database is empty or from an earlier release; back it up with that release")
    else:
        with closing(Database(f"sqlite:///{file}")) as target:
            _copy_everything(db, target)


def _copy_everything(source: Database, target: Database) -> None:
    tables = [table for table in all_tables() if table is not queued_work]
    migrate(target)
    now = system_clock()
    old_queue, new_queue = open_queue(source, lambda: now), open_queue(target, lambda: now)
    try:
        with source.write() as reading, target.write() as writing:
            if not source.is_sqlite:
                reading.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            for connection in (reading, writing):
                be_patient(connection)
            if holds_rows(writing, tables) or new_queue.size():
                raise InputError("the database to fill is not empty; a copy overwrites nothing")
            copy_rows(reading, writing, tables, _tell)
            backlog = old_queue.backlog(old_queue.size())
            for queued in backlog:
                new_queue.add(queued.work, (queued.due_at - now).total_seconds())
            _tell("queued work", len(backlog))
    except DBAPIError as error:
        raise click.ClickException(f"nothing was copied: {error.orig}") from None


def _tell(what: str, rows: int) -> None:
    click.echo(f"{rows:>10,}  {what}", err=True)
