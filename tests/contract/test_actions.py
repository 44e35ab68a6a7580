"""Workflow runs, jobs, logs, artifacts and checks."""

import io
import zipfile

import httpx
import pytest
from github import GithubException

WORKFLOW = """
name: Backends
run-name: Backends at ${{ inputs.sha }}
on:
  workflow_dispatch:
    inputs:
      sha: {required: true}
      suite: {type: choice, options: [smoke, models], default: smoke}
"""


def fetch(url):
    return httpx.get(url, timeout=120, trust_env=False)


def test_a_forks_run_names_no_pull_request(repo, remote):
    own, forked = repo.open_pull(by="maintainer").start_run(), repo.open_pull().start_run()
    assert [pull.number for pull in remote.get_workflow_run(own.id).pull_requests] == [1]
    assert remote.get_workflow_run(forked.id).pull_requests == []
    assert remote.get_workflow_run(forked.id).head_repository.full_name == "contributor/widgets"


def test_a_run_awaits_approval_as_completed_and_approval_holds_for_one_commit(repo, remote, http):
    pull = repo.open_pull(by="stranger")
    run = pull.start_run(awaiting_approval=True)
    waiting = remote.get_workflow_run(run.id)
    assert (waiting.status, waiting.conclusion, waiting.jobs().totalCount) == (
        "completed",
        "action_required",
        0,
    )
    assert [http.post(f"/actions/runs/{run.id}/approve").status_code for _ in range(2)] == [201, 403]
    assert [job.name for job in waiting.jobs()] == ["build", "test"]
    pull.push({"a.py": "a\n"})
    assert pull.runs == []


def test_a_partial_rerun_copies_the_other_jobs_with_new_ids_and_old_times(github, repo, remote, http):
    run = repo.start_run()
    run.job("test").finish("failure", failed_step="Run pytest")
    run.finish()
    github.advance(100)
    assert remote.get_workflow_run(run.id).rerun_failed_jobs()

    first, second = (http.get(f"/actions/runs/{run.id}/attempts/{n}/jobs").json()["jobs"] for n in (1, 2))
    assert [step["name"] for step in first[1]["steps"] if step["conclusion"] == "failure"] == ["Run pytest"]
    assert [(job["name"], job["conclusion"]) for job in second] == [("build", "success"), ("test", None)]
    assert second[0]["id"] != first[0]["id"]
    assert second[0]["completed_at"] == first[0]["completed_at"]
    assert [remote.get_workflow_run(run.id).jobs(which).totalCount for which in ("latest", "all")] == [2, 4]
    assert http.get(f"/actions/runs/{run.id}/attempts/1").json()["conclusion"] == "failure"


def test_only_a_finished_run_is_rerun_and_only_a_running_one_cancelled(repo, http):
    run = repo.start_run()
    job = run.job("test")
    steps = [f"runs/{run.id}/rerun", *[f"runs/{run.id}/cancel"] * 2, *[f"jobs/{job.id}/rerun"] * 2]
    assert [http.post(f"/actions/{step}").status_code for step in steps] == [403, 202, 409, 201, 403]
    assert http.get(f"/actions/jobs/{job.id}").json()["conclusion"] == "cancelled"
    run.finish()
    assert http.post(f"/actions/runs/{run.id}/rerun").status_code == 201
    assert run.attempt == 3


def test_runs_are_filtered_and_listed_newest_first(github, repo, remote):
    old = repo.start_run("trunk").finish("failure")
    github.advance(100)
    since = github.now()
    pull = repo.open_pull(branch="fix")
    new = pull.start_run("pull")

    def ids(source=remote.get_workflow_runs, **filters):
        return [run.id for run in source(**filters)]

    assert ids() == [new.id, old.id]
    assert (
        ids(head_sha=pull.head_sha) == ids(branch="fix") == ids(created=f">={since.isoformat()}") == [new.id]
    )
    assert (
        ids(event="push")
        == ids(status="failure")
        == ids(remote.get_workflow("trunk.yml").get_runs)
        == [old.id]
    )


def test_a_log_is_behind_a_redirect_that_refuses_tokens_and_lasts_a_minute(github, repo, http):
    job = repo.start_run().job("test")
    assert http.get(f"/actions/jobs/{job.id}/logs").status_code == 404
    job.finish("failure", log="FAILED test_add\n")
    location = http.get(f"/actions/jobs/{job.id}/logs").headers["location"]
    assert http.get(location).status_code == 400
    assert fetch(location).text == "FAILED test_add\n"
    github.advance(60)
    assert fetch(location).status_code == 403
    job.expired = True
    assert http.get(f"/actions/jobs/{job.id}/logs").status_code == 410


def test_an_artifact_is_a_zip_until_it_expires(repo, remote, http):
    run = repo.start_run()
    stored = run.upload("results", {"results.json": "{}"})
    (artifact,) = remote.get_workflow_run(run.id).get_artifacts()
    archive = fetch(http.get(artifact.archive_download_url).headers["location"]).content
    assert zipfile.ZipFile(io.BytesIO(archive)).read("results.json") == b"{}"
    assert [found.id for found in remote.get_artifacts(name="results")] == [artifact.id]
    stored.expired = True
    assert remote.get_artifact(artifact.id).expired
    assert http.get(artifact.archive_download_url).status_code == 410


@pytest.mark.parametrize(
    ("request_body", "status"),
    [
        ({"inputs": {"sha": "abc"}}, 204),
        ({"inputs": {"sha": "abc"}, "return_run_details": True}, 200),
        ({"inputs": {}}, 422),
        ({"inputs": {"sha": "abc", "colour": "red"}}, 422),
        ({"inputs": {"sha": "abc", "suite": "all"}}, 422),
    ],
)
def test_a_dispatch_is_checked_against_the_workflow_file(repo, remote, http, request_body, status):
    repo.commit({".github/workflows/backends.yml": WORKFLOW})
    assert [workflow.name for workflow in remote.get_workflows()] == ["Backends"]
    reply = http.post("/actions/workflows/backends.yml/dispatches", json={"ref": "main"} | request_body)
    assert reply.status_code == status
    assert [run.title for run in repo.dispatched] == ([] if status == 422 else ["Backends at abc"])


def test_a_dispatch_takes_a_branch_or_tag_but_not_a_commit(repo, http):
    repo.workflows.add("lint", inputs=[])
    repo.tag("v1")
    replies = [
        http.post("/actions/workflows/lint.yml/dispatches", json={"ref": r}) for r in ("v1", repo.sha())
    ]
    assert [reply.status_code for reply in replies] == [204, 422]


def test_a_repository_dispatch_is_kept(repo, remote):
    remote.create_repository_dispatch("apply-lint", {"pull": 1})
    assert repo.repository_dispatches == [{"event_type": "apply-lint", "client_payload": {"pull": 1}}]


def test_jobs_are_check_runs_beside_those_of_apps(repo, remote):
    repo.start_run(jobs=["test"]).finish("failure")
    repo.checks.report(repo.sha(), "CLA", "success", app="cla")
    check = remote.create_check_run("Ready", repo.sha(), status="in_progress")
    check.edit(conclusion="success", output={"title": "Ready", "summary": "Nothing blocks."})
    commit = remote.get_commit(repo.sha())
    assert [(run.app.slug, run.name, run.conclusion) for run in commit.get_check_runs()] == [
        ("lamplighter", "Ready", "success"),
        ("cla", "CLA", "success"),
        ("github-actions", "test", "failure"),
    ]
    assert commit.get_check_runs(check_name="CLA").totalCount == 1
    assert remote.get_check_run(check.id).output.summary == "Nothing blocks."
    assert sorted(suite.conclusion for suite in commit.get_check_suites()) == [
        "failure",
        "success",
        "success",
    ]


def test_check_runs_are_for_apps_and_their_output_is_capped(repo, remote, client):
    with pytest.raises(GithubException, match="GitHub App"):
        client("maintainer").get_repo("acme/widgets").create_check_run("Ready", repo.sha())
    with pytest.raises(GithubException, match="too long"):
        remote.create_check_run("Ready", repo.sha(), output={"title": "Ready", "summary": "e" * 65_536})


def test_the_combined_status_takes_the_latest_of_each_context(repo, remote, http):
    commit = remote.get_commit(repo.sha())
    assert commit.get_combined_status().state == "pending"
    commit.create_status("failure", context="cla")
    commit.create_status("success", context="cla")
    assert commit.get_combined_status().state == "success"
    assert [status["state"] for status in http.get("/commits/main/statuses").json()] == ["success", "failure"]
