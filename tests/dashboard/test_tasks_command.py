"""`lamplighter tasks`, with no GitHub credentials."""

import json
from contextlib import closing

import pytest
from click.testing import CliRunner

from bot.cli import lamplighter
from bot.model.clock import system_clock
from bot.model.errors import InputError
from bot.model.work import Work
from bot.queue.engines import open_queue
from bot.store.database import Database
from bot.store.failures import Failures
from tests.dashboard.story import BEARER, TOKEN
from tests.processes import Process, eventually, settings_for


@pytest.fixture
def tasks(database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAMPLIGHTER_DATABASE_URL", database_url)
    return lambda *words: CliRunner().invoke(lamplighter, ["tasks", *words], catch_exceptions=False).stdout


@pytest.fixture
def db(database_url):
    with closing(Database(database_url)) as opened:
        yield opened


def fail(db, work_id, repo="acme/widgets", error="GitHub answered 502"):
    Failures(db).add(Work("sweep", repo, {}, failures=12, id=work_id), error, system_clock())


def test_work_that_gave_up_is_listed_and_then_succeeds_when_retried(world, tasks):
    world.restart(dashboard_token=TOKEN)
    pull = world.open_pull()
    world.github.faults.fail("POST", "/check-runs$", 422, times=100)
    pull.push({"ops.py": "ADD = 3\n"})
    world.wait(60)
    pull.replies()
    listed = [json.loads(line) for line in tasks("list", "--json").splitlines()]
    assert listed
    assert all("422" in one["error"] for one in listed)
    assert listed[0]["id"][:8] in world.web.get("/operations", headers=BEARER).text

    world.github.faults.clear()
    assert tasks("retry", "--all").count("Queued") == len(listed)
    world.wait(3600)
    assert world.repo.checks.named(pull.head_sha, "Lamplighter CI") is not None
    assert tasks() == "No work has failed.\n"
    assert notices(pull) == []


def notices(pull):
    return [comment.body for comment in pull.comments if "I gave up" in comment.body]


@pytest.mark.on_postgres
def test_an_outage_that_also_stops_the_notice_is_one_row_and_leaves_no_notice_after_a_retry(world, tasks):
    world.repo.create_labels("bug")
    pull = world.open_pull()
    world.github.faults.fail("GET", "/comments$", 502, times=1000)
    pull.comment("@pytorchbot label bug")
    world.wait(5 * 3600)
    assert [json.loads(line)["task"] for line in tasks("list", "--json").splitlines()] == ["obey"]

    world.github.faults.clear()
    tasks("retry", "--all")
    world.wait(600)
    assert (pull.labels, notices(pull), tasks()) == (["bug"], [], "No work has failed.\n")


def test_work_that_fails_again_is_listed_once_until_it_succeeds_unasked(world):
    pull, store = world.open_pull(), Failures(world.services.db)
    world.github.faults.fail("POST", "/check-runs$", 422, times=100)
    listed = []
    for content in ("ADD = 3\n", "ADD = 4\n"):
        pull.push({"ops.py": content})
        world.wait(60)
        listed.append([(one.work.id, one.work.task) for one in store.newest()])
    assert (len(listed[0]), listed[1], len(notices(pull))) == (1, listed[0], 1)

    world.github.faults.clear()
    pull.push({"ops.py": "ADD = 5\n"})
    assert (store.newest(), notices(pull)) == ([], [])


def test_a_running_server_takes_up_retried_work(github, db, database_url, tasks, tmp_path):
    github.create_repository("acme/widgets", {"README.md": "# Widgets\n"})
    fail(db, "abc123")
    with Process(tmp_path, settings_for(github, tmp_path, database_url=database_url)) as server:
        assert server.http.get("/pr/acme/widgets").status_code == 404
        tasks("retry", "abc")
        assert eventually(lambda: server.http.get("/pr/acme/widgets").is_success)


def test_only_the_named_work_is_retried_and_a_wrong_id_retries_nothing(db, tasks):
    fail(db, "abc1")
    fail(db, "abc2", repo="acme/gadgets", error="red \x1b[31m\nalert")
    assert "red  [31m alert" in tasks("list", "--repo", "Acme/Gadgets")
    for ids, said in ((["abc1", "zzz"], "no failed work has the id 'zzz'"), (["abc"], "2 ids start with")):
        with pytest.raises(InputError, match=said):
            tasks("retry", *ids)
    assert Failures(db).count() == 2
    tasks("retry", "abc1", "abc1")
    (queued,) = open_queue(db, system_clock).backlog(10)
    assert (queued.work.repo, queued.work.failures) == ("acme/widgets", 0)
    assert [failure.work.id for failure in Failures(db).newest()] == ["abc2"]


def test_a_missing_database_is_named_and_not_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="there is no database at"):
        CliRunner().invoke(lamplighter, ["tasks", "list"], catch_exceptions=False)
    assert list(tmp_path.iterdir()) == []
