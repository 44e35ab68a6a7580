"""The tracker stays right after picks are squashed, merged, closed or made by hand."""

import pytest

from tests.releasing import BRANCH, PICK, lines


@pytest.fixture
def stuck(world, release):
    """A request that conflicts until `release.needed` is on the branch."""
    world.repo.create_labels("release notes: arm")
    release.needed = release.land({"ops.py": lines(n5="one")}, "First")
    pull = release.land({"ops.py": lines(n5="two")}, "Second", labels=["release notes: arm"])
    pull.comment(PICK)
    pull.expect_reply("conflicts")
    return pull


def by_hand(world, original):
    files = {"ops.py": lines(n5="resolved another way")}
    return world.open_pull(
        base=BRANCH, files=files, title="My words", body=f"Cherry-pick of #{original.number}."
    )


@pytest.mark.parametrize("message", [None, ""], ids=["with its description", "with its title alone"])
def test_a_squashed_pick_with_prerequisites_is_whole(world, release, stuck, message, terminal):
    cut = world.repo.sha(BRANCH)
    release.picked(stuck, f"{PICK} --with-prerequisites").merge("squash", message=message)
    release.pass_ci()
    assert "| landed |" in release.row(stuck)
    assert "can ship" in release.verdict
    notes = terminal("notes", BRANCH, "--since", cut).stdout
    assert "- First by" in notes and "- Second by" in notes


def test_a_hand_pick_joins_its_request_inherits_its_label_and_keeps_its_approval(world, release, stuck):
    pick = by_hand(world, stuck)
    assert release.row(pick) == release.row(stuck)
    assert pick.labels == ["release notes: arm"]
    release.say(f"approve #{pick.number}")
    pick.merge("squash", message="")
    release.pass_ci()
    assert f"| #{stuck.number} | #{pick.number} |" in release.row(stuck)
    assert "| landed |" in release.row(stuck)
    assert "can ship" in release.verdict
    (row,) = world.web.get(f"/api/release/acme/widgets/{BRANCH}").json()["picks"]
    assert row["decision"] == {"approved": True, "by": "maintainer"}


def test_a_declined_hand_pick_stays_declined_once_it_is_closed(world, release, stuck):
    pick = by_hand(world, stuck)
    release.say(f"decline #{pick.number}")
    pick.close()
    world.repo.commit({"ops.py": lines(n5="one")}, branch=BRANCH)
    world.sweep()
    assert "declined by maintainer" in release.row(pick)
    assert release.picks() == []

    again = release.picked(stuck)
    assert release.gate(again) == "failure"
    release.say(f"approve #{again.number}")
    again.merge("squash")
    assert "Declined but landed" not in release.table


@pytest.mark.parametrize(("verb", "finding"), [("approve", None), ("decline", "Declined but landed")])
def test_a_decision_on_an_unrequested_pull_request_outlives_its_merge(world, release, verb, finding):
    own = world.open_pull(base=BRANCH, title="Tune it")
    release.say(f"{verb} #{own.number}")
    own.merge("squash")
    release.pass_ci()
    assert "| landed |" in release.row(own)
    assert (finding or "can ship") in release.table


@pytest.mark.parametrize("written", ["{sha}", "{short}", "{url}/commit/{sha}"])
def test_a_request_clears_a_commit_that_was_pushed_to_the_branch(world, release, written):
    sha = world.repo.commit({"stray.py": "1\n"}, branch=BRANCH, message="Hot fix")
    assert "no request covers" in release.verdict
    short = next(sha[:n] for n in range(7, 40) if not sha[:n].isdigit() and not sha[:n].isalpha())
    release.request(pick=written.format(sha=sha, short=short, url=world.repo.html_url))
    release.pass_ci()
    assert "can ship" in release.verdict
    assert "| Hot fix |" in release.table


def test_a_strangers_mistaken_requests_can_be_cleared(release):
    release.pass_ci()
    release.request("#9999", by="stranger")
    release.request("f" * 40, by="stranger")
    assert "Held by 2 things" in release.verdict
    assert "not a pull request" in release.say("decline #9998")
    assert "declined #9999" in release.say("decline #9999")
    release.say("release waive fffffff -m no such commit")
    assert "can ship" in release.verdict


def test_a_change_that_was_forced_off_trunk_is_picked_with_a_warning(world, release):
    before = world.repo.sha()
    pull = release.land({"a.py": "1\n"})
    world.repo.branch("main", at=before)
    for flag in (" --dry-run", ""):
        pull.comment(PICK + flag)
        pull.expect_reply("Trunk does not have this change")
