"""Jobs that tell late or seldom, and failures that hide each other."""

from tests.evidence import ROUND, failure, land
from tests.incidents import incidents, land_pull, reverts, set_up, state, wait_for_culprit


def add_nightly(world, bug, log):
    """Gives a function that plays a night."""
    triggers = "on: {schedule: [{cron: '0 0 * * *'}], push: {tags: [ciflow/nightly/*]}}"
    land(world, {".github/workflows/nightly.yml": f"name: nightly\n{triggers}\n"})
    world.repo.ci.define("nightly", ["wheels"], minutes=10)
    world.repo.ci.fail("wheels", when_present=bug, log=log)

    def night(wait=ROUND):
        world.repo.start_run("nightly", ["wheels"], event="schedule")
        world.wait(wait)

    night()
    return night


def test_a_slow_job_that_fails_after_the_fix_opens_no_second_issue(world):
    set_up(world)
    land(world, {"bug.py": ""})
    slow = world.repo.start_run("apple", ["test-macos"])
    world.wait(ROUND)
    land(world, {"bug.py": None})
    (issue,) = incidents(world)
    assert issue.state == "closed"

    slow.job("test-macos").finish("failure", log=failure("add"))
    slow.finish()
    assert incidents(world) == [issue]

    # The fix has not mended this job after all.
    world.repo.start_run("apple", ["test-macos"]).job("test-macos").finish("failure", log=failure("add"))
    assert [one.state for one in incidents(world)] == ["closed", "open"]


def test_the_culprit_stays_named_while_a_nightly_has_yet_to_see_the_fix(world):
    set_up(world)
    night = add_nightly(world, "bug.py", failure("add"))
    culprit = land_pull(world, {"bug.py": ""})
    issue = wait_for_culprit(world)
    culprit.expect_reply("broke trunk")
    land(world)
    night()
    fix = land(world, {"bug.py": None})
    assert (state(issue)["culprit"], culprit.replies()) == (culprit.merge_commit_sha, [])
    night()
    assert (incidents(world), issue.state, culprit.replies()) == ([issue], "closed", [])
    assert f"The fix is {fix}" in issue.comments[-1].body


def test_a_nightly_that_passes_many_commits_later_is_called_fixed(world):
    set_up(world, experiments=False)
    night = add_nightly(world, "wheel_bug.py", failure("wheel"))
    land(world, {"wheel_bug.py": ""})
    night()
    night()
    (issue,) = incidents(world)
    with world.webhooks_lost():
        fix = world.repo.commit({"wheel_bug.py": None}, message="Mend [unsampled]")
        for step in range(20):
            world.repo.commit({"day.py": f"{step}\n"}, message="Go on [unsampled]")
    land(world)
    night()
    assert issue.state == "closed" and fix[:10] in issue.comments[-1].body


def test_a_fix_that_uncovers_an_older_breakage_is_not_blamed(world):
    """The job's script stops at the first suite that fails."""
    set_up(world)
    later_suite = failure("load").replace("tests/test_ops.py", "runtime/test_loader.py")
    world.repo.ci.fail(
        "test",
        when_present="loader.py",
        when=lambda job: world.repo.read("bug.py", job.run.sha) is None,
        log=later_suite,
    )
    world.repo.commit({"bug.py": ""})
    land(world, {"loader.py": ""})
    fix = land_pull(world, {"bug.py": None})
    world.wait(5 * ROUND)
    assert "test_load" in incidents(world)[-1].title
    assert (state(incidents(world)[-1])["culprit"], fix.replies()) == (None, [])


def test_incidents_that_people_have_closed_leave_room_for_new_ones(world):
    set_up(world, extra="  open_limit: 1\n", experiments=False)
    world.repo.ci.fail("build", when_present="odd.py", log=failure("odd"))
    land(world, {"bug.py": ""})
    incidents(world)[0].close(by="maintainer")
    land(world, {"odd.py": ""})
    assert [issue.state for issue in incidents(world)] == ["closed", "open"]


def test_a_revert_is_not_landed_on_top_of_someone_elses(world):
    set_up(world, "revert")
    culprit = land_pull(world, {"bug.py": ""})
    issue = wait_for_culprit(world)
    culprit.expect_reply("broke trunk")
    (revert,) = reverts(world)
    revert.label("ci: disable-autorevert", by="maintainer")
    world.wait(2 * ROUND)
    world.repo.commit({"bug.py": None}, message=f'Revert "Fuse the adds (#{culprit.number})"')
    revert.unlabel("ci: disable-autorevert", by="maintainer")
    world.wait(2 * ROUND)
    assert (revert.merged, revert.state, issue.state) == (False, "closed", "closed")
    world.thread(revert).expect_reply("no longer calls for this revert")
