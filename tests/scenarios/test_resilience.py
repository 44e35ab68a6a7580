"""Downtime, poisoned events, retention, and credentials."""

import json
from contextlib import suppress

import pytest
from sqlalchemy import func, select

from bot.github.api import Api
from bot.github.errors import GitHubError
from bot.model.clock import system_clock
from bot.model.errors import TryLater
from bot.redaction import conceal, redact
from bot.routes import deliveries
from bot.routes.area import On
from bot.sim import Simulator
from bot.store import retention
from bot.store.columns import metadata
from bot.store.copying import all_tables
from bot.store.deliveries import Deliveries
from bot.store.repositories import Repositories
from tests.releasing import Releasing, lines

DAY = 24 * 3600


class Died(BaseException):
    """Nothing catches this, so it stands for the end of the process."""


def rows(world, table):
    with world.services.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(metadata.tables[table]))


def poison(monkeypatch, job_name, fault):
    def handle(ctx, job):
        if job.name == job_name and job.finished:
            raise fault

    routes = deliveries.EVENTS["workflow_job"]
    monkeypatch.setitem(deliveries.EVENTS, "workflow_job", [On(routes[0].kind, handle), *routes])


def test_after_downtime_a_command_that_no_sweep_would_find_comes_from_the_delivery_log(world):
    world.repo.create_labels("bug")
    pull = world.open_pull()
    world.app.recover_deliveries()
    with world.paused():
        pull.review("@pytorchbot label bug")
        world.github.webhooks.drop()
        world.github.advance(2 * DAY)
    assert pull.labels == []
    for _ in range(2):
        world.app.recover_deliveries()
        world.settle()
        assert pull.labels == ["bug"]
    assert len([request for request in world.requests("GET") if "/hook/deliveries/" in request.path]) == 1


def test_a_recovery_that_github_interrupts_loses_nothing(world):
    world.repo.create_labels("bug", "docs")
    pull = world.open_pull()
    world.app.recover_deliveries()
    with world.paused():
        pull.review("@pytorchbot label bug")
        pull.review("@pytorchbot label docs")
        world.github.webhooks.drop()
        world.github.advance(3600)
    world.github.faults.fail("GET", f"/hook/deliveries/{world.github.webhooks.deliveries[-1].id}$")
    with pytest.raises(TryLater, match="502"):
        world.app.recover_deliveries()
    world.app.recover_deliveries()
    world.settle()
    assert pull.labels == ["bug", "docs"]


def test_a_delivery_that_github_cannot_give_holds_up_no_later_one(world):
    world.repo.create_labels("bug", "docs")
    pull = world.open_pull()
    world.app.recover_deliveries()
    with world.paused():
        pull.review("@pytorchbot label bug")
        pull.review("@pytorchbot label docs")
        world.github.webhooks.drop()
    world.github.faults.fail("GET", f"/hook/deliveries/{world.github.webhooks.deliveries[-2].id}$", times=9)
    with pytest.raises(TryLater, match="502"):
        world.app.recover_deliveries()
    world.settle()
    assert pull.labels == ["docs"]


def test_a_poisoned_event_holds_up_no_other_and_is_kept_for_a_retry(world, monkeypatch):
    pull = world.open_pull()
    poison(monkeypatch, "poison", ValueError("no good"))
    pull.start_run("pull", ["build", "poison", "test"]).finish("success")
    world.settle(seconds=0)
    assert Deliveries(world.services.db).unhandled() == 1
    world.wait(60)
    assert [failure.partition(":")[0] for failure in world.take_failures()] == ["handle_delivery"]
    assert Deliveries(world.services.db).unhandled() == 1


def test_an_event_that_kills_the_process_is_given_up_and_the_others_are_handled(world, monkeypatch):
    pull = world.open_pull()
    poison(monkeypatch, "poison", Died())
    pull.start_run("pull", ["build"])
    pull.runs[0].add_job("poison")
    pull.runs[0].finish("success")
    deaths = 0
    for _ in range(10):
        try:
            world.wait(600)
        except Died:
            deaths += 1
    assert deaths == 6
    assert world.take_failures() == ["handle_delivery: the bot's process died 5 times while running it"]
    assert Deliveries(world.services.db).unhandled() == 1


def test_a_repository_that_is_taken_from_the_app_is_let_go_until_it_comes_back(world):
    world.open_pull()
    world.github.uninstall(world.repo)
    world.settle()
    assert Repositories(world.services.db).active_names() == []
    world.github.install(world.repo)
    world.settle()
    assert Repositories(world.services.db).active_names() == [world.repo.full_name]


def test_a_token_that_expires_just_before_a_push_is_renewed(world):
    release = Releasing(world)
    pull = release.land({"ops.py": lines(n5="fixed")})
    expired = []

    def expire_once(request):
        if not expired:
            expired.append(world.github.expire_tokens())
        return False

    world.github.faults.fail("POST", "git-receive-pack", when=expire_once)
    release.picked(pull)
    assert (len(expired), len(release.picks())) == (1, 1)


def test_old_history_is_pruned_but_not_what_an_open_pull_request_rests_on(world):
    failing = "FAILED tests/test_ops.py::test_add - AssertionError: 1 != 2\n"
    for content in ("ADD = 0\n", "ADD = 1\n"):
        world.repo.commit({"ops.py": content})
        world.repo.start_run("pull", ["build", "test"]).finish("failure", log=failing)
    kept, closed = world.open_pull(), world.open_pull(files={"other.py": "X = 1\n"})
    for pull in (kept, closed):
        pull.finish_ci("failure", log=failing)
    closed.close()
    world.github.advance(8 * DAY)
    world.app.prune()
    assert (rows(world, "deliveries"), rows(world, "ci_jobs"), rows(world, "pulls")) == (0, 8, 2)

    world.github.advance(83 * DAY)
    world.app.prune()
    counted = [rows(world, table) for table in ("pulls", "reports", "ci_runs", "ci_jobs", "ci_causes")]
    assert counted == [1, 1, 2, 4, 4]
    kept.comment("@pytorchbot drci")
    assert "broken trunk" in kept.status_comment.lower()


def test_every_table_is_pruned_or_known_to_stay_small():
    lasting = {
        *("chores", "config_files", "repositories", "viable_standings", "github_allowances", "ci_issues"),
        "ci_workflows",  # A row for each workflow.
        *("github_writes", "queued_work", "shelved_work"),  # These empty themselves.
        *("pick_requests", "releases", "reverts", "trunk_commits"),  # A row for each commit at most.
    }
    pruned = {table.name for table, _ in retention.rules(system_clock(), 90)}
    assert {table.name for table in all_tables()} - pruned == lasting


def test_a_token_that_github_echoes_is_neither_said_nor_stored_nor_logged(world, capsys):
    pull = world.open_pull()
    world.repo.create_labels("bug")
    token = world.context().github.token()
    world.github.faults.fail("POST", "/labels$", 422, message=f"{token} is not welcome")
    pull.comment("@pytorchbot label bug")
    assert token not in pull.expect_reply("is not welcome")
    logged = capsys.readouterr().err
    assert "is not welcome" in logged
    assert token not in logged


@pytest.mark.parametrize("status", [200, 301, 307])
def test_a_link_or_a_redirect_does_not_take_the_token_to_another_server(world, status):
    with Simulator() as elsewhere:
        address = f"{elsewhere.url}/repos/acme/widgets/labels"
        headers = {"location": address, "link": f'<{address}>; rel="next"'}
        world.github.faults.fail("GET", "/labels$", status, headers=headers)
        with suppress(GitHubError):
            list(Api(world.services.github, "acme/widgets").pages("labels"))
        assert elsewhere.requests == []


@pytest.mark.parametrize(
    "secret",
    ["ghs_" + "a1" * 18, "github_pat_" + "A_1" * 20, "eyJhbGciOiJS.eyJpc3MiOjF9.c2lnbmF0dXJl", "of no shape"],
)
def test_credentials_are_hidden_in_text(secret):
    conceal("of no shape")
    assert redact(json.dumps({"error": f"refused {secret}"})) == '{"error": "refused REDACTED"}'
    assert redact("postgresql://bot:hunter2@db/name") == "postgresql://REDACTED@db/name"
