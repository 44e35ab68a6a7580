"""Upgrades of Procrastinate's tables, with its own migrations."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bot.model.clock import system_clock
from bot.model.errors import InputError
from bot.queue.engines import open_queue
from bot.queue.schema import UNRECORDED, migrations
from bot.store.database import Database
from bot.store.migrate import migrate
from tests.postgres import create_schema

BEFORE_HEARTBEATS = "03.00.00_50_post_cancel_notification"
SHAPE = """
    SELECT proname::text FROM pg_proc WHERE starts_with(proname, 'procrastinate')
    UNION ALL SELECT indexname FROM pg_indexes WHERE starts_with(tablename, 'procrastinate')
    UNION ALL SELECT table_name || '.' || column_name FROM information_schema.columns
        WHERE starts_with(table_name, 'procrastinate')
    UNION ALL SELECT obj_description('procrastinate_jobs'::regclass, 'pg_class')
"""
WAITING = r"""
    INSERT INTO procrastinate_jobs (queue_name, task_name, args, scheduled_at) VALUES ('parked', 'greet', '{
        "work": "{\"task\": \"greet\", \"repo\": \"acme/widgets\", \"args\": {\"number\": 7}}",
        "repo": "acme/widgets", "lock": null, "crashes": 0}', now())
"""


def run(db, *scripts):
    for script in scripts:
        with db.write() as connection:
            connection.exec_driver_sql(script.replace("%", "%%"))


def shape(db):
    with db.read() as connection:
        return sorted(connection.exec_driver_sql(SHAPE).scalars())


@pytest.mark.parametrize("last", [BEFORE_HEARTBEATS, UNRECORDED])
def test_an_earlier_queue_is_upgraded_once_and_keeps_its_work(databases, last):
    with databases.fresh("postgres", migrated=False) as url, closing(Database(url)) as db:
        migrate(db)
        run(db, *(file.read_text() for name, file in migrations().items() if name <= last), WAITING)
        if last != UNRECORDED:
            run(db, f"COMMENT ON TABLE procrastinate_jobs IS '{last}'")
        with ThreadPoolExecutor(3) as replicas:
            list(replicas.map(create_schema, [url] * 3))
        (queued,) = open_queue(db, system_clock).backlog(10)
        upgraded = shape(db)
    assert (queued.work.task, queued.work.args) == ("greet", {"number": 7})
    with databases.fresh("postgres") as url, closing(Database(url)) as db:
        assert upgraded == shape(db)
    assert max(migrations()) in upgraded


def test_a_queue_from_a_later_procrastinate_is_refused_untouched(databases):
    with databases.fresh("postgres") as url, closing(Database(url)) as db:
        run(db, "COMMENT ON TABLE procrastinate_jobs IS '99.00.00_01_pre_future'")
        before = shape(db)
        with pytest.raises(InputError, match=r"schema 99\.00\.00_01_pre_future, but the installed one ends"):
            open_queue(db, system_clock)
        assert shape(db) == before
