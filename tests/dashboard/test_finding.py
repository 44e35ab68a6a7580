"""Searching pull requests, and what the home page says needs someone."""

import json
from contextlib import closing

import pytest
from alembic import command
from sqlalchemy import text

from bot.store import migrate
from bot.store.catalog import Catalog, Search
from bot.store.database import Database
from tests.dashboard.story import BEARER, BREAKAGE, PRIVATE, TOKEN
from tests.postgres import ENGINES
from tests.releasing import BRANCH
from tests.world import REPO


def test_pull_requests_are_found_by_title_author_and_state(world):
    def found(**query):
        page = world.web.get(f"/api/pr/{REPO}", params=query).raise_for_status().json()
        return {pull["number"] for pull in page["pulls"]}

    speed = world.open_pull(title="Make Straße 50% faster").number
    draft = world.open_pull(title="Faster add_relu", by="maintainer", draft=True).number
    closed = world.open_pull(title="Faster addXrelu")
    closed.close()
    world.wait(10)

    assert found(q="FASTER") == found(q=" ", author="") == {speed, draft}
    assert found(q="faster  STRASSE") == found(q="%") == found(q=f"#{speed}") == {speed}
    assert found(author="@Maintainer ") == found(state="draft") == {draft}
    assert found(state="waiting_for_review", author="contributor") == {speed}
    assert found(q="faster", state="closed") == {closed.number}
    assert found(q="add_relu", state="closed") == found(q="straße", author="maintainer") == set()
    assert (
        found(q="\0", author="\0")
        == found(q="9" * 30)
        == found(author="main")
        == found(state="ready")
        == set()
    )
    assert "See the 1 closed one" in world.web.get(f"/pr/{REPO}?q=addxrelu").text

    closed.reopen()
    closed.edit(title="Slower")
    assert found(q="slower") == {closed.number}


@pytest.mark.parametrize("engine", ENGINES)
def test_pull_requests_that_were_stored_before_there_was_a_search_are_found(databases, engine):
    row = text("INSERT INTO pulls VALUES (:repo, :number, 'abc', true, '2026-01-01 00:00:00', :pull)")
    with databases.fresh(engine, migrated=False) as url, closing(Database(url)) as db:
        with db.write() as connection:
            config = migrate._config()
            config.attributes["connection"] = connection
            command.upgrade(config, "0017")
            for number in range(501):
                pull = {
                    "title": f"ÜBER\0 n{number}",
                    "author": "Ann",
                    "base_ref": "main",
                    "draft": number == 7,
                }
                connection.execute(row, {"repo": REPO, "number": number, "pull": json.dumps(pull)})
        migrate.migrate(db)

        assert Catalog(db).count_pulls(REPO, True, Search("über", "ann")) == 501
        drafts = [head for head in Catalog(db).open_heads(REPO, Search("n7")) if head.draft]
        assert drafts == [(7, "abc", "main", True)]


def test_home_lists_what_needs_someone(story):
    needs = {need["kind"]: need for need in story.api("/")["needs"]}
    assert list(needs) == ["incident", "viable_lag", "release_held"]
    assert needs["incident"]["title"] == BREAKAGE
    lag = needs["viable_lag"]
    assert (lag["title"], lag["detail"]) == ("viable/strict is 2 commits behind", "ci: failure on 2 commits.")
    assert needs["release_held"]["title"] == f"{BRANCH} cannot ship yet"
    for need in needs.values():
        assert story.world.web.get(need["path"]).status_code == 200


@pytest.mark.parametrize("private", [False, True])
def test_home_lists_a_sev_while_it_is_open_to_those_who_may_see_it(world, private):
    def titles(**request):
        return [need["title"] for need in world.web.get("/api", **request).json()["needs"]]

    world.restart(dashboard_token=TOKEN)
    repo = world.github.create_repository(PRIVATE, private=True) if private else world.repo
    sev = world.thread(repo.open_issue("Runners are down", "", labels=["ci: sev"], by="maintainer"))
    assert titles(headers=BEARER) == ["Runners are down"]
    assert titles() == ([] if private else ["Runners are down"])
    sev.close()
    assert titles(headers=BEARER) == []


def test_commands_are_found_by_their_author_as_github_writes_a_login(story):
    for author in ("stranger", "@Stranger%20"):
        assert [one["author"] for one in story.api(f"/operations?author={author}")["commands"]] == [
            "stranger"
        ]
