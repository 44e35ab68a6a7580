"""With no database, a command still runs, and only once."""

from datetime import timedelta

import pytest

from tests.onboarding.workflow import BOT, replies


@pytest.fixture
def issue(action):
    return action.repo.open_issue("Broken", "")


def test_a_missed_command_is_run_by_the_next_sweep_and_never_again(action, issue):
    said = issue.comment("@pytorchbot label bug")
    said.react("eyes", by="stranger")
    action.sweep()
    assert (issue.labels, said.reactions) == (["bug"], ["eyes", "eyes"])
    issue.unlabel("bug")
    action.sweep()
    action.hear()  # Its own event, very late.
    assert issue.labels == []


def test_a_command_that_ran_is_repeated_neither_by_a_sweep_nor_by_the_next_command(action, issue):
    said = issue.comment("@pytorchbot label bug")
    action.hear()
    issue.unlabel("bug")
    action.sweep()
    issue.comment("@pytorchbot label docs")
    action.hear()
    assert (issue.labels, said.reactions) == (["docs"], ["eyes"])


def test_a_missed_command_goes_before_a_later_one_in_its_thread(action, issue):
    issue.comment("@pytorchbot label bug docs")
    action.miss()
    issue.comment("@pytorchbot unlabel bug")
    action.hear()
    action.sweep()
    assert issue.labels == ["docs"]


@pytest.mark.parametrize("requests_left", [0, 3, 5, 7, 8])
def test_a_command_outlasts_the_end_of_the_hours_requests(action, issue, requests_left):
    said = issue.comment("@pytorchbot label bug")
    action.github.limits.workflows_per_hour = requests_left
    assert action.handle("issue_comment").exit_code == 1
    action.github.limits.workflows_per_hour = 1000
    action.sweep()
    assert (issue.labels, said.reactions, replies(issue)) == (["bug"], ["eyes"], [])


def test_a_sweep_leaves_a_command_to_the_run_that_is_at_it_until_that_run_dies(action, issue):
    said = issue.comment("@pytorchbot label bug")
    other = action.repo.start_run("Lamplighter", ["Lamplighter"], event="issue_comment")
    other.job("Lamplighter").begin()
    said.react("rocket", by=BOT)
    action.sweep()
    assert issue.labels == []
    other.finish("failure")
    action.sweep()
    assert (issue.labels, said.reactions) == (["bug"], ["eyes"])


def test_a_sweep_leaves_what_is_edited_or_old_or_another_bots(action, issue):
    issue.comment("@pytorchbot label bug").react("+1", by="former-bot[bot]")
    issue.comment("@pytorchbot label bug").updated_at += timedelta(seconds=1)
    old = issue.comment("@pytorchbot label bug")
    old.created_at = old.updated_at = old.created_at - timedelta(hours=7)
    action.sweep()
    assert issue.labels == []


def test_a_command_from_before_the_workflow_came_is_left_alone(action, issue):
    action.repo.commit({".github/workflows/lamplighter.yml": "name: Lamplighter\n"})
    said = issue.comment("@pytorchbot label bug")
    said.created_at = said.updated_at = said.created_at - timedelta(hours=1)
    action.sweep()
    assert issue.labels == []


def test_a_comment_that_takes_no_reaction_is_run_by_its_event_alone(action, issue):
    action.github.faults.fail("POST", "/reactions$", 403, times=99, message="Issue is locked")
    issue.comment("@pytorchbot label bug")
    action.hear()
    assert issue.labels == ["bug"]
    issue.unlabel("bug")
    action.sweep()
    assert issue.labels == []


def test_what_needs_a_server_is_refused(action):
    keys = "evidence: {runs_per_day: 9}\nincidents: {mode: notify}\nflakes: {days: 7}\n"
    action.repo.commit({".github/lamplighter.yml": keys})
    pull = action.repo.open_pull(by="contributor", files={"ops.py": "2\n"})
    pull.comment("@pytorchbot quarantine test_add\n@pytorchbot bisect test", by="maintainer")
    action.hear()
    action.sweep()
    assert ["server" in reply for reply in replies(pull)] == [True, True]


def test_a_merge_that_waits_is_no_failure_and_lands_when_ci_ends(action):
    rules = "- {name: all, patterns: ['*'], approved_by: [maintainer]}\n"
    action.repo.commit(
        {".github/lamplighter.yml": "merge: {enabled: true}\n", ".github/merge_rules.yaml": rules}
    )
    pull = action.repo.open_pull(by="contributor", files={"ops.py": "2\n"}, approved_by="maintainer")
    run = pull.start_run("pull", ["test"])
    for made in (run, pull):
        made.created_at -= timedelta(minutes=1)
    said = pull.comment("@pytorchbot merge", by="maintainer")
    action.hear()
    assert (pull.merged, said.reactions) == (False, ["eyes"])
    run.finish()
    action.hear()
    assert pull.merged, replies(pull)
