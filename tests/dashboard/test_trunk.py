"""The trunk and flakes pages, as someone on CI duty reads them."""

import pytest

from tests.ci_logs import ADD, OUTAGE, VIEW, log_of
from tests.world import REPO

LOST = object()


def land(world, results, workflow="ci", title="Change", event="push"):
    """`results` give each job's failures, None for a pass."""
    world.github.advance(600)
    sha = world.repo.commit({"ops.py": f"# {world.github.now()}\n"}, message=title)
    run = world.repo.start_run(workflow, list(results), event=event)
    finish(world, run, results)
    return sha, run


def finish(world, run, results):
    world.github.advance(60)
    for name, failure in results.items():
        if failure is LOST:
            run.job(name).finish("failure", failed_step=None).log = None
        else:
            run.job(name).finish("failure" if failure else "success", log=log_of(failure or ""))
    world.settle()


def page(world):
    return world.web.get(f"/api/trunk/{REPO}").raise_for_status().json()


def causes(world):
    return [(one["cause"], one["began"]["sha"], one["fixed_by"]) for one in page(world)["breakages"]]


def test_a_known_flake_blames_nobody_until_it_fails_three_times_in_a_row(world):
    _, run = land(world, {"test": ADD})
    finish(world, run.rerun(), {"test": None})
    land(world, {"test": None})
    first, _ = land(world, {"test": ADD}, title="Mend a typo in the docs")
    assert (causes(world), page(world)["newest"]["standing"]) == ([], "flaky")
    land(world, {"test": ADD})
    land(world, {"test": ADD})
    assert causes(world) == [(ADD, first, None)]


def test_a_breakage_that_was_reverted_is_no_flake_when_it_lands_again(world):
    land(world, {"test": None})
    first, _ = land(world, {"test": ADD})
    revert, _ = land(world, {"test": None}, title='Revert "Change"')
    again, _ = land(world, {"test": ADD})
    assert causes(world) == [(ADD, again, None), (ADD, first, revert)]


@pytest.mark.parametrize("fault", [LOST, OUTAGE])
def test_a_fault_of_the_machines_blames_nobody_and_shows_once_it_lasts(world, fault):
    land(world, {"test": None})
    land(world, {"test": fault}, title="Mend a typo in the docs")
    assert causes(world) == []
    for _ in range(2):
        land(world, {"test": fault})
    assert [one["infrastructure"] for one in page(world)["breakages"]] == [True]
    assert "No commit is to blame" in world.web.get(f"/trunk/{REPO}").text


def test_a_broken_nightly_stays_broken_however_many_commits_follow(world):
    land(world, {"models": None}, "nightly", event="schedule")
    broke, _ = land(world, {"models": ADD}, "nightly", event="schedule")
    with world.paused():
        for _ in range(22):
            land(world, {"test": None})
    assert (causes(world), page(world)["unfixed_count"]) == ([(ADD, broke, None)], 1)
    assert page(world)["newest"]["not_run"] == ["nightly / models"]


def test_a_rerun_changes_nothing_until_it_passes(world):
    land(world, {"test": None})
    broke, _ = land(world, {"test": ADD})
    _, run = land(world, {"test": ADD})
    run.rerun().cancel()
    run.rerun()
    world.settle()
    assert causes(world) == [(ADD, broke, None)]
    finish(world, run, {"test": None})
    assert (causes(world), page(world)["unfixed_count"]) == ([], 0)


@pytest.mark.parametrize("still_fails", [False, True])
def test_a_renamed_job_inherits_the_cause(world, still_fails):
    land(world, {"lint": None, "test": None})
    broke, _ = land(world, {"lint": None, "test": ADD})
    renamed, _ = land(world, {"lint": None, "unit tests": ADD if still_fails else None})
    assert causes(world) == [(ADD, broke, None if still_fails else renamed)]
    mended, _ = land(world, {"lint": None, "unit tests": None})
    assert causes(world) == [(ADD, broke, mended if still_fails else renamed)]


def test_a_job_that_is_skipped_is_not_gone_and_one_that_stays_away_is(world):
    land(world, {"lint": None, "test (linux)": None})
    land(world, {"lint": None, "test (linux)": ADD})
    for _ in range(3):
        world.repo.commit({"ops.py": f"# {len(world.repo.runs)}\n"})
        run = world.repo.start_run("ci", ["lint", "docs", "test"])
        run.job("test").finish("skipped")
        run.finish()
    world.settle()
    assert page(world)["unfixed_count"] == 1
    for _ in range(3):
        land(world, {"lint": None})
    assert [one["ending"] for one in page(world)["breakages"]] == ["removed"]


def test_a_test_is_fixed_while_another_of_its_job_still_fails(world):
    land(world, {"test": None})
    broke, _ = land(world, {"test": f"{ADD}\n{VIEW}"})
    land(world, {"test": "ops.c:3:1: error: expected ';' before '}' token"})
    assert (ADD, broke, None) in causes(world), "a failed build hides the tests"
    land(world, {"test": f"{VIEW}\n!!!!!!!! stopping after 1 failures !!!!!!!!\n=== 1 failed in 2.1s ==="})
    assert (ADD, broke, None) in causes(world), "so does a run that stops at its first failure"
    mended, _ = land(world, {"test": VIEW})
    assert {(ADD, broke, mended), (VIEW, broke, None)} <= set(causes(world))


def test_the_status_comment_names_the_same_beginning_and_fix(world):
    land(world, {"test": VIEW})
    broke, _ = land(world, {"test": f"{ADD}\n{VIEW}"})
    pull = world.open_pull(files={"other.py": "1\n"})
    mended, _ = land(world, {"test": VIEW})
    finish(world, pull.start_run("ci", ["test"]), {"test": ADD})
    assert (ADD, broke, mended) in causes(world)
    assert f"/commit/{broke}" in pull.status_comment and f"/commit/{mended}" in pull.status_comment


def test_a_workflow_that_failed_to_start_is_a_cause_until_it_starts(world):
    land(world, {"test": None})
    broke = world.repo.commit({"ops.py": "1\n"})
    world.repo.start_run("ci", []).finish("startup_failure")
    world.settle()
    assert causes(world) == [(None, broke, None)]
    mended, _ = land(world, {"test": None})
    assert causes(world) == [(None, broke, mended)]


def test_a_commit_with_only_a_docs_job_has_not_passed_and_a_sev_is_shown(world):
    land(world, {"build": None, "test": None})
    assert page(world)["newest"]["standing"] == "passed"
    land(world, {"docs": None}, "docs")
    world.open_issue("Runners are down", labels=["ci: sev"], by="maintainer")
    text = world.web.get(f"/trunk/{REPO}").text
    assert "Partly run" in text and "1 of 2 jobs" in text and "Runners are down" in text


def test_why_viable_strict_lags_is_summed_up_over_all_commits(world):
    world.configure("viable_strict: {requires: [ci]}")
    land(world, {"test": None})
    with world.paused():
        land(world, {"docs": None}, "docs")
        for _ in range(12):
            tip, _ = land(world, {"test": ADD})
    viable = page(world)["viable"]
    assert [(one["state"], one["commits"]) for one in viable["reasons"]] == [("failure", 12), ("not run", 1)]
    assert (len(viable["held"]), viable["reasons"][0]["newest"]) == (13, tip)
    text = world.web.get(f"/trunk/{REPO}").text
    assert text.index("Why viable/strict lags") < text.index("Where each cause began")


def test_a_flake_counts_once_however_often_another_job_is_rerun(world):
    world.configure('[{"name": "test", "captures": ["test_add"]}]', ".github/flaky-rules.json")
    run = world.open_pull().start_run("pull", ["test", "lint"])
    finish(world, run, {"test": ADD, "lint": VIEW})
    for _ in range(2):
        finish(world, run.rerun(["lint"]), {"lint": VIEW})
    assert world.web.get(f"/api/flakes/{REPO}").json()["failures"] == 1
