"""Migrations, backups and copies."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from alembic.autogenerate import compare_metadata
from alembic.command import upgrade
from alembic.runtime.migration import MigrationContext
from click.testing import CliRunner
from sqlalchemy import inspect, select
from sqlalchemy.exc import DBAPIError

from bot.cli.db import command
from bot.model.causes import Cause, Explanation
from bot.model.ci import Job
from bot.model.clock import system_clock
from bot.model.errors import InputError
from bot.queue.embedded import queued_work, sole_process
from bot.store.ci import CiHistory
from bot.store.ci_tables import jobs
from bot.store.columns import metadata
from bot.store.copying import all_tables
from bot.store.database import Database
from bot.store.migrate import _config, latest_revision, migrate, revision
from bot.store.schedule import Schedule
from tests.postgres import ENGINES, create_schema


def db_command(url, *arguments):
    env = {"LAMPLIGHTER_DATABASE_URL": url}
    return CliRunner().invoke(command, [*map(str, arguments)], env=env, catch_exceptions=False)


def contents(url):
    with closing(Database(url)) as db, db.read() as connection:
        tables = (table for table in all_tables() if table is not queued_work)
        return {table.name: sorted(map(repr, connection.execute(select(table)))) for table in tables}


def test_the_migrations_make_the_declared_tables(database_url):
    def ours(name, kind, parents):
        return kind != "table" or not name.startswith("procrastinate_")

    tables = all_tables()
    with closing(Database(database_url)) as db, db.read() as connection:
        migrated = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(migrated, metadata) == []
        for table in tables:
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


@pytest.mark.parametrize("engine", ENGINES)
def test_replicas_that_start_together_migrate_once(databases, engine):
    with databases.fresh(engine, migrated=False) as url:
        with ThreadPoolExecutor(3) as replicas:
            list(replicas.map(create_schema, [url] * 3))
        assert db_command(url, "migrate").stdout == f"Already at schema {latest_revision()}.\n"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_database_without_the_index_of_unfinished_jobs_is_upgraded_whole(databases, engine):
    job = {"id": 7, "run_id": 3, "sha": "abc", "workflow": "pull", "name": "test", "status": "queued"}
    unread = {"repo": "acme/widgets", "family": "pull / test", "attempt": 1, "progress": 0, "log_misses": 0}
    with databases.fresh(engine, migrated=False) as url, closing(Database(url)) as db:
        with db.write() as connection:
            config = _config()
            config.attributes["connection"] = connection
            upgrade(config, "0009")
            connection.execute(jobs.insert().values(**job, **unread))
        assert db_command(url, "migrate").stdout.startswith("Upgraded from 0009")
        history = CiHistory(db, "acme/widgets")
        assert history.jobs("abc") == [Job(**job)]
        assert history.is_busy("abc")


def test_a_sqlite_file_is_not_upgraded_under_a_running_bot(databases):
    with databases.fresh("sqlite") as url, closing(Database(url)) as db:
        with db.write() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0009'")
        with sole_process(db.file), pytest.raises(InputError, match="another Lamplighter process"):
            db_command(url, "migrate")
        assert revision(db) == "0009"


def test_a_value_too_large_for_postgresql_is_not_taken_for_an_outage(databases):
    too_long = Random(0).randbytes(5000).hex()
    with (
        databases.fresh("postgres") as url,
        closing(Database(url)) as db,
        pytest.raises(DBAPIError, match="index row"),
    ):
        Schedule(db).note(too_long, system_clock())


@pytest.mark.parametrize("excerpt", ["half a pair: \ud83d", "x" * 5_000_000], ids=["surrogate", "huge"])
def test_a_job_that_was_read_before_comes_back_with_its_latest_causes(database_url, excerpt):
    job = Job(1, "ci", "test", "a" * 40, "completed", "failure", run_id=1, skipped_steps=("Upload",))
    with closing(Database(database_url)) as db:
        history = CiHistory(db, "acme/widgets")
        history.save_jobs([job])
        assert history.jobs(job.sha) == [job]
        for test in ("test_add", "test_mul"):
            explanation = Explanation((Cause(1, test, test, "test", excerpt),))
            history.save_explanation(job, explanation, system_clock())
            assert history.jobs(job.sha) == [replace(job, explanation=explanation)]


def test_a_newer_database_is_refused_untouched(database_url):
    with closing(Database(database_url)) as db:
        with db.write() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(InputError, match="schema 9999, newer than this release's"):
            migrate(db)
        with db.read() as connection:
            assert connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() == "9999"


def test_a_newer_sqlite_file_keeps_every_byte(tmp_path):
    file = tmp_path / "newer.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    before = file.read_bytes()
    with pytest.raises(InputError, match="newer"):
        db_command(f"sqlite:///{file}", "migrate")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://host/name", "not supported"),
        ("hunter2-password", "malformed"),
        ("sqlite://", "names no file"),
        (f"sqlite:///{__file__}", "not a database"),
        ("postgresql://bot:hunter2-password@127.0.0.1:{closed}/name", "cannot open the database"),
    ],
    ids=range(5),
)
def test_an_unusable_database_is_named_without_its_password(url, cause, free_tcp_port):
    with pytest.raises(InputError, match=cause) as refusal:
        db_command(url.replace("{closed}", str(free_tcp_port)), "migrate")
    assert "hunter2" not in str(refusal.value)


def test_a_bot_moves_to_postgresql_and_back_with_its_history_and_queued_work(world, databases, tmp_path):
    with databases.fresh("sqlite") as first, databases.fresh("postgres", migrated=False) as second:
        world.restart(database_url=first)
        world.repo.create_labels("bug", "docs")
        pull = world.open_pull()
        pull.finish_ci("failure", log="FAILED test_add - AssertionError\n")
        pull.comment("@pytorchbot label bug")
        with world.paused():
            pull.comment("@pytorchbot label docs")
            world.github.webhooks.flush()
            db_command(second, "copy", first.removeprefix("sqlite:///"))
            assert contents(second) == contents(first)
            db_command(second, "backup", tmp_path / "backup.db")
            world.restart(database_url=second)
        assert pull.labels == ["bug", "docs"]

        pull.unlabel("docs")
        restored = f"sqlite:///{tmp_path}/restored.db"
        db_command(restored, "copy", tmp_path / "backup.db")
        assert contents(restored) == contents(first)
        world.restart(database_url=restored)
        world.settle()
        assert pull.labels == ["bug", "docs"]


def test_backup_and_copy_overwrite_nothing(world, databases, tmp_path):
    with databases.fresh("sqlite") as url:
        world.restart(database_url=url)
        world.open_pull()
        db_command(url, "backup", tmp_path / "backup.db")
        assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0
        with pytest.raises(InputError, match="exists already"):
            db_command(url, "backup", tmp_path / "backup.db")
        with pytest.raises(InputError, match="not empty"):
            db_command(url, "copy", tmp_path / "backup.db")


def test_a_database_that_a_bot_is_working_on_is_not_copied(databases, tmp_path):
    with databases.fresh("sqlite") as url:
        file = Path(url.removeprefix("sqlite:///"))
        with sole_process(file), pytest.raises(InputError, match="another Lamplighter process"):
            db_command(f"sqlite:///{tmp_path}/new.db", "copy", file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no database at"), (b"", "not a Lamplighter"), (b"text" * 99, "not a database")],
)
def test_only_a_lamplighter_database_is_copied(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "source").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        db_command(f"sqlite:///{tmp_path}/new.db", "copy", tmp_path / "source")
