"""Pages, ETags, limits, injected faults and the request log."""

import pytest
from github import GithubException, RateLimitExceededException

from bot.sim.rest import ROUTES
from tests.contract import schemas


def test_every_endpoint_is_one_of_githubs():
    assert [route.template for route in ROUTES if not schemas.operation(route.method, route.template)] == [
        "/graphql"
    ]


def test_pages_hold_30_or_at_most_100_and_link_to_the_next(github, repo, remote, http):
    repo.create_labels(*(f"label {number}" for number in range(101)))
    github.requests.clear()
    assert len(list(remote.get_labels())) == 101
    assert len(github.requests) == 4
    first = http.get("/labels", params={"per_page": 500})
    assert (len(first.json()), sorted(first.links)) == (100, ["last", "next"])


def test_an_unchanged_reply_is_a_free_304(repo, http):
    first = http.get("/labels")
    again = http.get("/labels", headers={"If-None-Match": first.headers["etag"]})
    assert again.status_code == 304
    assert again.headers["x-ratelimit-remaining"] == first.headers["x-ratelimit-remaining"] == "4999"
    repo.create_labels("bug")
    assert http.get("/labels", headers={"If-None-Match": first.headers["etag"]}).status_code == 200


def test_the_hourly_limit_is_each_callers_own_and_resets(github, repo, client):
    github.limits.per_hour = 1
    maintainer = client("maintainer")
    maintainer.get_repo("acme/widgets")
    with pytest.raises(RateLimitExceededException):
        maintainer.get_repo("acme/widgets")
    assert maintainer.requester.requestJsonAndCheck("GET", "/rate_limit")[1]["rate"]["remaining"] == 0
    client("stranger").get_repo("acme/widgets")
    github.advance(3600)
    assert maintainer.get_repo("acme/widgets").name == "widgets"


def test_the_81st_write_of_a_minute_is_told_when_to_retry(github, repo, http):
    moment = github.now()
    github.clock = lambda: moment
    repo.open_issue("Dusk")
    with_room = [http.post("/issues/1/labels", json={"labels": ["bug"]}).status_code for _ in range(80)]
    refused = http.post("/issues/1/labels", json={"labels": ["bug"]})
    assert (set(with_room), refused.status_code, refused.headers["retry-after"]) == ({200}, 403, "60")
    assert http.get("/labels").status_code == 200
    github.advance(60)
    assert http.post("/issues/1/labels", json={"labels": ["bug"]}).status_code == 200


@pytest.mark.parametrize(("limit", "header"), [("exhaust", "x-ratelimit-reset"), ("throttle", "retry-after")])
def test_a_limit_can_be_forced_for_a_while(github, http, limit, header):
    github.limits.status = 429
    getattr(github.limits, limit)(seconds=90)
    refused = http.get("/labels")
    assert (refused.status_code, header in refused.headers) == (429, True)
    github.advance(90)
    assert http.get("/labels").status_code == 200


@pytest.mark.parametrize(("after", "comments"), [(False, 1), (True, 2)])
def test_a_call_fails_once_before_or_after_it_takes_effect(github, repo, remote, after, comments):
    issue = remote.create_issue("Dusk")
    github.faults.fail("POST", "/comments$", after=after)
    with pytest.raises(GithubException, match="502"):
        issue.create_comment("Lit.")
    issue.create_comment("Lit.")
    assert len(repo.issue(1).comments) == comments
    assert [(r.actor, r.status, r.body) for r in github.requests[-2:]] == [
        ("lamplighter[bot]", status, {"body": "Lit."}) for status in (502, 201)
    ]


@pytest.mark.parametrize(
    ("method", "path", "body", "problem"),
    [
        ("GET", "/lamps", None, "no such endpoint"),
        ("GET", "/issues?colour=red", None, "unknown query parameter colour"),
        ("GET", "/issues?state=ajar", None, "bad query value state=ajar"),
        ("POST", "/issues", None, "the body is missing"),
        ("POST", "/issues", {"title": "Dusk", "colour": "red"}, "unknown field colour"),
        ("POST", "/labels", {"name": 7}, 'not of type "string"'),
    ],
)
def test_a_request_that_github_would_not_understand_is_noticed(github, http, method, path, body, problem):
    http.request(method, path, json=body)
    (noticed,) = schemas.request_problems(github.requests)
    assert problem in noticed


def test_a_reply_that_github_would_not_give_is_noticed(github, http):
    http.get("/branches/main")
    request = github.requests.pop()
    request.reply["commit"]["parents"] = None
    assert "/commit/parents" in schemas.reply_problems([request])[0]


def test_reset_forgets_everything(github, http):
    github.faults.fail("*", "")
    github.reset()
    assert http.get("/labels").status_code == 401
    assert (github.repositories, len(github.requests)) == ({}, 1)
