"""A way through every conflict."""

import pytest

from bot.git.conflicts import UNMARKED
from tests.releasing import BRANCH, PICK, lines

LABEL = "cherry-pick conflict"


@pytest.fixture
def stuck(world, release):
    world.repo.commit({"ops.py": lines(n5="pinned")}, branch=BRANCH, message="[RELEASE ONLY] Pin")
    return release.land({"ops.py": lines(n5="fixed"), "new.py": "1\n"})


def test_without_draft_nothing_is_pushed_and_the_row_leads_to_the_hunks(release, stuck):
    stuck.comment(PICK)
    stuck.expect_reply(
        "nothing was pushed", "`ops.py:5`", f"{'<' * 7} {BRANCH}\npinned\n", "\nfixed\n", "--draft"
    )
    assert release.pick_branches() == []
    (reply,) = [one for one in stuck.comments if "nothing was pushed" in one.body]
    assert f"[conflict]({reply.html_url})" in release.row(stuck)


@pytest.mark.parametrize("by_setting", [False, True])
def test_a_draft_holds_the_markers_and_cannot_merge_until_they_are_gone(world, release, stuck, by_setting):
    world.configure(f"release: {{draft_on_conflict: {by_setting}}}")
    command = PICK + " --draft" * (not by_setting)
    stuck.comment(f"{command} --dry-run")
    stuck.expect_reply("would open a draft")
    world.github.faults.fail("POST", "/pulls$", after=by_setting)
    stuck.comment(command)
    stuck.expect_reply("the pick onto", "cannot merge", "\npinned\n")
    release.picked(stuck, command)

    (pick,) = release.picks()
    assert (pick.draft, pick.labels, release.pick_branches()) == (True, [LABEL], [pick.branch])
    assert f"{'<' * 7} {BRANCH}\npinned\n{'=' * 7}\nfixed\n" in world.repo.read("ops.py", pick.head_sha)
    assert world.repo.read("new.py", pick.head_sha) == "1\n"
    pick.set_draft(False)
    pick.expect_reply("so I made it a draft")
    assert (release.gate(pick), pick.draft) == ("failure", True)
    assert "with conflict markers" in release.row(stuck)

    pick.push({"ops.py": lines(n5="pinned and fixed")}, by="maintainer")
    assert (release.gate(pick), pick.labels) == ("success", [])
    assert "markers" not in release.row(stuck)
    pick.set_draft(False)
    pick.merge("squash")
    release.pass_ci()
    assert "can ship" in release.verdict


def test_a_conflict_that_leaves_no_marker_still_stops_the_merge(world, release):
    world.repo.commit({"ops.py": None}, branch=BRANCH)
    pick = release.picked(release.land({"ops.py": lines(n5="fixed")}), f"{PICK} --draft")
    assert "\nops.py\n" in world.repo.read(UNMARKED, pick.head_sha)
    assert release.gate(pick) == "failure"
    pick.push({UNMARKED: None}, by="maintainer")
    assert release.gate(pick) == "success"


def test_a_draft_has_the_commits_after_the_conflict_and_a_clean_pick_is_no_draft(world, release, stuck):
    with world.paused():
        pull = world.open_pull(files={"ops.py": lines(n5="again")})
        pull.push({"later.py": "1\n"})
        pull.merge("rebase")
    pick = release.picked(pull, f"{PICK} --draft")
    assert (len(pick.commits), world.repo.read("later.py", pick.head_sha)) == (2, "1\n")
    clean = release.picked(release.land({"other.py": "1\n"}), f"{PICK} --draft")
    assert (clean.draft, clean.labels) == (False, [])


def test_a_new_file_in_a_moved_directory_names_the_move(world, release):
    world.repo.branch(BRANCH, at=world.repo.commit({"old/a.py": lines(n1="a")}))
    move = release.land({"old/a.py": None, "new/a.py": lines(n1="a")}, "Move it")
    pull = release.land({"new/b.py": "B\n"})
    pull.comment(PICK)
    pull.expect_reply("trunk's `new` is `old`", f"Trunk moved it in #{move.number}", "It is clean after")


def test_the_longer_markers_of_a_file_that_both_sides_renamed_stop_the_merge(world, release):
    world.repo.commit({"ops.py": None, "ours.py": lines(n5="pinned")}, branch=BRANCH)
    pick = release.picked(release.land({"ops.py": None, "theirs.py": lines(n5="fixed")}), f"{PICK} --draft")
    assert f"\n{'<' * 8} " in world.repo.read("ours.py", pick.head_sha)
    pick.push({UNMARKED: None, "theirs.py": None}, by="maintainer")
    assert release.gate(pick) == "failure"


def test_a_draft_onto_a_branch_that_is_no_release_stays_one_until_its_markers_are_gone(world, release):
    world.repo.commit({"ops.py": lines(n5="pinned")}, branch="partner")
    pull = release.land({"ops.py": lines(n5="fixed")})
    pick = release.picked(pull, "@pytorchbot cherry-pick --onto partner -c docs --draft")
    assert (release.gate(pick), pick.draft, pick.labels) == ("failure", True, [LABEL])

    pick.set_draft(False)
    pick.expect_reply("so I made it a draft")
    with world.webhooks_lost():
        pick.set_draft(False)
    world.sweep()
    assert pick.draft

    pick.push({"ops.py": lines(n5="both")}, by="maintainer")
    pick.set_draft(False)
    assert (release.gate(pick), pick.draft, pick.labels) == ("success", False, [])


def test_a_pick_that_cannot_be_made_a_draft_again_gets_a_warning(world, release, stuck):
    pick = release.picked(stuck, f"{PICK} --draft")
    world.github.faults.fail("POST", "/graphql", 403)
    pick.set_draft(False)
    pick.expect_reply("Do not merge this")
    assert (release.gate(pick), pick.draft) == ("failure", False)
