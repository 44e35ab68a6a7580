"""An operator retries failed work from its page."""

import re

import pytest
from fastapi.testclient import TestClient

from tests.dashboard.story import BEARER, TOKEN


@pytest.fixture
def failed(world):
    """The id of work that gave up, whose cause is mended."""
    world.restart(dashboard_token=TOKEN)
    pull = world.open_pull()
    world.github.faults.fail("POST", "/check-runs$", 422, times=3)
    pull.push({"ops.py": "ADD = 3\n"})
    world.wait(60)
    pull.replies()
    (work_id,) = listed(world)
    return work_id


def listed(world):
    return [row["id"] for row in world.web.get("/api/operations", headers=BEARER).json()["failed"]]


def signed_in(world):
    browser = TestClient(world.web.app)
    page = browser.post("/login", data={"token": TOKEN, "to": "/operations"}).text
    return browser, re.search(r'name="key" value="(.+?)"', page)[1]


def test_home_leads_an_operator_to_failed_work_and_its_button_retries_it_once(world, failed):
    browser, key = signed_in(world)
    assert [need["title"] for need in browser.get("/api").json()["needs"]] == ["1 piece of work gave up"]
    assert world.web.get("/api").json()["needs"] == []

    form = {"id": failed, "key": key}
    assert "Queued 1 piece of work again" in browser.post("/operations/retry", data=form).text
    assert "Nothing was queued" in browser.post("/operations/retry", data=form).text
    world.wait(60)
    assert listed(world) == browser.get("/api").json()["needs"] == []
    assert world.requests("POST")[-1].status == 201


def test_only_a_form_from_the_operators_own_page_or_the_token_retries(world, failed):
    def answer(client, headers=None, **form):
        sent = client.post(
            "/operations/retry", data={"id": "all", **form}, headers=headers, follow_redirects=False
        )
        return sent.status_code

    (browser, key), (_, others_key) = signed_in(world), signed_in(world)
    assert answer(world.web, key=key) == 401
    assert answer(browser) == answer(browser, key=others_key) == answer(browser, key="é.") == 403
    for site in ("cross-site", "same-site"):
        assert answer(browser, {"Sec-Fetch-Site": site}, key=key) == 403
        assert browser.post("/logout", headers={"Sec-Fetch-Site": site}).status_code == 403
    assert browser.get(f"/operations/retry?id=all&key={key}").status_code == 405
    assert answer(browser, key=key, id="") == 400
    browser.post("/logout")
    assert answer(browser, key=key) == 401
    assert listed(world) == [failed]

    assert answer(world.web, BEARER) == 303
    assert listed(world) == []
    world.settle()
