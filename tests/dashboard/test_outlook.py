"""What the pages say that `merge` would say, as a pull request and its repository change."""

import pytest

from tests.ci_logs import ADD, OUTAGE, log_of
from tests.dashboard.test_trunk import finish, land
from tests.scenarios.merging.conftest import RULES, merging  # noqa: F401
from tests.stacking import make_ready, submitted
from tests.world import REPO


@pytest.fixture
def repo(merging):  # noqa: F811
    return merging


def shown(pull):
    """At this very moment."""
    (row,) = pull.world.web.get(f"/api/pr/{REPO}?q=%23{pull.number}").raise_for_status().json()["pulls"]
    return row["merge"]


def soon(pull):
    pull.world.wait(20)
    return shown(pull)


def ready_pull(world, **details):
    pull = world.open_pull(approved_by="reviewer", **details)
    pull.finish_ci()
    assert soon(pull)["state"] == "ready"
    return pull


def test_it_follows_a_pull_request_from_draft_to_ready_and_merge_agrees(repo):
    pull = repo.open_pull(draft=True)
    assert shown(pull)["state"] == "draft"
    pull.set_draft(False)
    pull.finish_ci()
    said = soon(pull)
    assert (said["state"], said["waits_for"]) == ("waiting_for_review", ["an approval from `acme/core`"])
    pull.approve(by="stranger")
    assert soon(pull)["state"] == "waiting_for_review"
    pull.request_changes(by="reviewer")
    assert soon(pull)["state"] == "changes_requested"
    review = pull.approve(by="reviewer")
    assert (soon(pull)["state"], shown(pull)["approvers"]) == ("ready", ["reviewer"])
    pull.dismiss(review)
    assert shown(pull)["state"] == "unchecked"
    assert soon(pull)["state"] == "waiting_for_review"

    pull.approve(by="reviewer")
    assert soon(pull)["state"] == "ready"
    pull.push({"ops.py": "ADD = 3\n"})
    assert shown(pull)["state"] == "unchecked"
    pull.finish_ci("failure", log=log_of(ADD))
    said = soon(pull)
    assert said["state"] == "failing"
    pull.comment("@pytorchbot merge")
    reply = pull.expect_reply("Waiting", "a new approval")
    assert [line[2:] for line in reply.splitlines() if line.startswith("- ")] == said["waits_for"]
    assert (soon(pull)["state"], len(shown(pull)["waits_for"])) == ("merging", 2)
    pull.approve(by="reviewer")
    repo.wait(20)
    pull.comment("@pytorchbot merge --cancel")
    pull.replies()
    assert soon(pull)["waits_for"] == said["waits_for"][1:]

    pull.push({"ops.py": "ADD = 4\n"})
    pull.approve(by="reviewer")
    assert soon(pull)["state"] == "waiting_for_ci"
    pull.finish_ci()
    assert soon(pull)["state"] == "ready"
    pull.comment("@pytorchbot merge")
    pull.expect_reply("Merged")
    assert repo.web.get(f"/api/pr/{REPO}?state=closed").json()["pulls"][0]["merge"] is None


def test_a_move_of_trunk_begins_and_ends_a_conflict_and_spares_the_others(repo):
    ready = ready_pull(repo)
    unreviewed, elsewhere = repo.open_pull(), repo.open_pull(files={"other.py": "1\n"})
    repo.wait(20)
    repo.sweep()
    repo.wait(20)
    repo.github.requests.clear()

    repo.repo.commit({"ops.py": "ADD = 9\n"})
    repo.settle()
    assert shown(ready)["state"] == "unchecked"
    assert soon(ready)["state"] == shown(unreviewed)["state"] == "conflict"
    page = repo.web.get(f"/pr/{REPO}/{ready.number}").text
    assert "would refuse: it conflicts with <code>main</code> in <code>ops.py</code>" in page
    assert (shown(elsewhere)["state"], shown(elsewhere)["in_doubt"]) == ("waiting_for_review", False)
    assert [one.path for one in repo.requests() if one.path.endswith("/reviews")] == []

    repo.repo.commit({"ops.py": "ADD = 1\n"})
    assert (soon(ready)["state"], shown(unreviewed)["state"]) == ("ready", "waiting_for_review")


def test_a_label_a_sev_a_rule_or_a_rerun_takes_ready_back(repo):
    pull = ready_pull(repo, labels=["release notes: none"])
    # The report hears of it only after the label's own check is written.
    repo.github.faults.fail("POST", "/check-runs$", 502, times=4)
    pull.unlabel("release notes: none")
    assert shown(pull)["state"] == "unchecked"
    assert soon(pull)["state"] == "blocked"
    repo.wait(60)
    pull.label("release notes: none")
    assert soon(pull)["state"] == "ready"

    sev = repo.open_issue("Runners are down", labels=["ci: sev", "merge blocking"], by="maintainer")
    assert shown(pull)["state"] == "unchecked"
    assert "Runners are down" in soon(pull)["waits_for"][0]
    sev.close()
    assert soon(pull)["state"] == "ready"

    pull.runs[0].rerun()
    assert soon(pull)["state"] == "waiting_for_ci"
    pull.runs[0].finish()
    assert soon(pull)["state"] == "ready"

    repo.configure(RULES.replace("acme/core", "maintainer"), ".github/merge_rules.yaml")
    assert soon(pull)["waits_for"] == ["an approval from `maintainer`"]


def test_the_branchs_own_rules_count(repo):
    repo.repo.add_ruleset("main", reviews=2)
    pull = repo.open_pull(approved_by="reviewer")
    pull.finish_ci()
    assert soon(pull)["waits_for"] == ["branch protection, which GitHub's merge box explains"]
    pull.approve(by="writer")
    assert soon(pull)["state"] == "ready"


def test_ready_ends_with_a_sweep_if_its_webhook_is_lost_and_with_time_if_no_sweep_comes(repo):
    pull = ready_pull(repo)
    repo.github.advance(3 * 3600)
    assert shown(pull)["state"] == "unchecked"
    repo.sweep()
    assert soon(pull)["state"] == "ready"
    with repo.webhooks_lost():
        pull.dismiss(pull.reviews[0])
    repo.sweep()
    assert soon(pull)["state"] == "waiting_for_review"


def test_nothing_is_ready_while_its_reviews_cannot_be_read(repo):
    pull = ready_pull(repo)
    repo.github.faults.fail("GET", "/reviews$", 502, times=4)
    pull.label("bug")
    assert soon(pull)["state"] == "unchecked"
    repo.wait(300)
    assert shown(pull)["state"] == "ready"


def test_one_of_a_stack_is_not_called_ready_on_its_own(repo):
    _, upper = submitted(repo, {"a.py": "1\n"}, {"b.py": "1\n"})
    make_ready(upper)
    assert soon(upper)["state"] == "stacked"


def test_where_merge_is_off_it_goes_by_a_writers_approval_and_githubs_verdict(world):
    pull = world.open_pull()
    pull.finish_ci()
    assert soon(pull)["waits_for"] == ["an approval from someone with write access"]
    pull.approve(by="maintainer")
    world.wait(20)
    assert (soon(pull)["state"], shown(pull)["merge_is_on"]) == ("ready", False)
    for text, state in (("ADD = 9\n", "conflict"), ("ADD = 1\n", "ready")):
        world.repo.commit({"ops.py": text})
        world.wait(20)
        assert soon(pull)["state"] == state
    assert [request for request in world.github.requests if request.kind == "git"] == []


def test_a_run_of_many_jobs_takes_few_looks_and_confirming_costs_nothing_of_the_limit(repo):
    pull = repo.open_pull(approved_by="reviewer")
    repo.wait(20)
    repo.github.requests.clear()
    for job in pull.start_run("pull", [f"test {n}" for n in range(8)]).jobs:
        repo.wait(30)
        job.finish()
    assert soon(pull)["state"] == "ready"
    assert len([one for one in repo.requests() if one.path.endswith("/reviews")]) == 2

    repo.sweep()
    repo.github.requests.clear()
    repo.wait(10)
    assert 0 < len(repo.requests()) <= 7
    assert {request.status for request in repo.requests()} == {304}


def test_the_list_says_why_a_merge_waits_where_every_failure_is_excused(repo):
    land(repo, {"test": OUTAGE})
    pull = repo.open_pull(approved_by="reviewer")
    finish(repo, pull.start_run("ci", ["test"]), {"test": OUTAGE})
    assert soon(pull)["state"] == "failing"
    assert "a job that failed has not run in full" in repo.web.get(f"/pr/{REPO}").text
