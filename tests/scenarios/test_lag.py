"""GitHub's reads trail its writes, and nothing is done twice or judged by an outdated read."""

import pytest

from tests.world import STATUS_MARKER

FAILURE = "FAILED tests/test_ops.py::test_add - AssertionError: shapes differ\n"


def posts(world, ending):
    return [request for request in world.requests("POST") if request.path.endswith(ending)]


def lagging(world):
    world.wait(10)
    world.github.lag(reads=4)


@pytest.fixture
def pull(world):
    world.repo.create_labels("bug", "ciflow/trunk")
    world.configure("ciflow_push_tags: [ciflow/trunk]\nmergebot: true\n", ".github/pytorch-probot.yml")
    return world.open_pull(by="maintainer")


def test_a_reply_whose_answer_was_lost_is_posted_once(world, pull):
    lagging(world)
    before = len(posts(world, "/comments"))
    world.github.faults.fail("POST", "/comments$", after=True)
    pull.comment("@pytorchbot help")
    world.wait(60)

    assert len(posts(world, "/comments")) == before + 1
    assert len(pull.replies()) == 1


def test_a_status_comment_whose_answer_was_lost_is_posted_once(world):
    lagging(world)
    world.github.faults.fail("POST", "/comments$", after=True)
    pull = world.open_pull()
    world.wait(60)

    assert len(posts(world, "/comments")) == 1
    assert STATUS_MARKER in pull.status_comment


def test_a_pick_whose_answer_was_lost_opens_one_pull_request(world, pull):
    world.repo.branch("release/1.0")
    pull.merge()
    lagging(world)
    world.github.faults.fail("POST", "/pulls$", after=True)
    pull.comment("@pytorchbot cherry-pick --onto release/1.0 -c docs")
    world.wait(120)

    (pick,) = [one for one in world.repo.pulls if one.base == "release/1.0"]
    assert (pick.state, len(posts(world, "/pulls"))) == ("open", 1)
    pull.expect_reply(f"#{pick.number}")


def test_a_rerun_whose_answer_was_lost_is_not_reported_as_refused(world, pull):
    pull.finish_ci("failure", log=FAILURE)
    lagging(world)
    world.github.faults.fail("POST", "/rerun", after=True)
    pull.comment("@pytorchbot retry")
    world.wait(60)

    assert len(posts(world, "/rerun-failed-jobs")) == 1
    assert not any("would not rerun" in reply for reply in pull.replies())


def test_a_tag_follows_a_push_that_reads_do_not_show_yet(world, pull):
    pull.label("ciflow/trunk")
    lagging(world)
    pushed = pull.push({"ops.py": "ADD = 3\n"})
    world.wait(60)

    assert world.repo.tags == {f"ciflow/trunk/{pull.number}": pushed}


def test_a_label_that_is_taken_back_at_once_leaves_no_tag(world, pull):
    lagging(world)
    pull.comment("@pytorchbot label ciflow/trunk")
    pull.comment("@pytorchbot unlabel ciflow/trunk")
    world.wait(60)

    assert (pull.labels, world.repo.tags) == ([], {})


def test_commands_keep_their_order_when_the_later_webhook_comes_first(world, pull):
    lagging(world)
    with world.paused():
        pull.comment("@pytorchbot label bug")
        pull.comment("@pytorchbot unlabel bug")
        world.github.webhooks.pending.reverse()
    world.wait(60)

    assert [event.event for event in pull.events if event.label] == ["labeled", "unlabeled"]


def test_a_merge_whose_answer_was_lost_is_reported_as_merged(world, pull):
    world.configure("- {name: all, patterns: ['*'], approved_by: [reviewer]}\n", ".github/merge_rules.yaml")
    world.repo.grant("reviewer", "write")
    pull.approve(by="reviewer")
    pull.finish_ci()
    lagging(world)
    world.github.faults.fail("PUT", "/merge$", after=True)
    pull.comment("@pytorchbot merge")
    world.wait(60)

    assert (pull.merged, len(world.requests("PUT"))) == (True, 1)
    (reply,) = pull.replies()
    assert "Merged" in reply


def test_viable_strict_follows_a_run_whose_end_the_list_does_not_show_yet(world):
    world.configure("viable_strict: {requires: [trunk]}")
    run = world.repo.start_run("trunk")
    lagging(world)
    run.finish()
    world.wait(30)
    assert world.repo.branches.get("viable/strict") == world.repo.sha()
