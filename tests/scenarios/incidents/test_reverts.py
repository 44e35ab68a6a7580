"""The culprit's revert: opened, landed, and each thing that must stop it."""

import pytest

from tests.evidence import ROUND, failure, land
from tests.incidents import incidents, land_pull, reverts, set_up, state, wait_for_culprit

STOP = "ci: disable-autorevert"


def break_trunk(world, files=None, **details):
    culprit = land_pull(world, files or {"bug.py": ""}, **details)
    issue = wait_for_culprit(world)
    culprit.expect_reply("broke trunk")
    return culprit, issue


def test_propose_opens_a_revert_that_is_ready_to_merge(world):
    set_up(world, "propose")
    world.repo.create_labels("release notes: none")
    culprit, issue = break_trunk(world)
    world.wait(2 * ROUND)
    world.sweep()
    (revert,) = reverts(world)
    assert revert.state == "open" and f"#{revert.number} reverts it" in issue.body
    assert world.repo.checks.named(revert.head_sha, "Lamplighter CI").conclusion == "success"

    landed = revert.merge("squash")
    world.wait(ROUND)
    culprit.expect_reply("This was **reverted**")
    assert issue.state == "closed" and f"The fix is {landed}" in issue.comments[-1].body


@pytest.mark.parametrize("lag", [0, 3])
def test_revert_lands_it_once_its_ci_shows_that_it_mends_the_failure(world, lag):
    set_up(world, "revert")
    world.github.lag(reads=lag, cancels=0)
    world.github.faults.fail("POST", r"/pulls$", 502, after=True)
    world.github.faults.fail("PUT", r"/merge$", 502, after=True)
    culprit, issue = break_trunk(world)
    (revert,) = reverts(world)
    assert not revert.merged and "to show on it that the failure is gone" in issue.body
    world.restart()
    world.wait(3 * ROUND)
    assert revert.merged and world.repo.read("bug.py") is None and reverts(world) == [revert]
    assert issue.state == "closed" and f"#{revert.number} has reverted it" in issue.body
    culprit.expect_reply("This was **reverted**")


def test_a_revert_that_does_not_mend_the_failure_is_not_landed(world):
    set_up(world, "revert")
    world.repo.ci.fail("test", when=lambda job: job.run.event == "pull_request", log=failure("add"))
    _, issue = break_trunk(world)
    world.wait(4 * ROUND)
    assert not reverts(world)[0].merged and "fails on it in the same way" in issue.body


def test_a_fix_that_lands_first_closes_the_revert(world):
    set_up(world, "revert")
    world.repo.ci.fail("test", when_present="odd.py", when=lambda job: not is_fixed(job), log=failure("odd"))

    def is_fixed(job):
        return world.repo.read("fix.py", world.repo.ci.tested(job.run)) is not None

    _, issue = break_trunk(world, {"odd.py": ""})
    land(world, {"fix.py": ""}, sampled=False)
    world.wait(2 * ROUND)
    (revert,) = reverts(world)
    assert (revert.merged, revert.state, issue.state) == (False, "closed", "closed")
    world.thread(revert).expect_reply("no longer calls for this revert")


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"title": 'Revert "Remove the bug"'}, "itself a revert"),
        ({"body": "Differential Revision: D1234"}, "exported from `D1234`"),
    ],
)
def test_some_changes_are_never_reverted_unasked(world, details, reason):
    set_up(world, "revert")
    _, issue = break_trunk(world, **details)
    assert reverts(world) == [] and reason in issue.body


def test_a_revert_that_conflicts_is_left_to_people(world):
    set_up(world, "revert")
    culprit = land_pull(world, {"bug.py": "A = 1\n"}, wait=1)
    land(world, {"bug.py": "A = 2\n"})
    issue = wait_for_culprit(world)
    culprit.expect_reply("broke trunk")
    assert reverts(world) == [] and "conflicts with later changes to `bug.py`" in issue.body


def test_only_so_many_are_opened_in_a_day(world):
    set_up(world, "propose", "  reverts_per_day: 1\n")
    world.repo.ci.fail("build", when_present="odd.py", log=failure("odd"))
    pulls = [land_pull(world, {name: ""}) for name in ("bug.py", "odd.py")]
    world.wait(5 * ROUND)
    assert len(reverts(world)) == 1 and "limit of 1 automatic revert a day" in incidents(world)[1].body
    world.wait(24 * 3600)
    world.sweep()
    assert len(reverts(world)) == 2 and [len(pull.replies()) for pull in pulls] == [1, 1]


@pytest.mark.parametrize("where", ["incident", "culprit", "revert", "another issue"])
def test_a_maintainers_label_stops_the_landing_at_once(world, where):
    set_up(world, "revert")
    culprit, issue = break_trunk(world)
    (revert,) = reverts(world)
    other = world.repo.open_issue("Hold all reverts", "", by="maintainer")
    thread = {"incident": issue, "culprit": culprit, "revert": revert, "another issue": other}[where]
    thread.label(STOP, by="maintainer")
    world.wait(2 * ROUND)
    assert not revert.merged and f"#{thread.number} has a label that forbids it" in issue.body

    thread.unlabel(STOP, by="maintainer")
    world.wait(60)
    assert revert.merged
    culprit.expect_reply("This was **reverted**")


def test_a_strangers_issue_switches_nothing_off(world):
    set_up(world, "propose")
    world.repo.open_issue("Stop", "", by="stranger", labels=[STOP])
    break_trunk(world)
    assert len(reverts(world)) == 1


@pytest.mark.parametrize("objection", ["push", "review", "close"])
def test_a_revert_that_people_have_taken_over_is_left_to_them(world, objection):
    set_up(world, "revert")
    break_trunk(world)
    (revert,) = reverts(world)
    {
        "push": lambda: revert.push({"extra.py": ""}, by="maintainer"),
        "review": lambda: revert.request_changes(by="maintainer"),
        "close": lambda: revert.close(by="maintainer"),
    }[objection]()
    world.wait(3 * ROUND)
    world.sweep()
    assert not revert.merged and reverts(world) == [revert]


def test_the_branchs_own_rules_still_hold(world):
    set_up(world, "revert")
    culprit, issue = break_trunk(world)
    world.repo.protect("main", reviews=1)
    world.wait(2 * ROUND)
    (revert,) = reverts(world)
    assert not revert.merged
    revert.approve(by="maintainer")
    world.wait(120)
    assert revert.merged and "has reverted it" in issue.body
    culprit.expect_reply("This was **reverted**")


def test_an_untested_revert_is_run_so_that_a_second_breakage_has_its_own_culprit(world):
    set_up(world, "propose")
    culprit, issue = break_trunk(world)
    title = f'Revert "Fuse the adds (#{culprit.number})" [unsampled]'
    revert = world.repo.commit({"bug.py": None}, message=title)
    again = world.repo.commit({"bug.py": "AGAIN = 1\n"})
    world.wait(6 * ROUND)
    first, second = incidents(world)
    assert first is issue and f"The fix is {revert}" in issue.comments[-1].body
    assert [state(one)["culprit"] for one in (first, second)] == [culprit.merge_commit_sha, again]
    assert culprit.replies() == [] and "came with no pull request" in second.body
    world.thread(reverts(world)[0]).expect_reply("no longer calls for this revert")


@pytest.mark.parametrize(("by", "opens_its_own"), [("ada", False), ("passer-by", True)])
def test_the_authors_own_revert_is_not_doubled(world, by, opens_its_own):
    set_up(world, "propose")
    culprit = land_pull(world, {"bug.py": ""})
    theirs = world.repo.open_pull(by=by, files={"bug.py": None}, title='Revert "Fuse the adds"')
    issue = wait_for_culprit(world)
    culprit.expect_reply("broke trunk")
    assert bool(reverts(world)) is opens_its_own
    assert (f"#{theirs.number} reverts it" in issue.body) is not opens_its_own

    theirs.close()
    world.sweep()
    assert len(reverts(world)) == 1
