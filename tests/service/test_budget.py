"""GitHub's limits, as the simulator enforces them."""

from contextlib import closing

import pytest

from bot.app import App
from bot.github.api import Api
from bot.model.errors import TryLater
from bot.model.work import Priority
from bot.settings import Settings
from tests.processes import settings_for


@pytest.fixture
def replicas(github, repo, database_url, tmp_path):
    start = github.now()
    github.clock = lambda: start
    github.limits.writes_per_minute, github.limits.writes_per_hour = 10, 20
    limits = {"content_per_minute": 10, "content_per_hour": 20}
    settings = Settings(_env_file=None, **settings_for(github, tmp_path, database_url=database_url, **limits))
    with closing(App(settings, github.now)) as first, closing(App(settings, github.now)) as second:
        yield first.services.github, second.services.github


def until_postponed(replicas, priority, request):
    """How many requests the replicas made in turn, and how long they were then told to wait."""
    for made in range(100):
        try:
            request(Api(replicas[made % 2], "acme/widgets", priority), made)
        except TryLater as postponed:
            return made, postponed.after
    raise AssertionError("the budget never ran out")


def write(api, index):
    api.write("POST", "issues", {"title": f"Issue {index}"})


def read(api, index):
    api.get("labels", page=f"{api.priority}{index + 1}")


def refused(github):
    return [request for request in github.requests if request.status in (403, 429)]


def test_writes_stay_inside_both_limits_and_the_last_are_kept_for_commands(github, replicas):
    assert until_postponed(replicas, Priority.REFRESH, write) == (8, 62)
    assert until_postponed(replicas, Priority.COMMAND, write) == (2, 62)
    github.advance(62)
    assert until_postponed(replicas, Priority.REFRESH, write) == (6, 3540)
    assert until_postponed(replicas, Priority.COMMAND, write) == (4, 3540)
    (standing,) = replicas[0].budget.standings()
    assert (standing.writes_last_minute, standing.writes_last_hour, standing.remaining) == (10, 20, 4980)
    github.advance(3540)
    assert until_postponed(replicas, Priority.COMMAND, write)[0] == 10
    assert refused(github) == []


def test_sweeps_and_then_refreshes_leave_the_last_requests_to_commands(github, replicas):
    github.limits.per_hour = 20
    assert [until_postponed(replicas, priority, read) for priority in Priority] == [
        (15, 3601),
        (3, 3601),
        (2, 3601),
    ]
    github.advance(3601)
    read(Api(replicas[0], "acme/widgets", Priority.SWEEP), 0)
    assert refused(github) == []


@pytest.mark.parametrize(("limit", "status"), [("throttle", 403), ("exhaust", 429)])
def test_when_github_says_to_wait_every_replica_does(github, replicas, limit, status):
    github.limits.status = status
    getattr(github.limits, limit)(300)
    for connection in (*replicas, *replicas):
        made, wait = until_postponed([connection] * 2, Priority.COMMAND, read)
        assert (made, 300 <= wait <= 301) == (0, True)
    assert len(refused(github)) == 1
    github.advance(301)
    read(Api(replicas[1], "acme/widgets"), 0)


def test_a_repeated_read_is_conditional_and_free(github, replicas):
    api = Api(replicas[0], "acme/widgets")
    assert api.get("labels") == api.get("labels")
    assert github.requests[-1].status == 304
    assert replicas[0].budget.standings()[0].remaining == 4999
