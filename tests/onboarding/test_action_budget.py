"""What the Action spends of `GITHUB_TOKEN`'s 1,000 requests an hour."""

from collections import Counter
from datetime import timedelta

import pytest

from tests.onboarding.workflow import TEMPLATES, status_comment

WORKFLOWS = [f"suite-{number}" for number in range(15)]
JOBS = ["build", "test", "lint"]
LOG = "FAILED test_ops.py::test_add - AssertionError: 3\n"
CONFIGURED = {
    ".github/lamplighter.yml": (
        "merge: {enabled: true}\nviable_strict: {requires: [suite-0]}\n"
        "evidence: {runs_per_day: 9}\nincidents: {mode: notify}\nflakes: {days: 7}\n"
    ),
    ".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/trunk]\n",
    ".github/labeler.yml": "docs:\n- changed-files:\n  - any-glob-to-any-file: docs/**\n",
    ".github/workflows/backend-checks.yml": (TEMPLATES / "backend-checks.yml").read_text(),
}


@pytest.fixture
def busy(action):
    """With 500 open issues, and ten commits of history."""
    repo = action.repo
    with action.github.webhooks.muted():
        repo.commit(CONFIGURED)
        for number in range(500):
            repo.open_issue(f"Request {number}", "")
        for number in range(10):
            repo.commit({"ops.py": f"{number}0\n"})
            for name in WORKFLOWS[:4]:
                repo.start_run(name, JOBS).finish()
    return action


def run_ci(action, runs, failing):
    for run in runs:
        run.job("build").begin()
        action.hear()
    for position, run in enumerate(runs):
        if position in failing:
            run.job("test").finish("failure", log=LOG)
        run.finish()
        action.hear()


def assert_spent_at_most(action, most):
    spent = action.requests()
    print(len(spent), "requests:", Counter(f"{one.method} {one.route}" for one in spent).most_common())
    assert len(spent) <= most


@pytest.mark.parametrize("with_target", [True, False])
def test_a_push_to_a_fork_with_fifteen_workflows_and_a_failure(busy, with_target):
    if with_target:
        busy.allow_pull_request_target()
    pull = busy.repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    busy.hear()
    pull.push({"ops.py": "3\n"})
    busy.github.requests.clear()
    busy.hear()
    run_ci(busy, [pull.start_run(name, JOBS) for name in WORKFLOWS], failing=[2])
    assert "test_ops.py::test_add" in status_comment(pull) and "44 passed" in status_comment(pull)
    assert busy.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion == "failure"
    assert_spent_at_most(busy, 200)


def test_a_push_to_trunk(busy):
    tip = busy.repo.commit({"ops.py": "3\n"})
    busy.hear()
    run_ci(busy, [busy.repo.start_run(name, JOBS) for name in WORKFLOWS], failing=[2])
    assert busy.repo.sha("viable/strict") == tip
    assert_spent_at_most(busy, 200)


def test_a_commit_of_the_merge_queue(busy):
    repo = busy.repo
    pull = repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    repo.add_ruleset("main", merge_queue=True, checks=["Lamplighter CI"])
    repo.checks.report(pull.head_sha, "Lamplighter CI", "success")
    repo.merge_queue.enqueue(pull)
    sha = repo.merge_queue.commit(pull.number)
    (branch,) = [name for name, tip in repo.branches.items() if tip == sha]
    runs = [repo.start_run(name, JOBS, sha=sha, branch=branch, event="merge_group") for name in WORKFLOWS]
    runs[0].created_at -= timedelta(minutes=1)
    busy.miss()
    run_ci(busy, runs, failing=[])
    assert repo.checks.named(sha, "Lamplighter CI").conclusion == "success"
    assert_spent_at_most(busy, 200)


def test_a_failure_shows_before_the_end_though_its_own_event_was_dropped(action):
    pull = action.repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    first, second, _ = (pull.start_run(name, JOBS) for name in WORKFLOWS[:3])
    first.job("test").begin()
    action.hear()
    first.finish("failure", log=LOG)
    action.miss()
    second.finish()
    action.hear()
    assert "test_ops.py::test_add" in status_comment(pull)


def test_a_rerun_takes_the_verdict_back_and_gives_a_new_one(action):
    pull = action.repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    run = pull.start_run("pull", JOBS)
    for conclusion in ("success", "failure", "success"):
        run.finish(conclusion, log=LOG)
        action.hear()
        assert action.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion == conclusion
        run.rerun()
        action.hear()
        assert action.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion is None


def test_a_look_that_failed_is_not_taken_for_done(action):
    pull = action.repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    run = pull.start_run("pull", JOBS)
    run.job("test").begin()
    action.hear()
    run.finish()
    action.github.faults.fail("PATCH", "/issues/comments/", 502, times=99)
    assert action.handle("workflow_run", "--wait", "0").exit_code == 1
    action.github.faults.clear()
    action.sweep()
    assert "CI passed" in status_comment(pull)


def test_a_sweep_brings_a_sev_and_its_end_to_a_pull_request_that_has_not_changed(action):
    pull = action.repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    pull.finish_ci()
    action.hear()
    sev = action.repo.open_issue("Runners are down", "", labels=["ci: sev"], by="maintainer")
    action.sweep()
    assert "Runners are down" in status_comment(pull)
    sev.close()
    action.sweep()
    assert "Runners are down" not in status_comment(pull)


def test_trunks_history_still_excuses(busy):
    busy.repo.commit({"ops.py": "broken\n"})
    busy.repo.start_run("suite-0", ["test"]).finish("failure", log=LOG)
    pull = busy.repo.open_pull(by="contributor", files={"other.py": "2\n"})
    busy.repo.commit({"ops.py": "mended\n"})
    busy.repo.start_run("suite-0", ["test"]).finish()
    busy.miss()
    pull.start_run("suite-0", ["test"]).finish("failure", log=LOG)
    busy.hear()
    assert "a rebase would pick up the fix" in status_comment(pull)


def test_a_sweep_with_nothing_new_is_cheap_and_a_costly_one_leaves_half_for_commands(action):
    for number in range(8):
        action.repo.open_pull(by="contributor", files={f"{number}.py": "2\n"}).finish_ci()
    action.github.limits.workflows_per_hour = 200
    action.sweep()
    assert 0 < sum(bool(pull.comments) for pull in action.repo.pulls) < 8
    assert_spent_at_most(action, 130)
    action.github.limits.workflows_per_hour = 1000
    action.sweep()
    assert all("CI passed" in status_comment(pull) for pull in action.repo.pulls)
    action.github.requests.clear()
    action.sweep()
    assert_spent_at_most(action, 30)
