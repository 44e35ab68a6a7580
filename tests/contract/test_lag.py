"""The less kind mode, and bodies that GitHub refuses."""

import pytest

from bot.sim.rest.bodies import PERMITTED_KEYS
from tests.contract import schemas


@pytest.fixture(autouse=True)
def _time_stands_still(github):
    start = github.now()
    github.clock = lambda: start


def test_a_comment_is_listed_late_and_so_is_its_edit(github, repo, http):
    issue = repo.open_issue("A lamp is out")
    github.lag(reads=3)

    def listed():
        return [comment["body"] for comment in http.get(f"issues/{issue.number}/comments").json()]

    made = http.post(f"issues/{issue.number}/comments", json={"body": "one"}).json()
    assert listed() == []
    assert http.get(f"issues/comments/{made['id']}").json()["body"] == "one"
    github.advance(2)
    http.patch(f"issues/comments/{made['id']}", json={"body": "two"})
    github.advance(1)
    assert listed() == ["one"]
    github.advance(2)
    assert listed() == ["two"]


def test_a_webhook_comes_before_reads_agree_with_it(github, repo, http):
    pull = repo.open_pull()
    first = pull.head_sha
    github.lag(reads=3)
    second = pull.push({"ops.py": "ADD = 3\n"})
    repo.tag("v1")

    assert github.webhooks.events[-2].payload["pull_request"]["head"]["sha"] == second
    assert http.get(f"pulls/{pull.number}").json()["head"]["sha"] == first
    assert http.get("git/ref/tags/v1").status_code == 404
    assert http.post("git/refs", json={"ref": "refs/tags/v1", "sha": first}).status_code == 422
    github.advance(3)
    assert http.get(f"pulls/{pull.number}").json()["head"]["sha"] == second
    assert http.get("git/ref/tags/v1").status_code == 200


def test_a_rerun_still_reads_as_finished_but_cannot_be_started_twice(github, repo, http):
    run = repo.start_run().finish("failure")
    github.lag(reads=3)
    assert http.post(f"actions/runs/{run.id}/rerun").status_code == 201

    assert http.get(f"actions/runs/{run.id}").json()["status"] == "completed"
    assert [job["run_attempt"] for job in http.get(f"actions/runs/{run.id}/jobs").json()["jobs"]] == [1, 1]
    assert http.post(f"actions/runs/{run.id}/rerun").status_code == 403


def test_a_cancel_takes_time_and_the_run_may_end_first(github, repo, http):
    slow, quick = repo.start_run("slow"), repo.start_run("quick")
    github.lag(cancels=20)
    for run in (slow, quick):
        assert http.post(f"actions/runs/{run.id}/cancel").status_code == 202

    github.advance(19)
    quick.finish("success")
    assert slow.status == "queued"
    github.advance(1)
    assert (slow.conclusion, quick.conclusion) == ("cancelled", "success")


def test_the_permitted_keys_are_those_of_the_description():
    assert {endpoint: schemas.body_keys(*endpoint) for endpoint in PERMITTED_KEYS} == PERMITTED_KEYS


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("issues", {"title": "A", "lables": []}, '"lables" is not a permitted key'),
        ("issues", {"title": "A", "labels": "bug"}, "is not a list"),
        ("check-runs", {"name": "A", "head_sha": "main", "status": "running"}, "is not a member of"),
        ("check-runs", {"name": "A", "head_sha": "main", "output": {"title": "A"}}, "summary"),
        (
            "dispatches",
            {"event_type": "a", "client_payload": dict.fromkeys("abcdefghijk")},
            "No more than 10",
        ),
    ],
)
def test_a_bad_body_is_refused_and_changes_nothing(repo, http, path, body, reason):
    reply = http.post(path, json=body)
    assert (reply.status_code, reason in reply.json()["message"]) == (422, True)
    assert not (repo.issues or repo.checks.runs or repo.repository_dispatches)


def test_a_run_of_over_a_month_ago_cannot_be_rerun(github, repo, client):
    run = repo.start_run().finish("failure")
    github.advance(31 * 24 * 3600)
    assert not client("maintainer").get_repo(repo.full_name).get_workflow_run(run.id).rerun()
    assert run.attempt == 1
