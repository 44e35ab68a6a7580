"""The status comment never goes on saying what has become false."""

import pytest

pytestmark = pytest.mark.usefixtures("with_and_without_lag")


def fail(job):
    job.finish("failure", log=f"FAILED tests/test_ops.py::test_{job.name} - AssertionError: wrong\n")


def said(pull):
    pull.world.wait(30)
    return pull.status_comment


@pytest.fixture
def out_of_edits(world):
    """A pull request whose failures, one by one, have used up its edits while another workflow runs."""
    names = [f"op_{letter}" for letter in "abcdefghij"]
    world.repo.start_run("pull", names).finish("success")
    pull = world.open_pull()
    pull.start_run("slow")
    for job in pull.start_run("pull", names).jobs:
        fail(job)
        world.wait(1900)
    assert "test_op_j" not in pull.status_comment
    return pull


def test_a_passing_rerun_shows_at_once_while_another_workflow_runs(world, out_of_edits):
    pull = out_of_edits
    assert "**Author:** fix" in pull.status_comment
    pull.runs[1].rerun_failed()
    assert "**Author:** fix" not in said(pull)
    pull.runs[1].finish("success")
    assert "CI is running" in said(pull)
    assert "new failure" not in pull.status_comment


def test_an_excuse_that_begins_or_ends_shows_at_once(world, out_of_edits):
    issue = world.open_issue("UNSTABLE pull / op_a", labels=["unstable"], by="maintainer")
    assert "Unstable" in said(out_of_edits)
    issue.close()
    assert "Unstable" not in said(out_of_edits)


def test_an_incident_that_has_ended_is_no_longer_linked(world, out_of_edits):
    pull = out_of_edits
    for at in range(3):  # These spend the edits that are kept for notices.
        world.open_issue(f"Runners are slow ({at})", labels=["ci: sev"], by="maintainer")
        world.wait(30)
    world.configure("incidents: {mode: notify}")
    fail(world.repo.start_run("pull", ["op_a"]).job("op_a"))
    world.wait(30)
    pull.comment("@pytorchbot drci")
    assert "Trunk fails this way too" in said(pull)
    world.repo.commit({"fix.py": ""})
    world.repo.start_run("pull", ["op_a"]).finish("success")
    world.wait(30)
    assert "Trunk fails this way too" not in said(pull)


def test_a_merge_that_was_cancelled_is_no_longer_promised(world, out_of_edits):
    pull = out_of_edits
    world.configure("- {name: all, patterns: '*', approved_by: maintainer}", ".github/merge_rules.yaml")
    world.configure("merge: {enabled: true}")
    world.wait(10)
    pull.comment("@pytorchbot merge")
    world.wait(30)
    pull.runs[1].rerun_failed()
    assert "as soon as nothing blocks" in said(pull)
    pull.comment("@pytorchbot merge --cancel")
    assert "as soon as nothing blocks" not in said(pull)
    pull.replies()


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("end", ["merge", "close"])
def test_a_pull_request_that_has_ended_gives_no_orders(world, end, running):
    world.repo.create_labels("release notes: none")
    pull = world.open_pull()
    fail(pull.start_run(jobs=["test", "slow"] if running else ["test"]).job("test"))
    assert "**Author:**" in said(pull)
    getattr(pull, end)()
    assert f"## {end.capitalize()}d\n" in said(pull)
    assert "**Author:**" not in pull.status_comment
    assert "test_test" in pull.status_comment
    if end == "close":
        pull.reopen()
        assert "**Author:**" in said(pull)


@pytest.mark.parametrize("mishap", ["lost webhook", "empty database"])
def test_the_orders_go_however_the_bot_learns_of_the_end(world, mishap, tmp_path):
    pull = world.open_pull()
    fail(pull.start_run(jobs=["test"]).job("test"))
    assert "**Author:**" in said(pull)
    if mishap == "lost webhook":
        with world.webhooks_lost():
            pull.close()
        world.wait(10)
        world.sweep()
    else:
        world.restart(data_dir=tmp_path / "empty", database_url=None, serverless=True)
        pull.close()
    assert "## Closed" in said(pull)


def test_closing_a_pull_request_that_has_no_comment_adds_none(world):
    with world.webhooks_lost():
        pull = world.open_pull()
    pull.close()
    world.wait(30)
    assert pull.comments == []


def test_a_missing_label_leaves_its_check_waiting(world):
    world.repo.create_labels("release notes: none")
    pull = world.open_pull()

    def check():
        world.wait(30)
        found = world.repo.checks.named(pull.head_sha, "Lamplighter / required label")
        return found.conclusion or found.status

    assert check() == "in_progress"
    pull.label("release notes: none")
    assert check() == "success"
    pull.unlabel("release notes: none")
    assert check() == "in_progress"
