import re
from dataclasses import replace
from datetime import timedelta
from html import unescape

import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr

from bot.web.dashboard.access import SESSION_COOKIE
from bot.web.server import create_web_app
from tests.dashboard.story import BEARER, PRIVATE, TOKEN
from tests.world import REPO

OPERATORS_PAGES = ("/operations", "/shadow", "/shadow/1")


def visitor(story, *, token=TOKEN, days_later=0, url="https://lamplighter.example"):
    """A browser with no cookies, at a server on the story's database."""
    services = story.world.services
    changes = {"dashboard_token": None if token is None else SecretStr(token), "public_url": url}
    now = services.clock() + timedelta(days=days_later)
    changed = replace(services, settings=services.settings.model_copy(update=changes), clock=lambda: now)
    return TestClient(create_web_app(changed), base_url="https://lamplighter.example", follow_redirects=False)


def both_forms(paths):
    return [prefix + path for path in paths for prefix in ("", "/api")]


def test_a_public_repository_needs_no_token(story):
    for path in both_forms(story.repository_pages):
        assert story.world.web.get(path).status_code == 200


def test_a_private_repository_is_refused_just_as_an_unknown_one_is(story):
    web = story.world.web
    for path in both_forms([*story.repository_pages, f"/pr/{REPO}/1"]):
        private, unknown = (web.get(path.replace(REPO, name)) for name in (PRIVATE, "acme/unknown"))
        assert private.status_code == unknown.status_code == 404
        assert private.text.replace("skunkworks", "unknown") == unknown.text
    assert "The secret plan" in web.get(f"/pr/{PRIVATE.upper()}/1", headers=BEARER).text


def test_a_private_repository_is_not_on_the_index(story):
    for path in ("/", "/api"):
        assert "skunkworks" not in story.world.web.get(path).text
        assert "skunkworks" in story.world.web.get(path, headers=BEARER).text


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer t\u00f6ken".encode()},
        {"Cookie": f"{SESSION_COOKIE}={TOKEN}"},
        {"Cookie": f"{SESSION_COOKIE}=99999999999.{'0' * 64}"},
    ],
)
def test_operations_are_refused_without_the_token(story, headers):
    for path in both_forms(OPERATORS_PAGES):
        answer = story.world.web.get(path, headers=headers)
        assert answer.status_code == 401
        assert "acme" not in answer.text


@pytest.mark.parametrize("token", [None, " "])
def test_with_no_token_set_nothing_opens(story, token):
    web = visitor(story, token=token)
    assert web.post("/login", data={"token": ""}).status_code == 401
    answer = web.get("/operations", headers={"Authorization": "Bearer "})
    assert answer.status_code == 401
    assert "closed until this server is given" in answer.text


def test_a_session_ends_by_signing_out_by_age_or_with_a_new_token(story):
    web = visitor(story)
    cookie = web.post("/login", data={"token": TOKEN}, headers={"Origin": "https://lamplighter.example"})
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.headers["set-cookie"].split("; "))
    assert TOKEN not in cookie.headers["set-cookie"]
    session = {"Cookie": f"{SESSION_COOKIE}={web.cookies[SESSION_COOKIE]}"}
    assert web.get("/operations").status_code == 200
    assert web.get("/operations").headers["cache-control"] == "no-store"
    assert visitor(story, days_later=15).get("/operations", headers=session).status_code == 401
    assert visitor(story, token="another").get("/operations", headers=session).status_code == 401
    other_browser, replica = visitor(story), visitor(story)
    other_browser.post("/login", data={"token": TOKEN})
    assert replica.get("/operations", headers=session).status_code == 200
    web.post("/logout")
    assert web.get("/operations").status_code == 401
    for server in (web, replica, visitor(story)):
        assert server.get("/operations", headers=session).status_code == 401
    assert other_browser.get("/operations").status_code == 200


def test_signing_in_again_ends_the_cookie_that_it_replaces(story):
    web = visitor(story)
    web.post("/login", data={"token": TOKEN})
    first = {"Cookie": f"{SESSION_COOKIE}={web.cookies[SESSION_COOKIE]}"}
    web.post("/login", data={"token": TOKEN})
    assert web.get("/operations").status_code == 200
    assert visitor(story).get("/operations", headers=first).status_code == 401


def test_signing_in_leads_only_to_this_site(story):
    web = visitor(story)
    wanted = {"/operations?page=2": "/operations?page=2"}
    wanted |= dict.fromkeys(
        ["//other.example", "/\\other.example", "https://other.example", "/\t/x.example", "/\n/x"], "/"
    )
    for to, location in wanted.items():
        assert web.post("/login", data={"token": TOKEN, "to": to}).headers["location"] == location
    assert web.post("/login", data={"token": "x" * 10_000}).status_code == 413


def test_signing_in_leads_back_to_the_page_that_was_open(story):
    odd = [f"/test/{REPO}?test=tests/test_ops.py::test_add[a,b]", f"/pr/{REPO}?author=@ada&q=*"]
    for path in (*story.repository_pages, *odd, f"/release/{REPO}/release/%C3%A9t%C3%A9%231"):
        web = visitor(story)
        form = web.get(unescape(re.search(r'href="(/login\?[^"]*)"', web.get(path).text)[1])).text
        to = unescape(re.search(r'name="to" value="([^"]*)"', form)[1])
        assert web.post("/login", data={"token": TOKEN, "to": to}).headers["location"] == path


def test_links_keep_the_path_of_the_public_address(story):
    page = visitor(story, url="https://tools.example/bot").get(f"/pr/{REPO}").text
    assert f'href="/bot/pr/{REPO}/{story.pull.number}"' in page
    assert 'href="/bot/static/dashboard.css"' in page


def test_a_repository_closes_when_it_turns_private_or_the_bot_loses_it(world):
    world.open_pull()
    assert world.web.get(f"/pr/{REPO}/1").status_code == 200
    for private, status in ((True, 404), (False, 200)):
        world.repo.private = private
        world.sweep()
        assert world.web.get(f"/pr/{REPO}/1").status_code == status
    world.github.uninstall(world.repo)
    world.github.expire_tokens()
    world.settle()
    world.take_failures()
    assert world.web.get(f"/pr/{REPO}/1").status_code == 404


@pytest.mark.parametrize(
    "guess",
    [
        lambda web, word: web.get("/api/operations", headers={"Authorization": f"Bearer {word}"}),
        lambda web, word: web.post("/login", data={"token": word}),
    ],
    ids=["bearer", "form"],
)
def test_an_address_that_keeps_guessing_must_wait_and_learns_nothing(world, guess):
    world.restart(dashboard_token=TOKEN)
    guesser, neighbour, other = (
        TestClient(world.web.app, client=(address, 1))
        for address in ("2001:db8::1", "2001:db8::2", "192.0.2.1")
    )
    assert {guess(guesser, "outdated").status_code for _ in range(12)} == {401}
    assert [guess(guesser, number).status_code for number in range(10)] == [401] * 9 + [429]

    refused = neighbour.get("/operations", headers=BEARER)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "600")
    assert "Try again in 10 minutes" in refused.text
    assert guesser.get("/login", headers=BEARER).text == guesser.get("/login").text
    assert guesser.get("/").status_code == 200
    assert other.get("/operations", headers=BEARER).status_code == 200
    world.github.advance(600)
    assert guesser.get("/operations", headers=BEARER).status_code == 200


def test_a_renamed_repositorys_old_address_works_for_those_who_may_see_it(world):
    world.open_pull(title="Before the rename")
    world.github.rename(world.repo, "acme/gadgets")
    world.sweep()
    assert "Before the rename" in world.web.get(f"/pr/{REPO}/1").text
    world.repo.private = True
    world.sweep()
    assert world.web.get(f"/pr/{REPO}/1").status_code == 404


def test_wrong_tokens_close_neither_public_pages_nor_a_sign_in(story):
    app = visitor(story).app
    operator, guesser = TestClient(app), TestClient(app)
    operator.post("/login", data={"token": TOKEN})
    stale = {"Cookie": f"{SESSION_COOKIE}=ended"}
    assert [guesser.post("/login", data={"token": n}).status_code for n in range(11)][-1] == 429

    for path in both_forms([f"/pr/{REPO}", f"/trunk/{REPO}"]):
        for headers in ({}, stale, BEARER):
            assert guesser.get(path, headers=headers).status_code == 200
    for path in (f"/pr/{REPO}", f"/pr/{PRIVATE}", "/operations"):
        assert operator.get(path).status_code == 200
    # The right token tells a guesser no more than a wrong one.
    assert "skunkworks" not in guesser.get("/", headers=BEARER).text
    for name in (PRIVATE, "acme/unknown"):
        assert guesser.get(f"/pr/{name}", headers=BEARER).status_code == 429


def test_a_public_repository_that_takes_a_private_ones_name_shows_none_of_its_history(world):
    world.restart(dashboard_token=TOKEN)
    for number in (1, 2):
        world.repo.private = True
        world.open_pull(title=f"Secret plan {number}", by="maintainer").finish_ci(
            "failure", log="FAILED test_secret\n"
        )
        with world.paused():
            world.open_pull(title="Secret, and heard of late", files={"late.py": "1"}, by="maintainer")
            world.repo = world.github.create_repository(REPO)
        world.sweep()
        world.wait(60)
        world.take_failures()  # Of work that was under way for the pull request that is gone.
        for path in (
            "/",
            f"/pr/{REPO}",
            f"/pr/{REPO}?state=closed",
            f"/pr/{REPO}/1",
            f"/pr/{REPO}~{number}/1",
        ):
            assert "secret" not in world.web.get(path).text.lower()
        assert world.web.get(f"/pr/{REPO}").status_code == 200
    for number in (1, 2):
        kept = world.web.get(f"/pr/{REPO}~{number}/1", headers=BEARER).text
        assert f"Secret plan {number}" in kept
        assert "test_secret" in kept
