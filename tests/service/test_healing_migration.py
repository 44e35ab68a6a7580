"""Failed work and shadow mode's records, as earlier releases stored them."""

from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
from alembic import command
from sqlalchemy import insert, select

from bot.model.work import Work
from bot.store import migrate
from bot.store.budget import Spending
from bot.store.database import Database
from bot.store.failures import WORK, Failures, failed_work
from bot.store.merges import merges
from bot.store.releases import pick_requests
from bot.store.shadow import ShadowMode, WithheldWrites
from tests.postgres import ENGINES

REPO, THEN = "acme/widgets", datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(params=ENGINES)
def db(databases, request):
    with databases.fresh(request.param, migrated=False) as url, closing(Database(url)) as db:
        with db.write() as connection:
            config = migrate._config()
            config.attributes["connection"] = connection
            command.upgrade(config, "0017")
        yield db


@contextmanager
def then_upgraded(db):
    with db.write() as connection:
        yield connection
    migrate.migrate(db)


def test_a_failure_is_listed_once_and_knows_its_notice(db):
    first, again = (Work("refresh_status", REPO, {"number": 7}) for _ in range(2))
    key = f"gave-up:{first.fingerprint}"
    notice, reply = (
        Work("report", REPO, {"thread": 7, "key": one, "body": ""}) for one in (key, "comment:1:0")
    )
    with then_upgraded(db) as connection:
        for day, work in enumerate([first, again, notice, reply], start=1):
            stored = WORK.dump_python(work, mode="json")
            row = {"id": work.id, "work": stored, "error": "502", "failed_at": THEN.replace(day=day)}
            connection.execute(insert(failed_work), row)
    assert [(one.work, one.notice) for one in Failures(db).newest()] == [(reply, None), (again, key)]
    assert Failures(db).of(first).work == again


@pytest.mark.parametrize("was_live", [False, True])
def test_what_shadow_mode_left_waiting_is_void_and_what_was_asked_live_stays(db, was_live):
    with then_upgraded(db) as connection:
        for number in (1, 11) if was_live else (11,):
            shared, key = {"repo": REPO, "number": number}, f"comment:{number}"
            merge = {"key": f"{key}:0", "asked_at": THEN, "merge": {}, "outcome": "waiting"}
            pick = {
                "branch": "release/1.0",
                "pending": True,
                "updated_at": THEN,
                "request": {"key": f"{key}:1"},
            }
            connection.execute(insert(merges), shared | merge)
            connection.execute(insert(pick_requests), shared | pick)
        for reply in ("comment:11:0", "comment:11:1:release/1.0:waiting"):
            body = f'{{"body": "<!-- lamplighter:{reply} -->"}}'
            WithheldWrites(db).add(REPO, "POST issues/11/comments", body, THEN)
        if was_live:
            Spending(db).note_write("token", THEN)
    assert ShadowMode(db).is_on() != was_live
    if not was_live:
        ShadowMode(db).end(THEN)
    with db.read() as connection:
        left = [list(connection.scalars(select(table.c.number))) for table in (merges, pick_requests)]
    assert left == [[1] * was_live] * 2
