import pytest

from bot.tasks.releases.gate import STATUS_CONTEXT
from tests.releasing import BRANCH, PICK, Releasing, lines


@pytest.fixture
def release(world):
    return Releasing(world)


def gate(world, pull):
    (status,) = [s for s in world.repo.checks.latest_statuses(pull.head_sha) if s.context == STATUS_CONTEXT]
    return status.state, status.description


def test_the_table_follows_a_pick_from_request_to_tag_to_a_revert_on_trunk(world, release):
    pull = release.land({"ops.py": lines(n5="fixed")})
    pick = release.picked(pull)
    pick.finish_ci("failure", log="FAILED test_add\n")
    assert "| open, CI failing |" in release.row(pull)

    pick.comment("@pytorchbot approve", by="maintainer")
    pick.expect_reply("approved for `release/1.0`")
    assert "| approved by maintainer" in release.row(pull)

    with world.paused():
        tip = pick.merge("squash")
        for tag in ("v1.0.0", "v1.0.0-rc10", "v1.0.0-rc2", "v0.9.0"):
            world.repo.tag(tag, at=tip)
    assert release.row(pull).endswith("| landed | `v1.0.0-rc2` |")

    revert = world.repo.commit(
        {"ops.py": lines()}, message=f"Undo\n\nThis reverts commit {pull.merge_commit_sha}."
    )
    assert f"**reverted on trunk** in {revert[:10]}" in release.row(pull)
    assert "Reverted on trunk but not on the branch (1)" in release.table


def test_requests_written_by_hand_are_checked_against_git_and_never_changed(world, release):
    with world.paused():
        forgotten = world.open_pull(files={"a.py": "A\n"}, title="Forgotten")
        forgotten.merge("squash")
        own = world.open_pull(base=BRANCH, files={"version.txt": "1.0\n"}, title="Set the version")
        own.merge("squash")
        stray = world.repo.commit({"stray.py": "S\n"}, branch=BRANCH, message="Slip something in")
        written = [
            release.tracker.comment(
                f"Link to landed trunk PR (if applicable):\r\n* {trunk}\r\n\r\nLink to release branch PR:\r\n"
                f"* {pick}\r\n\r\nCriteria Category:\r\n{category}",
                by="contributor",
            )
            for trunk, pick, category in [
                (f"#{forgotten.number}", "TBD", "critical | @everyone"),
                ("N/A", own.html_url, "release only"),
                ("#9999", "N/A", "a typing mistake"),
            ]
        ]

    assert "| requested |" in release.row(forgotten)
    assert "| landed |" in release.row(own)
    assert "@everyone" not in release.table
    assert f"no request covers (1)</summary>\n\n- {stray[:10]}" in release.table
    assert "Forgotten picks (2)" in release.table
    assert release.tracker.body == "Ask here."
    assert [comment.earlier_bodies for comment in written] == [[], [], []]

    before = len(world.writes())
    world.sweep()
    assert len(world.writes()) == before


def test_a_pick_with_conflict_markers_cannot_merge_until_they_are_gone(world, release):
    rules = '[{name: all, patterns: ["*"], approved_by: [maintainer]}]'
    world.repo.commit(
        {".github/merge_rules.yaml": rules, ".github/lamplighter.yml": "merge: {enabled: true}"}
    )
    marked = lines(n5="<" * 7 + " HEAD", n6="=" * 7, n7=">" * 7 + " theirs")
    pick = world.open_pull(base=BRANCH, files={"ops.py": marked}, approved_by="maintainer")
    pick.finish_ci("success")
    assert gate(world, pick) == ("failure", "Conflict markers remain in ops.py:5.")
    assert "Conflict markers remain" in pick.status_comment

    pick.comment("@pytorchbot merge", by="maintainer")
    pick.expect_reply("Conflict markers remain")
    assert not pick.merged

    pick.push({"ops.py": lines(n5="resolved")})
    assert gate(world, pick)[0] == "success"


def test_only_managers_decide_and_an_approval_holds_for_one_commit(world, release):
    world.github.team("acme/releases", ["rhea"])
    world.repo.grant("rhea", "write")
    world.configure("release: {managers: [acme/releases]}")
    pull = release.land({"a.py": "A\n"})
    pick = release.picked(pull)

    pick.comment("@pytorchbot approve", by="maintainer")
    pick.expect_reply("only release managers")

    release.tracker.comment(f"@pytorchbot decline #{pick.number} -m too risky", by="rhea")
    assert "declined by rhea" in release.row(pull)
    assert gate(world, pick) == ("failure", "rhea declined this pick.")

    release.tracker.comment(f"@pytorchbot approve {pick.html_url}", by="rhea")
    assert "approved by rhea" in release.row(pull)
    assert gate(world, pick)[0] == "success"

    (recorded,) = [body for body in release.own_comments("decision") if "approved #" in body]
    pick.push({"a.py": "something else\n"})
    release.tracker.comment(recorded.replace(recorded.split()[-1].rstrip("."), pick.head_sha), by="stranger")
    assert "| open" in release.row(pull)


def test_a_declined_request_is_not_tried_again(world, release):
    release.land({"ops.py": lines(n5="one")}, "First")
    pull = release.land({"ops.py": lines(n5="two")}, "Second")
    pull.comment(PICK)
    pull.expect_reply("conflicts")

    release.tracker.comment(f"@pytorchbot decline #{pull.number}", by="maintainer")
    world.repo.commit({"ops.py": lines(n5="one")}, branch=BRANCH)

    assert "declined by maintainer" in release.row(pull)
    assert release.picks() == []


def test_a_phase_limits_the_classes_also_of_requests_made_before_it(world, release):
    pull = world.open_pull(files={"a.py": "A\n"})
    pull.comment(PICK)
    pull.expect_reply("has not landed yet")

    world.configure("release: {phases: {final: [critical]}, branch_phases: {release/1.0: final}}")
    pull.expect_reply("could not pick", "in phase `final`, which takes `critical` picks, not `docs`")

    pull.comment(PICK)
    pull.expect_reply("in phase `final`")
    assert "in phase `final`" in release.table


def test_a_request_written_by_hand_is_held_to_declines_phases_and_all_that_it_names(world, release):
    with world.paused():
        world.configure("release: {phases: {final: [critical]}, branch_phases: {release/1.0: final}}")
        first, second = (world.open_pull(files={name: name}, title=f"Add {name}") for name in "ab")
        first.merge("squash")
        second.merge("squash")
        pick = world.open_pull(base=BRANCH, files={"a": "a"}, title="Bring a")
        release.tracker.comment(
            f"Link to landed trunk PR: #{first.number} #{second.number}\n"
            f"Link to release branch PR: #{pick.number}\nCriteria Category: Documentation"
        )

    pick.comment("@pytorchbot approve", by="maintainer")
    pick.expect_reply("must start with a class")

    release.tracker.comment(f"@pytorchbot decline #{first.number}", by="maintainer")
    assert gate(world, pick) == ("failure", "maintainer declined this pick.")

    pick.merge("squash")
    assert "git does not find all that was requested" in release.table
