"""A public repository blocks `pull_request_target` until an administrator allows it."""

import json
import re

import httpx
import pytest

from bot.action.policies import EVENTS, WORKFLOW_PATH
from tests.onboarding.workflow import BOT, TRIGGERS, replies, status_comment
from tests.processes import run

LABEL_CHECK = "Lamplighter / required label"


@pytest.fixture
def repo(action):
    action.repo.create_labels("release notes: none")
    action.repo.commit(
        {
            ".github/labeler.yml": "docs:\n- changed-files:\n  - any-glob-to-any-file: docs/**\n",
            ".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/trunk]\n",
        }
    )
    action.miss()
    return action.repo


def test_a_forks_pull_request_gets_its_comment_labels_checks_and_tag(action, repo):
    pull = repo.open_pull(by="stranger", files={"docs/a.md": "A\n"}, labels=["ciflow/trunk"])
    held = pull.start_run("pull", ["test"], awaiting_approval=True)
    action.hear()
    assert "approve 1 workflow" in status_comment(pull)
    assert ("docs" in pull.labels, repo.tags) == (True, {})
    assert repo.checks.named(pull.head_sha, LABEL_CHECK).conclusion != "success"
    held.approve()
    held.job("test").begin()
    action.hear()
    assert repo.tags == {f"ciflow/trunk/{pull.number}": pull.head_sha}
    pull.comment('@pytorchbot label "release notes: none"')
    action.hear()
    assert repo.checks.named(pull.head_sha, LABEL_CHECK).conclusion == "success"
    held.finish()
    action.hear()
    assert repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion == "success"


def test_the_sweep_sees_a_label_added_by_hand_and_a_closing(action, repo):
    pull = repo.open_pull(by="maintainer", files={"ops.py": "2\n"}, labels=["release notes: none"])
    pull.finish_ci()
    action.hear()
    pull.label("ciflow/trunk")
    action.sweep()
    assert repo.tags == {f"ciflow/trunk/{pull.number}": pull.head_sha}
    pull.close()
    action.sweep()
    assert repo.tags == {}


def test_a_pick_that_the_action_opens_says_that_its_runs_need_approval(action, repo):
    repo.branch("release/1.0")
    merged = repo.open_pull(by="maintainer", files={"ops.py": "2\n"})
    merged.merge("squash")
    action.miss()

    def start_ci_of_the_pick(_request):
        for pick in repo.pulls:
            if pick.author == BOT and not pick.runs:
                pick.start_run("pull", ["test"])
        return False

    action.github.faults.fail("*", "", when=start_ci_of_the_pick)
    merged.comment("@pytorchbot cherry-pick --onto release/1.0 -c docs", by="maintainer")
    action.hear()
    (pick,) = [pull for pull in repo.pulls if pull.author == BOT]
    assert f"#{pick.number}" in replies(merged)[0]
    assert "approve 1 workflow" in status_comment(pick)
    pick.approve_runs()
    pick.finish_ci()
    action.hear()
    assert "approve" not in status_comment(pick)


@pytest.mark.slow
def test_the_policy_that_doctor_and_init_give_lets_every_event_through(action, repo, tmp_path):
    github = action.github
    repo.commit({WORKFLOW_PATH: "name: Lamplighter\n"})
    repo.grant("owner", "admin")

    def doctor(user):
        settings = {"github_url": github.url, "token": github.token(user)}
        done = run(tmp_path, settings, "doctor", "--json", repo.full_name)
        (found,) = [one for one in map(json.loads, done.stdout.splitlines()) if "policies" in one["check"]]
        assert done.returncode == (not found["ok"]), "an Action needs no webhook secret"
        return found

    def create(policy):
        address, token = f"{repo.url}/actions/policies", github.token("owner")
        httpx.post(address, json=policy, headers={"authorization": f"Bearer {token}"}).raise_for_status()

    unseen, blocked = doctor("maintainer"), doctor("owner")
    assert "not checked" in unseen["detail"] and "gh api" in unseen["detail"]
    assert "pull_request_target is blocked" in blocked["detail"]
    policy = re.search(r"echo '(.*)'", blocked["remedy"])[1]
    assert policy in run(tmp_path, {}, "init").stdout
    create(json.loads(policy))
    assert set(EVENTS) == set(TRIGGERS) and all(repo.starts_workflow(one, WORKFLOW_PATH) for one in TRIGGERS)
    assert doctor("owner")["ok"]

    rule = {"type": "restrict_action_events", "parameters": {"allowed_events": list(EVENTS[1:])}}
    create({"name": "No comments", "enforcement": "active", "rules": [rule]})
    assert "issue_comment is blocked by the policy 'No comments'" in doctor("owner")["detail"]


def test_init_subscribes_only_to_workflows_that_can_matter(tmp_path):
    watched = {
        "pull": "[pull_request]",
        "queue": "merge_group",
        "labeler": "pull_request_target",
        "trunk": "{push: {branches: [main], tags: [v*]}}",
        "tagged": "{push: {tags: ciflow/slow/*}}",
        "nightly": "{schedule: [{cron: 0 0 * * *}]}",
    }
    others = {
        "stale": "{schedule: [{cron: 0 0 * * *}]}",
        "reusable": "workflow_call",
        "publish": "{push: {tags: [v*]}, release: }",
        "greet": "[issues, issue_comment, workflow_dispatch]",
    }
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    (folder.parent / "lamplighter.yml").write_text("viable_strict: {requires: [Nightly]}\n")
    for name, on in (watched | others).items():
        (folder / f"{name}.yml").write_text(f"name: {name}\non: {on}\n")
    assert run(tmp_path, {}, "init").returncode == 0
    listed = json.loads(re.search(r"workflows: (\[.*\])", (folder / "lamplighter.yml").read_text())[1])
    assert set(listed) == {"Backend checks", *watched}


def test_a_merge_queues_commit_is_judged_when_its_run_ends(action, repo):
    repo.add_ruleset("main", merge_queue=True, checks=["Lamplighter CI"])
    pull = repo.open_pull(by="maintainer", labels=["release notes: none"])
    pull.finish_ci()
    action.hear()
    repo.github.advance(-120)  # The Action goes by the real time.
    repo.merge_queue.enqueue(pull)
    run = repo.start_run("pull", branch=repo.merge_queue.entries[pull].branch, event="merge_group")
    repo.github.advance(120)
    run.finish("success")
    action.hear()
    repo.github.agenda.catch_up()
    assert pull.merged
