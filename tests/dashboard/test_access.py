from dataclasses import replace
from datetime import timedelta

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
    web.post("/logout")
    assert web.get("/operations").status_code == 401


def test_signing_in_leads_only_to_this_site(story):
    web = visitor(story)
    wanted = {"/operations?page=2": "/operations?page=2"}
    wanted |= dict.fromkeys(
        ["//other.example", "/\\other.example", "https://other.example", "/\t/x.example"], "/"
    )
    for to, location in wanted.items():
        assert web.post("/login", data={"token": TOKEN, "to": to}).headers["location"] == location
    assert web.post("/login", data={"token": "x" * 10_000}).status_code == 413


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
