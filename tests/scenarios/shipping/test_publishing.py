"""Candidates, the final tag and the draft release."""

import pytest

from bot.model.errors import Refusal
from tests.ci_logs import ADD, log_of
from tests.releasing import BRANCH
from tests.world import REPO


def ship_a_pick(release, name):
    pull = release.land({f"{name}.py": "1\n"}, f"Add {name}", by="ada")
    tip = release.picked(pull).merge("squash")
    release.pass_ci()
    return tip


@pytest.mark.slow
def test_a_release_goes_from_candidates_to_a_draft_and_on_to_a_patch(world, release):
    repo = world.repo
    repo.tag("v0.9.0", at=repo.objects.commit(repo.sha()).parents[0])
    world.configure("release: {after_publishing: [Upload the wheels]}")
    assert "no candidate yet" in release.say("release publish")
    release.pass_ci()
    cut = repo.sha(BRANCH)
    assert "would be tagged" in release.say("release rc --dry-run")
    assert "`v1.0.0-rc1` is tagged" in release.say("release rc")
    assert "no new candidate" in release.say("release rc")
    second = ship_a_pick(release, "fix")
    said = release.say("release rc")
    assert "1 change since `v1.0.0-rc1`" in said and "Add fix" in said
    late = ship_a_pick(release, "late")
    release.say("release waive v1.0.0-rc2 -m it waits for 1.0.1")
    assert "would be tagged" in release.say("release publish --dry-run")
    assert (repo.releases, release.tracker.state) == ([], "open")

    said = release.say("release publish")

    (draft,) = repo.releases
    assert (draft.tag_name, draft.draft, release.tracker.state) == ("v1.0.0", True, "closed")
    assert "Add fix by @ada" in draft.body and "Add late" not in draft.body
    assert all(
        part in said for part in (f"{repo.html_url}/releases)", "Upload the wheels", "Not in it", late)
    )
    assert "`v1.0.0` is published" in release.verdict
    assert world.web.get(f"/api/release/{REPO}/{BRANCH}").json()["verdict"] == "published"
    draft.edit(body="Edited by hand")
    release.say("release publish")
    assert "release cut 1.0.1" in release.say("release rc")
    assert [one.body for one in repo.releases] == ["Edited by hand"]

    release.say("release cut 1.0.1")
    release.tracker = world.thread(list(repo.issues.values())[-1])
    assert "1 change since `v1.0.0`" in release.say("release rc")
    release.say("release publish")
    assert "Add late" in repo.releases[1].body and "Add fix" not in repo.releases[1].body
    assert {tag: sha for tag, sha in repo.tags.items() if tag.startswith("v1")} == {
        "v1.0.0-rc1": cut,
        "v1.0.0-rc2": second,
        "v1.0.0": second,
        "v1.0.1-rc1": late,
        "v1.0.1": late,
    }


def test_publishing_closes_a_second_tracker_of_that_version_but_not_the_next_versions(world, release):
    release.pass_ci()
    release.say("release rc")
    second, patch = (
        world.repo.open_issue(f"[v{version}] Release Tracker", "Ask here.", labels=["release tracker"])
        for version in ("1.0.0", "1.0.1")
    )
    said = release.say("release publish --dry-run")
    assert f"would be closed, like its duplicate #{second.number}." in said and second.state == "open"

    assert f"is closed, like its duplicate #{second.number}." in release.say("release publish")
    assert (release.tracker.state, second.state, patch.state) == ("closed", "closed", "open")
    assert second.comments == []


def test_only_managers_ship_and_only_on_the_tracker(world, release, terminal):
    world.configure("release: {managers: [rhea]}")
    release.pass_ci()
    assert "write access" in release.say("release rc", by="contributor")
    assert "only release managers" in release.say("release publish")
    assert "can ship" in release.say("release ready")
    for user, cause in (("maintainer", "only release managers"), ("stranger", "write access")):
        with pytest.raises(Refusal, match=cause):
            terminal("rc", BRANCH, by=user)
    world.configure("")
    assert "unexpected" in release.say("release publish rc1")
    lookalike = world.open_issue("[v1.0.0] Release Tracker", by="stranger")
    lookalike.comment("@pytorchbot release rc", by="maintainer")
    lookalike.expect_reply("on a release tracker")
    assert world.repo.tags == {}


def test_numbers_go_on_from_tags_made_by_hand_and_none_is_moved(world, release):
    for tag in ("v1.0.0-rc9", "v1.0.0-rc10", "v1.0.1-rc30"):
        old = world.repo.tag(tag, at=BRANCH)
    ship_a_pick(release, "fix")
    assert "`v1.0.0-rc11` is tagged" in release.say("release rc")
    elsewhere = world.repo.tag("v1.0.0", at="main")
    assert "never moved" in release.say("release publish")
    assert (world.repo.tags["v1.0.0"], world.repo.tags["v1.0.0-rc10"], world.repo.releases) == (
        elsewhere,
        old,
        [],
    )


def test_publishing_judges_the_candidate_and_not_what_came_after_it(world, release):
    release.pass_ci()
    release.say("release rc")
    build = world.repo.start_run("wheels", ["build"], branch="v1.0.0-rc1").finish("failure", log=log_of(ADD))
    world.repo.commit({"stray.py": "1\n"}, branch=BRANCH)
    pick = release.picked(release.land({"a.py": "1\n"}, "Critical"))

    said = release.say("release publish")
    assert "wheels / build" in said and "Critical is open" in said and "no request" not in said
    assert "v1.0.0" not in world.repo.tags

    build.rerun_failed().finish("success")
    release.say(f"decline #{pick.number}")
    release.say("release waive v1.0.0-rc1 -m the stray commit can wait")
    release.say("release publish")
    assert world.repo.tags["v1.0.0"] == world.repo.tags["v1.0.0-rc1"]


def test_what_merged_after_the_candidate_holds_it_until_there_is_another(world, release):
    release.pass_ci()
    release.say("release rc")
    fix = ship_a_pick(release, "critical")
    assert "can ship" in release.verdict and "The branch has moved since" in release.verdict
    assert "the branch has moved since" in world.web.get(f"/release/{world.repo.full_name}/{BRANCH}").text

    said = release.say("release publish")
    assert all(part in said for part in ("nothing was tagged", fix, "release rc", "[`v1.0.0-rc1`]"))
    assert list(world.repo.tags) == ["v1.0.0-rc1"]

    release.say("release rc")
    assert "The branch has moved since" not in release.verdict
    release.say("release publish")
    assert world.repo.tags["v1.0.0"] == fix


def test_a_waiver_leaves_out_only_the_commits_that_it_saw(world, release):
    release.pass_ci()
    release.say("release rc")
    stray = world.repo.commit({"stray.py": "1\n"}, branch=BRANCH, message="Slip in")
    release.say(f"release waive {stray} -m harmless")
    assert "nothing was tagged" in release.say("release publish")

    assert "Slip in" in release.say("release waive v1.0.0-rc1 -m it can wait")
    world.repo.commit({"pin.txt": "1\n"}, branch=BRANCH, message="[RELEASE ONLY] Pin")
    assert "nothing was tagged" in release.say("release publish")

    release.say("release waive v1.0.0-rc1 -m both can wait")
    assert "by maintainer: both can wait" in release.say("release publish")
    assert world.repo.tags["v1.0.0"] == world.repo.tags["v1.0.0-rc1"]


@pytest.mark.parametrize("took_effect", [False, True])
@pytest.mark.slow
def test_a_fault_at_every_write_ends_in_one_of_everything(world, release, took_effect):
    release.pass_ci()
    world.wait(10)
    world.github.lag(reads=3)
    for step in ("rc", "publish"):
        for method, path in (("POST", "/git/refs"), ("POST", "/releases"), ("PATCH", r"/issues/\d+$")):
            world.github.faults.fail(method, path, after=took_effect)
        release.tracker.comment(f"@pytorchbot release {step}", by="maintainer")
        world.restart()
        world.wait(300)
        world.github.faults.clear()
    assert sorted(world.repo.tags) == ["v1.0.0", "v1.0.0-rc1"]
    assert (len(world.repo.releases), release.tracker.state) == (1, "closed")


@pytest.mark.slow
def test_a_terminal_ships_too_and_finishes_what_a_refusal_interrupted(world, release, terminal):
    assert terminal("rc", BRANCH).exit_code == 1
    release.pass_ci()
    assert "would be tagged" in terminal("rc", BRANCH, "--dry-run").stdout
    assert world.repo.tags == {}
    assert terminal("rc", BRANCH).stdout.startswith("v1.0.0-rc1 is tagged at")
    world.github.faults.fail("POST", "/releases", 403)
    assert terminal("publish", BRANCH).exit_code == 1
    world.repo.start_run("wheels", ["build"], branch="v1.0.0")

    assert world.repo.releases == []
    assert terminal("publish", "1.0.0").exit_code == 0
    assert (len(world.repo.releases), release.tracker.state) == (1, "closed")
    assert "is published" in release.verdict


def test_shadow_mode_tags_and_drafts_nothing(world, release):
    release.pass_ci()
    world.repo.tag("v1.0.0-rc1", at=BRANCH)
    world.settle()
    world.restart(shadow=True)
    before = len(world.writes())
    release.tracker.comment("@pytorchbot release publish\n@pytorchbot release cut 1.1", by="maintainer")
    assert len(world.writes()) == before
    assert list(world.repo.tags) == ["v1.0.0-rc1"]
