import pytest

from bot.app import App
from bot.model.errors import InputError
from bot.store.failures import Failures
from bot.store.releases import Releases
from bot.store.shadow import ShadowMode, WithheldWrites
from bot.tasks.failures import retry_failed
from tests import incidents
from tests.releasing import BRANCH, PICK, Releasing, lines
from tests.world import REPO

MERGING = {
    ".github/merge_rules.yaml": "- {name: all, patterns: ['*'], approved_by: [maintainer]}\n",
    ".github/pytorch-probot.yml": "mergebot: true\n",
}
LOG = "FAILED tests/test_ops.py::test_add - AssertionError: 1 != 2\n"


def test_shadow_mode_writes_nothing_and_shows_what_it_would_have_done(world):
    world.restart(shadow=True, dashboard_token="open-sesame-for-tests")
    world.repo.create_labels("bug", "ciflow/trunk", "release tracker")
    world.repo.branch("release/1.0")
    tracker = world.open_issue("[v1.0.0] Release Tracker", labels=["release tracker"], by="maintainer")
    world.configure("ciflow: {push_tags: [ciflow/trunk]}")
    pull = world.open_pull(by="maintainer", labels=["ciflow/trunk"])
    pull.finish_ci("failure", log="FAILED test_ops.py::test_add - AssertionError: 3\n")
    pull.comment("@pytorchbot label bug\n@pytorchbot retry")
    pull.merge("squash")
    pull.comment("@pytorchbot cherry-pick --onto release/1.0 -c docs")
    world.sweep()

    assert world.writes() == []
    assert (list(world.repo.tags), tracker.comments) == ([], [])
    assert not [branch for branch in world.repo.branches if "cherry-pick" in branch]
    withheld = WithheldWrites(world.services.db).newest(1000)
    told = "\n".join(f"{write.action} {write.content}" for write in withheld)
    for expected in ('"bug"', "refs/tags/ciflow/trunk/", "test_ops.py::test_add", "rerun", "cherry-pick-"):
        assert expected in told
    page = world.web.get("/shadow", headers={"Authorization": "Bearer open-sesame-for-tests"})
    assert f"POST issues/{pull.number}/comments" in page.text


def go_live(world):
    world.restart(shadow=False)
    world.sweep()


@pytest.mark.on_postgres
def test_a_merge_and_a_pick_that_wait_in_shadow_mode_are_never_carried_out(world):
    world.restart(shadow=True)
    world.repo.commit(MERGING)
    release = Releasing(world)
    pull = world.open_pull(files={"ops.py": lines(n5="fixed")}, approved_by="maintainer")
    pull.comment(f"@pytorchbot merge\n{PICK}")
    go_live(world)

    assert pull.status_comment
    pull.finish_ci()
    world.wait(700)
    assert not pull.merged
    pull.merge("squash")
    world.sweep()
    assert (release.picks(), pull.replies()) == ([], [])
    assert "Forgotten" not in release.table
    assert release.picked(pull)


def test_a_pick_that_shadow_mode_withheld_is_not_forgotten(world):
    world.restart(shadow=True)
    release = Releasing(world)
    release.land({"ops.py": lines(n5="fixed")}).comment(PICK)
    go_live(world)
    assert Releases(world.services.db, REPO).get(BRANCH).findings == ()
    assert "Forgotten" not in release.table


def test_no_command_from_shadow_mode_runs_whether_it_was_queued_lost_late_or_given_up(world):
    world.restart(shadow=True)
    world.repo.create_labels("bug")
    queued, lost, late, failed = (world.open_issue() for _ in range(4))
    world.github.faults.fail("GET", f"/{failed.number}/comments$", 422, times=3)
    failed.comment("@pytorchbot label bug")
    world.wait(60)
    world.github.faults.fail("GET", f"/{queued.number}/comments$", 502, times=3)
    queued.comment("@pytorchbot label bug")
    with world.webhooks_lost():
        lost.comment("@pytorchbot label bug")
    with world.paused():
        late.comment("@pytorchbot label bug")
        world.github.advance(1)
        world.restart(shadow=False)
    world.sweep()
    world.wait(600)
    assert world.writes() == []
    lost.comment("@pytorchbot help")
    lost.expect_reply("label")
    assert lost.labels == []


def test_a_mark_and_a_rerun_from_shadow_mode_end_with_it(world):
    world.restart(shadow=True)
    pull = world.open_pull()
    run = pull.start_run(jobs=["build", "test"])
    run.job("test").finish("failure", log=LOG)
    pull.comment("@pytorchbot retry\n@pytorchbot flaky test -m 'on busy runners'", by="maintainer")
    go_live(world)
    run.job("build").finish("success")
    world.wait(600)
    assert "Waiting for the author" in pull.status_comment
    assert "on busy runners" not in pull.status_comment
    assert not [request for request in world.writes() if "rerun" in request.path]


@pytest.mark.on_postgres
def test_a_merge_that_was_asked_for_live_outlasts_a_spell_of_shadow_mode(world):
    world.repo.commit(MERGING)
    pull = world.open_pull(approved_by="maintainer")
    pull.comment("@pytorchbot merge")
    pull.replies()
    world.restart(shadow=True)
    pull.finish_ci()
    assert not pull.merged
    go_live(world)
    pull.expect_reply("Merged")


def test_a_live_merge_that_is_cancelled_in_shadow_mode_stays_cancelled(world):
    world.repo.commit(MERGING)
    pull = world.open_pull(approved_by="maintainer")
    pull.comment("@pytorchbot merge")
    pull.replies()
    world.restart(shadow=True)
    pull.comment("@pytorchbot merge --cancel")
    go_live(world)
    pull.finish_ci()
    assert not pull.merged
    pull.expect_reply("no longer waiting")
    pull.expect_reply("Merge cancelled", "withdrew it")


def retry_all(world):
    db = world.services.db
    retry_failed(db, world.services.queue, [one.work.id for one in Failures(db).newest()])
    world.settle()


@pytest.mark.on_postgres
def test_live_work_outlasts_a_spell_of_shadow_mode_and_a_rename_in_it(world):
    world.repo.create_labels("bug")
    queued, failed = world.open_issue(), world.open_issue()
    world.github.faults.fail("GET", f"/{failed.number}/comments$", 422, times=3)
    failed.comment("@pytorchbot label bug")
    world.wait(60)
    failed.expect_reply("gave up")
    world.github.faults.fail("POST", f"/{queued.number}/labels$", 502, times=3)
    queued.comment("@pytorchbot label bug")
    world.restart(shadow=True)
    world.github.faults.clear()
    retry_all(world)
    world.github.rename(world.repo, "acme/gadgets")
    world.wait(600)
    world.sweep()
    assert (queued.labels, failed.labels) == ([], [])

    go_live(world)
    assert (queued.labels, failed.labels) == (["bug"], [])
    retry_all(world)
    assert (failed.labels, len(failed.comments)) == (["bug"], 1)


def test_a_late_command_from_one_spell_of_shadow_mode_stays_void_after_the_next(world):
    world.restart(shadow=True)
    world.repo.create_labels("bug")
    issue = world.open_issue()
    with world.webhooks_lost():
        issue.comment("@pytorchbot label bug")
        late = list(world.github.webhooks.pending)
    for shadow in (False, True, False):
        world.wait(60)
        world.restart(shadow=shadow)
    world.github.webhooks.pending += late
    world.sweep()
    assert issue.labels == []


@pytest.mark.on_postgres
@pytest.mark.parametrize("stays_in_shadow_mode", [False, True])
def test_shadow_mode_that_an_earlier_release_entered_after_being_live_is_void_too(
    world, monkeypatch, stays_in_shadow_mode
):
    world.repo.create_labels("bug")
    pull, queued, lost = world.open_pull(), world.open_issue(), world.open_issue()
    run = pull.start_run(jobs=["build", "test", "lint"])
    run.job("test").finish("failure", log=LOG)
    run.job("lint").finish("failure", log="FAILED tests/test_style.py::test_tabs - ValueError: a tab\n")
    pull.comment("@pytorchbot flaky lint -m 'asked live'", by="maintainer")
    pull.replies()
    world.wait(60)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("bot.app.switch_mode", lambda *args, shadow: None)
        world.restart(shadow=True)
    pull.comment("@pytorchbot retry\n@pytorchbot flaky test -m 'asked in shadow'", by="maintainer")
    world.github.faults.fail("GET", f"/{queued.number}/comments$", 502, times=3)
    queued.comment("@pytorchbot label bug")
    with world.webhooks_lost():
        lost.comment("@pytorchbot label bug")
    if stays_in_shadow_mode:
        world.restart()
    go_live(world)
    run.job("build").finish("success")
    world.wait(600)
    assert (queued.labels, lost.labels) == ([], [])
    assert "asked live" in pull.status_comment
    assert "asked in shadow" not in pull.status_comment
    assert not [request for request in world.writes() if "rerun" in request.path]


def test_an_incident_that_goes_on_gets_its_issue_after_shadow_mode(world):
    world.restart(shadow=True)
    incidents.set_up(world, experiments=False)
    incidents.land_pull(world, {"bug.py": ""})
    incidents.land_pull(world, {"other.py": ""})
    assert incidents.incidents(world) == []
    go_live(world)
    assert len(incidents.incidents(world)) == 1


@pytest.mark.on_postgres
def test_the_mode_does_not_change_under_a_running_process(world):
    world.services.queue.start(lambda work, crashes: None, 1)
    try:
        with pytest.raises(InputError, match="cannot enter shadow mode: another Lamplighter process"):
            App(world.services.settings.model_copy(update={"shadow": True}), world.github.now)
    finally:
        world.services.queue.stop()
    assert not ShadowMode(world.services.db).is_on()
