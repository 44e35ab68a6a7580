"""Workflows that run by themselves."""

import pytest


@pytest.fixture
def ci(github, repo):
    start = github.now()
    github.clock = lambda: start
    repo.ci.define("trunk", ["build", "test"], minutes=10)
    repo.ci.fail("test", when_present="bug.py", log="FAILED test_add\n")
    return repo.ci


def outcomes(run):
    return [job.conclusion for job in run.jobs]


def test_a_job_fails_on_the_commits_that_have_the_file(github, repo, ci):
    repo.commit({"bug.py": ""})
    repo.commit({"bug.py": None})
    repo.commit({"other.py": ""}, branch="topic")
    github.advance(599)
    broken, mended = repo.runs
    assert outcomes(broken) == [None, None]
    github.advance(1)
    assert (outcomes(broken), outcomes(mended)) == (["success", "failure"], ["success", "success"])
    assert b"FAILED test_add" in broken.job("test").log


def test_a_tag_a_dispatch_and_a_rerun_all_run(github, repo, ci, http):
    sha = repo.sha()
    flake = ci.fail("build", log="the network blinked\n", times=1)
    for tag in (f"ciflow/trunk/{sha}", "v1"):
        http.post("git/refs", json={"ref": f"refs/tags/{tag}", "sha": sha})
    github.advance(600)
    http.post("actions/workflows/trunk.yml/dispatches", json={"ref": "main"})
    tagged, dispatched = repo.runs
    assert (tagged.branch, outcomes(tagged), flake.times) == (
        f"ciflow/trunk/{sha}",
        ["failure", "success"],
        0,
    )

    http.post(f"actions/runs/{tagged.id}/rerun-failed-jobs")
    github.advance(600)
    assert outcomes(tagged) == outcomes(dispatched) == ["success", "success"]


@pytest.mark.parametrize(("checkout", "expected"), [("merge", "failure"), ("head", "success")])
def test_a_pull_request_tests_its_merge_as_it_was_at_first(github, repo, ci, checkout, expected):
    ci.define("trunk", ["test"], on={"pull_request": None}, checkout=checkout)
    start = repo.sha()
    repo.commit({"bug.py": ""})
    pull = repo.open_pull(start=start)
    github.advance(600)
    repo.commit({"bug.py": None})
    (run,) = pull.runs
    run.rerun()
    github.advance(600)
    assert [job.conclusion for job in run.all_jobs] == [expected, expected]


def test_the_workflow_file_says_when_it_runs(github, repo):
    repo.commit({".github/workflows/ship.yml": "name: ship\non:\n  push:\n    tags: ['v*', '!v*-rc*']\n"})
    repo.ci.define("ship", ["publish"])
    repo.commit({"ops.py": "ADD = 2\n"})
    repo.open_pull()
    for tag in ("v1-rc1", "v1"):
        repo.tag(tag)
    github.advance(0)
    assert [run.branch for run in repo.runs] == ["v1"]


def test_a_strangers_run_waits_for_approval(github, repo, ci):
    pull = repo.open_pull(by="stranger")
    github.advance(3600)
    assert pull.runs[0].awaiting_approval
    pull.approve_runs()
    github.advance(600)
    assert outcomes(pull.runs[0]) == ["success", "success"]
