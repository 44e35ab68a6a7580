import json

import pytest
from click.testing import CliRunner

from bot.cli import lamplighter
from bot.model.errors import InputError
from bot.triage.logs import RULES_PATH
from tests.ci_logs import ADD, CONV, DISK, VIEW, log_of

EXCUSED = "No failure comes from this pull request"


def run_test_job(run, *failures):
    return run.finish("failure", log=log_of(*failures)) if failures else run.finish()


def land(world, *failures, **details):
    sha = world.repo.commit({"count.txt": str(len(world.repo.log()))}, **details)
    run_test_job(world.repo.start_run("pull", ["test"], branch=details.get("branch")), *failures)
    world.settle()
    return sha


def failing_pull(world, *failures, **details):
    pull = world.open_pull(**details)
    run_test_job(pull.start_run(jobs=["test"]), *failures)
    return pull


OWN_RULES = "rules: [{name: ops, match: '^FAILED tests/test_ops', kind: operator}]"


def test_new_log_rules_do_not_turn_trunks_failure_into_the_authors(world):
    land(world, ADD)
    pull = world.open_pull()
    world.configure(OWN_RULES, RULES_PATH)

    run_test_job(pull.start_run(jobs=["test"]), ADD)

    assert EXCUSED in pull.status_comment
    pull.comment("@pytorchbot drci")
    world.settle()
    reads = [request for request in world.github.requests if request.path.endswith("/logs")]
    assert len(reads) == 3  # Trunk's under each set of rules, and the pull request's.


def test_causes_outlast_new_log_rules_once_their_logs_are_gone(world):
    land(world, ADD)
    pull = failing_pull(world, ADD)
    world.settle()
    world.github.faults.fail("GET", "/logs$", status=410, times=10)
    world.configure(OWN_RULES, RULES_PATH)

    pull.comment("@pytorchbot drci")

    assert EXCUSED in pull.status_comment
    assert any(request.status == 410 for request in world.github.requests)


def test_broken_trunk_names_its_first_commit_and_advises_a_rebase_only_once_fixed(world):
    land(world)
    broke = land(world, ADD)
    land(world, ADD)
    pull = failing_pull(world, ADD)
    assert EXCUSED in pull.status_comment
    assert f"first seen in [`{broke[:7]}`]" in pull.status_comment
    assert "rebase" not in pull.status_comment
    fix = land(world)
    world.wait(60)
    assert (
        f"a rebase would pick up the fix for broken trunk, which has passed since [`{fix[:7]}`]"
        in pull.status_comment
    )


def test_a_verdict_follows_the_merge_bases_late_result(world):
    base = world.repo.start_run("pull", ["test"])
    pull = failing_pull(world, ADD)
    assert "still running on the merge base" in pull.status_comment
    run_test_job(base, ADD)
    assert EXCUSED in pull.status_comment


def test_history_from_before_the_installation_is_backfilled(world):
    with world.webhooks_lost():
        for failures in ([ADD], [], [ADD], []):
            land(world, *failures)
    world.sweep()
    assert "comes and goes on trunk" in failing_pull(world, ADD).status_comment


@pytest.mark.parametrize("event", ["workflow_dispatch", "pull_request"])
def test_a_run_that_only_names_trunks_commit_is_no_evidence(world, event):
    run_test_job(world.repo.start_run("pull", ["test"], event=event), ADD)
    assert "did not run on the merge base" in failing_pull(world, ADD).status_comment


@pytest.mark.parametrize(("branch", "excused"), [("release/1.0", True), ("someones-stack", False)])
def test_only_a_trunk_like_base_branch_excuses(world, branch, excused):
    land(world)
    land(world, ADD, branch=branch)
    assert (EXCUSED in failing_pull(world, ADD, base=branch).status_comment) is excused


def test_a_pull_request_is_not_excused_by_its_own_landing(world):
    land(world)
    land(world, ADD, message="Improve the operators (#1)")
    land(world, ADD)
    assert "broke trunk when this pull request last landed" in failing_pull(world, ADD).status_comment


def test_a_flake_on_someone_elses_unmerged_change_proves_nothing(world):
    land(world)
    other = failing_pull(world, ADD, by="maintainer")
    world.settle()
    other.runs[0].rerun_failed().finish()
    assert "fix the new failure" in failing_pull(world, ADD).status_comment
    assert "CI passed, 1 job only on a rerun" in other.status_comment


def test_flaky_rules_come_from_the_default_branch_only(world):
    rules = json.dumps([{"name": "test", "captures": ["No space left"]}])
    assert EXCUSED not in failing_pull(world, DISK, files={".github/flaky-rules.json": rules}).status_comment
    world.configure(rules, path=".github/flaky-rules.json")
    comment = failing_pull(world, DISK).status_comment
    assert EXCUSED in comment
    assert "never reached its tests" in comment


def test_a_flaky_rule_with_a_look_ahead_is_named_and_excuses_nothing_while_the_others_work(world):
    rules = [
        {"name": "test", "captures": ["test_bias", "^(?!ok)"]},
        {"name": "test", "captures": ["No space left"]},
    ]
    named = "a flaky rule is left out: .github/flaky-rules.json:1: 0.captures.1"
    proposal = world.open_pull(files={".github/flaky-rules.json": json.dumps(rules)})
    proposal.finish_ci()
    check = world.repo.checks.named(proposal.head_sha, "Lamplighter / configuration")
    assert (check.conclusion, named in check.output["summary"]) == ("success", True)
    proposal.merge()

    excused = failing_pull(world, DISK, files={"one.py": ""})
    blamed = failing_pull(world, CONV, files={"other.py": ""})
    assert (EXCUSED in excused.status_comment, EXCUSED in blamed.status_comment) == (True, False)
    assert excused.status_comment.count(named) == 1

    rules[0]["captures"].pop()
    world.configure(json.dumps(rules), path=".github/flaky-rules.json")
    blamed.comment("@pytorchbot drci")
    assert (EXCUSED in blamed.status_comment, named in blamed.status_comment) == (True, False)


@pytest.mark.parametrize("title", ["UNSTABLE pull / test", "DISABLED test_bias (__main__.TestConv)"])
def test_a_maintainers_issue_excuses_while_it_is_open(world, title):
    pull = failing_pull(world, CONV)
    issue = world.open_issue(title)
    assert EXCUSED in pull.status_comment
    assert issue.html_url in pull.status_comment
    issue.close()
    assert EXCUSED not in pull.status_comment


def test_a_strangers_issue_counts_only_as_a_maintainer_labelled_it(world):
    world.repo.create_labels("unstable")
    pull = failing_pull(world, ADD)
    issue = world.open_issue("UNSTABLE pull / test", by="stranger", labels=["unstable"])
    assert EXCUSED not in pull.status_comment
    issue.unlabel("unstable")
    issue.label("unstable", by="maintainer")
    assert EXCUSED in pull.status_comment
    issue.edit(title="UNSTABLE pull / docs")
    issue.edit(title="UNSTABLE pull / test")
    assert EXCUSED not in pull.status_comment


def test_a_pull_request_that_fixes_a_disabled_test_must_pass_it(world):
    issue = world.open_issue("DISABLED test_add")
    assert EXCUSED not in failing_pull(world, ADD, body=f"Fixes #{issue.number}").status_comment


def test_an_open_sev_is_shown_even_if_its_webhook_was_lost(world):
    pull = world.open_pull()
    with world.webhooks_lost():
        issue = world.open_issue("Runners are down", labels=["ci: sev", "merge blocking"])
    world.sweep()
    assert f"[Runners are down]({issue.html_url}) (blocks merges)" in pull.status_comment
    issue.close()
    assert "Runners are down" not in pull.status_comment


def test_an_excused_cause_that_then_breaks_trunk_counts_as_wrongly_excused(world):
    land(world)
    world.open_issue("UNSTABLE pull / test")
    for failure, breaks_trunk in ((VIEW, False), (ADD, True)):
        pull = failing_pull(world, failure, files=None)
        world.settle()
        pull.merge()
        on_trunk = [failure] if breaks_trunk else []
        run_test_job(world.repo.start_run("pull", ["test"]), *on_trunk)
        land(world, *on_trunk)
    pull = failing_pull(world, CONV)
    pull.comment("@pytorchbot explain")
    pull.expect_reply("1 of 2 excused causes", "50.0%")


def status(world, *arguments, user="maintainer"):
    environment = {"LAMPLIGHTER_GITHUB_URL": world.github.url, "GH_TOKEN": user and world.github.token(user)}
    return CliRunner().invoke(lamplighter, arguments, env=environment, catch_exceptions=False).stdout


def test_status_rebuilds_a_report_with_reads_alone_and_its_snapshot_classifies_alike(world, tmp_path):
    with world.webhooks_lost():
        land(world)
        broke = land(world, ADD)
        pull = failing_pull(world, ADD)
        pull.start_run("lint", ["ruff"]).finish("failure", log=log_of(VIEW))
        world.open_issue("UNSTABLE lint / ruff")
    saved = tmp_path / "snapshot.json"
    live = json.loads(status(world, "status", f"acme/widgets#{pull.number}", "--json", "--save", str(saved)))
    assert list(live["verdicts"].values()) == ["broken_trunk", "unstable"]
    assert f"first seen in [`{broke[:7]}`]" in live["comment"]
    assert world.writes() == []
    assert json.loads(status(world, "classify", "--json", str(saved)))["incidents"] == live["incidents"]


@pytest.mark.parametrize("reader", ["contributor", None])
def test_status_honours_maintainers_issues_for_a_reader(world, reader):
    world.repo.create_labels("skipped")
    pull = failing_pull(world, ADD)
    world.open_issue("Runners are down", labels=["ci: sev"])
    world.open_issue("DISABLED pull / test", by="stranger").label("skipped", by="maintainer")
    comment = status(world, "status", f"acme/widgets#{pull.number}", user=reader)
    assert EXCUSED in comment
    assert "Runners are down" in comment


def test_status_lets_no_stranger_excuse_a_failure_even_with_their_own_token(world):
    world.repo.create_labels("unstable")
    pull = failing_pull(world, ADD)
    title = "UNSTABLE pull / test"
    world.open_issue(title, by="contributor")
    world.open_issue(title, by="contributor", labels=["unstable"])  # As a template would.
    world.open_issue(title, by="contributor").label("unstable", by="github-actions[bot]")
    renamed = world.open_issue("UNSTABLE pull / docs", by="contributor")
    renamed.label("unstable", by="maintainer")
    renamed.edit(title=title)
    environment = {"LAMPLIGHTER_GITHUB_URL": world.github.url, "GH_TOKEN": world.github.token("contributor")}
    result = CliRunner().invoke(lamplighter, ["status", f"acme/widgets#{pull.number}"], env=environment)
    assert "Waiting for the author" in result.stdout
    assert all(f"#{number}" in result.stderr for number in range(2, 6))


def test_status_works_from_a_pull_requests_address_without_a_token(world):
    pull = world.open_pull()
    pull.finish_ci()
    assert "CI passed" in status(world, "status", f"{pull.html_url}/files", user=None)


@pytest.mark.parametrize(
    ("name", "cause"), [("acme/widgets#9", "not a pull request"), ("widgets", "OWNER/REPO#N")]
)
def test_status_names_what_is_wrong_with_its_argument(world, name, cause):
    with pytest.raises(InputError, match=cause):
        status(world, "status", name)
