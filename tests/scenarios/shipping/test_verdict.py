"""Can it ship? The same answer on the tracker, on the page and at a terminal."""

import json

import pytest

from tests.ci_logs import ADD, log_of
from tests.releasing import BRANCH, PICK, lines
from tests.world import REPO

MARKED = lines(n5="<" * 7 + " HEAD", n6="=" * 7, n7=">" * 7 + " theirs")


@pytest.mark.slow
def test_everything_that_holds_a_release_is_named_everywhere(world, release, terminal):
    with world.paused():
        world.repo.commit({"ops.py": MARKED}, branch=BRANCH, message="Resolve <b>badly</b>")
        stuck = release.land({"ops.py": lines(n5="fixed")}, "Stuck")
        waiting = world.open_pull(files={"w.py": "1\n"}, title="Waiting")
    for pull in (stuck, waiting):
        pull.comment(PICK)
        pull.replies()
    opened, approved = (release.picked(release.land({name: "1\n"}, name)) for name in ("Opened", "Approved"))
    release.say(f"approve #{approved.number}")
    world.repo.start_run("trunk", ["test"], branch=BRANCH).finish("failure", log=log_of(ADD))
    world.settle()

    ready = terminal("ready", BRANCH)
    page = world.web.get(f"/release/{REPO}/{BRANCH}").text
    assert release.verdict.split("\n")[1] == "## ⛔ `v1.0.0` cannot ship yet"
    assert ready.exit_code == 1
    for shown in (release.verdict, ready.stdout, page, release.say("release rc")):
        for trouble in (
            "trunk / test",
            "ops.py:5",
            "Stuck conflicts with the branch",
            "Waiting is requested",
            "Opened is open",
            "Approved is approved, but not merged",
            "no request covers it",
        ):
            assert trouble in shown
    assert f"`#{opened.number}`" in release.verdict
    assert "<b>" not in page + release.verdict
    assert "Cannot ship yet" in world.web.get(f"/release/{REPO}").text
    assert world.repo.tags == {}


def test_the_verdict_follows_the_tips_ci(world, release, terminal):
    assert "CI has not run" in release.verdict
    run = world.repo.start_run("trunk", ["test"], branch=BRANCH)
    assert "CI is still running" in release.verdict
    run.finish("success")
    assert "can ship" in release.verdict
    ready = terminal("ready", "1.0.0", "--json")
    assert (ready.exit_code, json.loads(ready.stdout)["ready"]) == (0, True)

    world.repo.checks.set_status(world.repo.sha(BRANCH), "scanner", "failure")
    assert "scanner" in release.verdict


def test_a_failure_that_came_with_the_cut_holds_it_and_its_waiver_covers_no_other(world, release):
    world.repo.start_run("trunk", ["test"]).finish("failure", log=log_of(ADD))
    assert "CI failed" in release.verdict

    assert "waived this" in release.say("release waive CI -m known, and harmless @everyone")
    assert "can ship" in release.verdict
    assert "by maintainer: known, and harmless @\u200beveryone" in release.verdict

    world.repo.start_run("wheels", ["build"], branch=BRANCH).finish("failure", log=log_of(ADD))
    assert "cannot ship yet" in release.verdict


def test_a_waiver_needs_a_manager_a_reason_and_something_to_waive(world, release, tmp_path):
    world.repo.grant("rhea", "write")
    world.configure("release: {managers: [rhea]}")
    stray = world.repo.commit({"stray.py": "1\n"}, branch=BRANCH, message="Slip in")
    release.pass_ci()

    assert "only release managers" in release.say(f"release waive {stray} -m fine")
    assert "and why" in release.say(f"release waive {stray}", by="rhea")
    assert "I waived nothing" in release.say(f"release waive {stray} #77 -m fine", by="rhea")
    assert "would waive" in release.say(f"release waive {stray[:8]} -m fine --dry-run", by="rhea")
    assert "cannot ship yet" in release.verdict

    record = release.say(f"release waive {stray[:8]} -m fine", by="rhea")
    world.restart(data_dir=tmp_path / "empty", database_url=None)
    world.context().refresh_repository()
    world.sweep()
    assert "can ship" in release.verdict

    next(one for one in release.tracker.comments if one.body == record).delete()
    for forger in ("stranger", "maintainer"):
        release.tracker.comment(record, by=forger)
    assert "cannot ship yet" in release.verdict


def test_a_waiver_given_at_a_terminal_counts_on_the_tracker(world, release, terminal):
    pick = release.picked(release.land({"a.py": "1\n"}))
    release.pass_ci()
    terminal("waive", BRANCH, str(pick.number), "-m", "waits for 1.0.1")
    assert "can ship" in release.verdict
    assert "waits for 1.0.1" in world.web.get(f"/release/{REPO}/{BRANCH}").text


def test_a_reader_who_cannot_see_roles_takes_the_bots_word_for_a_waiver(world, release, terminal):
    with world.webhooks_lost():
        terminal("waive", BRANCH, "ci", "-m", "it ran elsewhere")
    early = terminal("ready", BRANCH, by="stranger")
    assert (early.exit_code, "of maintainer do not count here" in early.stdout) == (1, True)

    world.sweep()
    for token in (world.github.token("stranger"), world.github.workflow_token(world.repo), ""):
        ready = terminal("ready", BRANCH, token=token)
        assert (ready.exit_code, "it ran elsewhere" in ready.stdout) == (0, True), ready.output


def test_a_missing_branch_holds_it(world, release, terminal):
    release.pass_ci()
    world.repo.move(f"refs/heads/{BRANCH}", None, "maintainer")
    assert "release/1.0 does not exist" in release.verdict
    assert "does not exist" in world.web.get(f"/release/{REPO}/{BRANCH}").text
    assert "does not exist" in release.say("release rc")
    assert terminal("ready", BRANCH).exit_code == 1


def test_phases_change_by_command_and_on_their_dates(world, release, terminal):
    world.configure("release: {phases: {open: [docs, critical], final: [critical]}}")
    day = world.github.now().date().fromordinal(world.github.now().toordinal() + 2)
    assert "`open` or `final`" in release.say("release phase last")
    release.say("release phase Open")
    terminal("phase", BRANCH, "final", "--from", str(day))
    assert "in phase `open`" in release.table
    assert f"`final` from {day}" in release.table
    pick = release.picked(release.land({"a.py": "1\n"}))

    world.wait(2 * 24 * 3600)
    world.sweep()
    assert "in phase `final`" in release.table
    assert "not `docs`" in release.say(f"approve #{pick.number}")
    late = release.land({"b.py": "1\n"})
    late.comment(PICK)
    late.expect_reply("in phase `final`")
