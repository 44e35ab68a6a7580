"""Fetching artifacts once, and within bounds."""

import random

import pytest

from tests.ci_logs import ADD, log_of
from tests.world import REPO

PASSING = {"junit.xml": '<testsuite><testcase name="test_add"/></testsuite>'}

on_one_engine = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def artifacts(world, pull):
    world.settle()
    return {one["name"]: one for one in world.web.get(f"/api/pr/{REPO}/{pull.number}").json()["artifacts"]}


def downloads(world):
    return [request for request in world.requests("GET") if request.path.endswith("/zip")]


def test_an_artifact_is_fetched_once_even_if_its_webhook_is_lost_or_its_run_is_rerun(world):
    pull = world.open_pull()
    with world.webhooks_lost():
        run = pull.start_run(jobs=["test"])
        run.upload("test-reports", PASSING)
        run.upload("wheel", {"widgets.whl": "..."})
        run.finish("success")
    world.sweep()
    world.sweep()
    run.rerun().upload("test-reports-again", PASSING)
    run.finish("success")
    world.settle()
    world.sweep()
    found = {name: (one["before_rerun"], bool(one["tests"])) for name, one in artifacts(world, pull).items()}
    assert found == {
        "test-reports": (True, True),
        "wheel": (True, False),
        "test-reports-again": (False, True),
    }
    assert len(downloads(world)) == 2

    pull.push({"ops.py": "ADD = 3\n"})
    assert artifacts(world, pull) == {}


@on_one_engine
def test_the_failed_jobs_report_is_opened_first_and_the_others_say_why_not(world):
    world.configure("artifacts: {open_if_failed: 1}")
    pull = world.open_pull()
    run = pull.start_run(jobs=["test (linux)", "test (windows)"])
    run.upload("test-reports-linux", PASSING)
    run.upload("test-reports-windows", PASSING)
    run.upload("test-videos", random.Random(1).randbytes(9 * 2**20))
    run.upload("test-reports-old", PASSING).expired = True
    run.job("test (windows)").finish("failure", log=log_of(ADD))
    run.finish("success")
    assert {name: one["unopened"] for name, one in artifacts(world, pull).items()} == {
        "test-reports-linux": "the limit for this run is 1",
        "test-reports-windows": None,
        "test-videos": "it is larger than 8 MiB",
        "test-reports-old": "it has expired",
    }
    assert len(downloads(world)) == 1


@on_one_engine
def test_a_commit_with_many_runs_lists_only_the_failed_ones_and_links_to_the_rest(world):
    world.configure("artifacts: {passing_up_to: 1}")
    pull = world.open_pull()
    passing, failing = pull.start_run("docs", ["build"]), pull.start_run("pull", ["test"])
    passing.upload("site", PASSING)
    failing.upload("logs", PASSING)
    passing.finish("success")
    failing.finish("failure", log=log_of(ADD))
    assert list(artifacts(world, pull)) == ["logs"]
    assert f'href="{passing.html_url}"' in world.web.get(f"/pr/{REPO}/{pull.number}").text


@on_one_engine
def test_turned_off_it_asks_for_nothing(world):
    world.configure("artifacts: {enabled: false}")
    world.open_pull().finish_ci("success")
    world.sweep()
    assert [request for request in world.requests() if "artifacts" in request.path] == []
