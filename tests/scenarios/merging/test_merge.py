import pytest

from bot.store.merges import Merges
from bot.tasks.tracking import sync_open_pulls

MERGE = "@pytorchbot merge"


@pytest.fixture
def pull(merging):
    return merging.open_pull(approved_by="reviewer", title="Add two", body="Why.<!-- a hint -->")


def test_a_merge_waits_across_a_restart_and_lands_with_its_record(merging, pull):
    run = pull.start_run()
    pull.comment(MERGE)
    pull.expect_reply("@contributor", "Waiting for checks", "still running")
    assert "to merge" in pull.status_comment
    merging.restart()
    run.finish("success")
    pull.expect_reply("Merged", "Approved by `reviewer` under the rule `core`")
    assert merging.repo.log("main")[0].strip() == (
        f"Add two (#{pull.number})\n\nWhy.\n\nApproved-by: reviewer\nMerge-requested-by: contributor"
    )


@pytest.mark.parametrize(
    ("own", "probot"), [("", "mergebot: false"), ("merge: {enabled: false}", "mergebot: true")]
)
def test_merge_is_off_unless_enabled(merging, pull, own, probot):
    merging.repo.commit({".github/lamplighter.yml": own, ".github/pytorch-probot.yml": probot})
    pull.comment(MERGE)
    pull.expect_reply("turned off")


def test_our_own_file_enables_merge_and_chooses_the_method(merging, pull):
    own = "merge: {enabled: true, method: merge}"
    merging.repo.commit({".github/lamplighter.yml": own, ".github/pytorch-probot.yml": None})
    pull.finish_ci()
    pull.comment(MERGE)
    pull.expect_reply("Merged")
    assert pull.head_sha in merging.repo.objects.commit(merging.repo.sha()).parents


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda pull: pull.push({"ops.py": "unreviewed"}), "a push replaced"),
        (lambda pull: pull.comment(f"{MERGE} --cancel", by="writer"), "`writer` withdrew it"),
        (lambda pull: pull.set_draft(True), "draft"),
        (lambda pull: pull.close(), "closed"),
        (lambda pull: (pull.world.repo.branch("other"), pull.retarget("other")), "base branch changed"),
        (lambda pull: pull.world.github.advance(13 * 3600), "It was waiting for CI to start"),
    ],
    ids=["push", "cancel", "draft", "close", "retarget", "time limit"],
)
def test_what_cancels_a_waiting_merge(pull, step, reason):
    pull.comment(MERGE, by="maintainer")
    pull.expect_reply("Waiting for checks", "nothing has run")
    step(pull)
    pull.finish_ci("success")
    pull.expect_reply("no longer waiting")
    pull.expect_reply("@maintainer", "Merge cancelled", reason)
    assert not pull.merged


def test_commands_that_cannot_work_are_answered(pull):
    answers = {
        "--cancel": "no merge is waiting",
        '-f ""': "needs a reason",
        "-f": "expected at least one argument",
        "-i -f urgent": "not both",
        "--cancel -r": "no other option",
        "-r nowhere": "no branch `nowhere`",
    }
    for options, answer in answers.items():
        pull.comment(f"{MERGE} {options}", by="maintainer")
        pull.expect_reply(answer)
    for options in ("-i", "-f urgent"):
        pull.comment(f"{MERGE} {options}")
        pull.expect_reply("write access")


def test_a_past_contributor_may_not_merge_someone_elses_pull_request(merging):
    pull = merging.open_pull(by="stranger", approved_by="reviewer")
    pull.comment(MERGE, by="contributor")
    pull.expect_reply("someone else's pull request", "write access")


@pytest.mark.parametrize("amend", [False, True])
@pytest.mark.parametrize("seconds", [0, 30])
def test_a_late_command_does_not_merge_what_was_pushed_after_it(merging, pull, seconds, amend):
    with merging.paused():
        pull.comment(f"{MERGE} -f urgent", by="reviewer")
        merging.github.advance(seconds)
        pull.push({"ops.py": "unreviewed"}, amend=amend)
    pull.expect_reply("a push may have followed")
    assert not pull.merged
    merging.wait(5)
    pull.comment(f"{MERGE} -f seen it now", by="reviewer")
    pull.expect_reply("Merged")


def test_a_command_in_a_review_is_about_the_reviewed_commit(merging, pull):
    with merging.paused():
        pull.approve(f"{MERGE} -f urgent")
        pull.push({"ops.py": "unreviewed"})
    pull.expect_reply("a push may have followed")


def test_a_push_that_races_the_merge_itself_is_not_merged(merging, pull):
    pull.finish_ci()

    def push_first(_request):
        pull.simulated.push({"ops.py": "unreviewed"})
        return False

    merging.github.faults.fail("PUT", "/merge$", 500, when=push_first)
    pull.comment(MERGE)
    pull.expect_reply("Merge cancelled", "a push replaced")
    assert not pull.merged


@pytest.mark.parametrize(("method", "path"), [("PUT", "/merge$"), ("POST", "/comments$")])
def test_a_lost_answer_causes_no_second_merge_or_comment(merging, pull, method, path):
    pull.finish_ci()
    merging.wait(120)
    with merging.paused():
        pull.comment(MERGE)
        merging.github.faults.fail(method, path, 502, after=True)
    (reply,) = pull.replies()
    assert "**Merged**" in reply
    assert len(merging.requests("PUT")) == 1


def test_a_merge_outlives_its_database(merging, pull, tmp_path):
    run = pull.start_run()
    pull.comment(MERGE)
    pull.expect_reply("Waiting for checks")
    merging.restart(data_dir=tmp_path / "empty", database_url=None, serverless=True)
    sync_open_pulls(merging.context())  # As `handle-event` does first, to find a run's pull request.
    run.finish("success")
    merging.wait(60)
    pull.expect_reply("Merged")


def test_a_new_database_finds_proof_of_the_commit_on_github(merging, pull, tmp_path):
    pull.finish_ci()
    merging.wait(60)
    merging.restart(data_dir=tmp_path / "empty", database_url=None, serverless=True)
    pull.comment(MERGE)
    pull.expect_reply("Merged")


def test_the_sweep_lands_a_merge_whose_webhooks_were_lost(merging, pull):
    pull.comment(MERGE)
    pull.expect_reply("Waiting")
    with merging.webhooks_lost():
        pull.finish_ci()
    merging.sweep()
    pull.expect_reply("Merged")


def test_a_merge_by_hand_ends_the_wait(pull):
    pull.comment(MERGE)
    pull.expect_reply("Waiting")
    pull.merge()
    pull.expect_reply("merged by other means")


def test_stacked_pull_requests_land_one_at_a_time_without_a_duplicate(merging):
    lower = merging.open_pull(by="writer", files={"a.py": "a\n"}, approved_by="reviewer")
    upper = merging.open_pull(
        by="writer", files={"b.py": "b\n"}, start=lower.head_sha, approved_by="reviewer"
    )
    before = len(merging.repo.log("main"))
    with merging.paused():
        for one in (upper, lower):
            one.finish_ci()
            one.comment(MERGE)
    upper.expect_reply("Merged")
    lower.expect_reply("already has all of its changes")
    assert len(merging.repo.log("main")) == before + 1


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"draft": True}, "is a draft"),
        ({"body": "Differential Revision: D1234"}, "exported from `D1234`"),
        ({"files": {"a.py": "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"}}, "conflict markers to `a.py`"),
        ({"files": {"README.md": "Mine\n"}}, "conflicts with `main` in `README.md`"),
    ],
)
def test_what_not_even_force_merges(merging, details, reason):
    pull = merging.open_pull(approved_by="reviewer", **details)
    merging.repo.commit({".github/lamplighter.yml": "merge: {refuse_exported: true}", "README.md": "Ours\n"})
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    pull.expect_reply(reason)
    assert not pull.merged


def test_an_exported_pull_request_merges_unless_configured_otherwise(merging):
    pull = merging.open_pull(approved_by="reviewer", body="Differential Revision: D1234")
    pull.finish_ci()
    pull.comment(MERGE)
    pull.expect_reply("Merged")


def test_shadow_mode_merges_nothing(merging, pull):
    pull.finish_ci()
    merging.restart(shadow=True)
    pull.comment(MERGE)
    assert not pull.merged
    assert Merges(merging.services.db, "acme/widgets").waiting() == []
