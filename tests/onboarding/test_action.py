"""`handle-event`, which starts from nothing for every event."""

import pytest

from tests.onboarding.workflow import BOT


@pytest.fixture
def repo(action):
    return action.repo


@pytest.fixture
def handle(action):
    return action.handle


def test_a_command_runs_and_earlier_ones_do_not(repo, handle):
    pull = repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    pull.comment("@pytorchbot label ciflow/trunk").created_at = repo.github.now().replace(year=2020)
    pull.comment("@pytorchbot label bug")
    assert handle("issue_comment").exit_code == 0
    assert pull.labels == ["bug"]


def test_one_status_comment_follows_a_forks_runs_and_keeps_what_features_added(repo, handle):
    repo.commit({".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/trunk]\n"})
    pull = repo.open_pull(by="contributor", files={"ops.py": "2\n"}, labels=["ciflow/trunk"])
    assert handle("pull_request", as_event="pull_request_target").exit_code == 0
    run = pull.start_run("pull", ["test"], awaiting_approval=True)
    assert handle("workflow_run").exit_code == 0
    assert "to start `ciflow/trunk`" in pull.comments[0].body
    run.approve()
    run.job("test").finish(
        "failure", log="FAILED test_ops.py::test_add - AssertionError: 3\n", failed_step="Test"
    )
    assert handle("workflow_run").exit_code == 0
    (comment,) = pull.comments
    assert "test_ops.py::test_add" in comment.body
    assert repo.sha(f"ciflow/trunk/{pull.number}") == pull.head_sha


def test_the_schedule_sweeps(github, repo, handle):
    repo.create_labels("release notes: none")
    github.advance(-600)
    pull = repo.open_pull(by="contributor", files={"ops.py": "2\n"}, labels=["release notes: none"])
    github.advance(600)
    pull.finish_ci("success")
    assert handle("schedule").exit_code == 0
    assert pull.head_sha[:7] in pull.comments[0].body
    assert repo.checks.named(pull.head_sha, "Lamplighter / required label").conclusion == "success"


def test_of_two_status_comments_that_raced_one_remains(github, repo, handle):
    pull = repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    handle("pull_request")
    pull.comment(pull.comments[0].body, by=BOT)
    handle("pull_request")
    assert len(pull.comments) == 1


def test_shadow_prints_what_it_would_write(repo, handle):
    pull = repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    pull.comment("@pytorchbot label bug\n@pytorchbot ##[error]x")
    printed = handle("issue_comment", "--shadow").stdout
    assert f"POST issues/{pull.number}/labels" in printed and "##[" not in printed
    assert (pull.labels, len(pull.comments)) == ([], 1)


def test_work_that_cannot_finish_fails_the_run(github, repo, handle):
    repo.open_pull(by="contributor", files={"ops.py": "2\n"}).comment("@pytorchbot label bug")
    github.faults.fail("POST", "/labels$", 502, times=99)
    done = handle("issue_comment")
    assert (done.exit_code, "obey: still postponed" in done.stderr) == (1, True)


@pytest.mark.slow
def test_neither_the_log_nor_the_last_error_gives_a_workflow_command(github, repo, handle):
    repo.open_pull(by="contributor", files={"ops.py": "2\n"}).comment("@pytorchbot label bug ##[error]x")
    github.faults.fail("POST", "/comments$", 422, times=99, message="no\n::error::x ##[error]y")
    printed = handle("issue_comment", "--wait", "15").stderr
    assert "some work was not done" in printed
    assert "##[" not in printed
    assert not any(line.strip().startswith("::") for line in printed.splitlines())
