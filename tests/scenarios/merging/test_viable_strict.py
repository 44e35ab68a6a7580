import pytest

from bot.store.viable import ViableRecord

BRANCH = "viable/strict"
ASK = "@pytorchbot viable-strict"


@pytest.fixture
def repo(world):
    world.repo.branch(BRANCH)
    world.configure("viable_strict: {requires: [pull, lint]}")
    return world.repo


def land(repo, title, **conclusions):
    sha = repo.commit({f"{title}.py": "1"}, message=title)
    for workflow, conclusion in conclusions.items():
        run = repo.start_run(workflow, [] if conclusion == "skipped" else ["job"], sha=sha)
        if conclusion:
            run.finish(conclusion)
    return sha


def test_it_moves_to_the_newest_green_commit_and_says_what_holds_it(world, repo):
    land(repo, "older", pull="success", Lint="success")
    green = land(repo, "green", pull="success", Lint="success", nightly="failure")
    land(repo, "red", pull="failure", Lint="skipped")
    land(repo, "busy", pull=None)
    issue = world.open_issue()
    assert repo.sha(BRANCH) == green
    issue.comment(ASK, by="contributor")
    issue.expect_reply("2 commits behind", ": running", "`lint`: not run", ": failure", ": skipped")
    standing = ViableRecord(world.services.db, "acme/widgets").get()
    assert (standing.sha, standing.behind, [one.title for one in standing.held]) == (
        green,
        2,
        ["busy", "red"],
    )


def test_a_rerun_or_a_lost_webhook_still_moves_it(world, repo):
    sha = land(repo, "flaky", pull="failure", Lint="success")
    with world.webhooks_lost():
        run = next(run for run in repo.runs if run.conclusion == "failure")
        run.rerun_failed()
        run.finish("success")
    assert repo.sha(BRANCH) != sha
    world.sweep()
    assert repo.sha(BRANCH) == sha


def test_it_never_moves_back(world, repo):
    land(repo, "green", pull="success", Lint="success")
    ahead = repo.commit({"ahead.py": "1"})
    repo.move(f"refs/heads/{BRANCH}", ahead, "maintainer")
    world.sweep()
    assert repo.sha(BRANCH) == ahead


def test_a_branch_that_has_left_trunk_is_left_alone(world, repo):
    astray = repo.commit({"hotfix.py": "1"}, branch=BRANCH)
    land(repo, "green", pull="success", Lint="success")
    issue = world.open_issue()
    issue.comment(ASK, by="maintainer")
    issue.expect_reply("It cannot move", "trunk lacks")
    assert repo.sha(BRANCH) == astray


def test_a_refusal_by_branch_protection_is_reported(world, repo):
    repo.protect(BRANCH, reviews=1)
    land(repo, "green", pull="success", Lint="success")
    issue = world.open_issue()
    issue.comment(ASK, by="maintainer")
    issue.expect_reply("It cannot move", "Protected branch")


def test_neither_a_pull_requests_runs_nor_a_merged_side_branch_count(world, repo):
    before = repo.sha(BRANCH)
    pull = world.open_pull(by="maintainer")
    for workflow in ("pull", "lint"):
        repo.start_run(workflow, ["job"], branch=pull.branch).finish("success")
    tip = pull.merge("merge")
    for workflow in ("pull", "lint"):
        repo.start_run(workflow, ["job"], sha=tip, event="pull_request_target").finish("success")
    world.sweep()
    assert repo.sha(BRANCH) == before


def test_it_is_created_only_once_workflows_are_required(world):
    land(world.repo, "early", pull="success")
    issue = world.open_issue()
    world.sweep()
    issue.comment(ASK, by="maintainer")
    issue.expect_reply("names no workflow")
    assert BRANCH not in world.repo.branches
    world.configure("viable_strict: {requires: [pull]}")
    assert world.repo.log(BRANCH)[0].strip() == "early"
