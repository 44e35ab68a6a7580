"""The steps of a release when they come in another order, or the branch moves between them."""

import json

from tests.releasing import BRANCH, PICK, lines


def publish(release):
    release.pass_ci()
    release.repo.tag("v1.0.0-rc1", at=BRANCH)
    assert "`v1.0.0` is tagged" in release.say("release publish")


def test_a_pick_asked_for_between_two_trackers_holds_the_patch_at_a_terminal_too(world, release, terminal):
    world.repo.commit({"ops.py": lines(n5="pinned")}, branch=BRANCH, message="[RELEASE ONLY] Pin")
    publish(release)
    stuck = release.land({"ops.py": lines(n5="fixed")}, "Stuck")
    stuck.comment(PICK)
    stuck.expect_reply("nothing was pushed")

    release.say("release cut 1.0.1")
    release.tracker = world.thread(list(world.repo.issues.values())[-1])

    assert "Stuck conflicts" in release.verdict
    ready = terminal("ready", "1.0.1")
    assert (ready.exit_code, "Stuck conflicts" in ready.stdout) == (1, True)
    world.sweep()
    assert len(release.own_comments("request")) == 1


def test_a_patch_that_has_no_tracker_yet_is_not_taken_for_the_published_version(world, release, terminal):
    publish(release)
    world.repo.commit({"stray.py": "1\n"}, branch=BRANCH)
    ready = terminal("ready", "1.0.1", "--json")
    found = json.loads(ready.stdout)
    assert (ready.exit_code, found["version"], found["verdict"]) == (1, "1.0.1", "held")


def test_a_candidate_that_was_forced_off_the_branch_is_not_published(world, release):
    cut = world.repo.sha(BRANCH)
    world.repo.commit({"pin.txt": "wrong\n"}, branch=BRANCH, message="[RELEASE ONLY] Pin")
    release.pass_ci()
    release.say("release rc")
    world.repo.move(f"refs/heads/{BRANCH}", cut, "maintainer")

    assert "`v1.0.0-rc1` is not on `release/1.0`" in release.say("release publish")
    assert list(world.repo.tags) == ["v1.0.0-rc1"]


def test_an_rc_that_is_finished_after_the_branch_moved_makes_no_second_tag(world, release):
    release.pass_ci()
    cut = world.repo.sha(BRANCH)
    world.github.faults.fail("POST", "/git/refs", after=True)
    with world.paused():
        release.tracker.comment("@pytorchbot release rc", by="maintainer")
        while world.github.webhooks.flush() + world.app.run_due():
            pass  # The clock stands still, so the second try is not due.
        assert world.repo.tags == {"v1.0.0-rc1": cut}
        assert not any("is tagged at" in one.body for one in release.tracker.comments)
        world.repo.commit({"pin.txt": "1\n"}, branch=BRANCH, message="[RELEASE ONLY] Pin")
        world.repo.start_run("trunk", ["test"], branch=BRANCH).finish("success")
    world.restart()
    world.wait(300)

    assert world.repo.tags == {"v1.0.0-rc1": cut}
    assert any(f"`v1.0.0-rc1` is tagged at {cut}" in one.body for one in release.tracker.comments)
    assert "`v1.0.0-rc2` is tagged" in release.say("release rc")


def test_a_patch_is_cut_on_the_branch_that_its_series_has(world, release):
    world.repo.branch("release/2.0.x")
    assert "`release/2.0.x` exists already" in release.say("release cut 2.0.1")
    assert "release/2.0" not in world.repo.branches


def test_a_patchs_tracker_that_opens_early_leaves_the_first_one_true(world, release):
    pick = release.picked(release.land({"a.py": "1\n"}))
    release.say(f"approve #{pick.number}")
    release.say("release cut 1.0.1")
    patch = world.thread(list(world.repo.issues.values())[-1])
    patch.comment(f"@pytorchbot decline #{pick.number}", by="maintainer")
    release.pass_ci()
    assert "`v1.0.0` can ship" in release.verdict

    release.say("release rc")
    release.say("release publish")
    assert "`v1.0.0` is published" in release.verdict
    release.tracker = patch
    assert (patch.state, "`v1.0.1`" in release.verdict) == ("open", True)
