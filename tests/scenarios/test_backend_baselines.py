"""The shipped workflow: the checkout's own tests, baselines, and the page. The results are made up."""

import json
from pathlib import Path

import pytest

from backend_checks.targets import runs_on, select_targets
from tests.world import REPO

WORKFLOW = Path(__file__).parents[2] / "workflows/backend-checks.yml"
CASES = {"smoke": "add", "operators": "add", "generated": "op.cos.0", "models": "mv2"}
CHANGE = {"backends/cadence/aot/passes.py": "1\n"}
WRONG = {"status": "failed", "stages": {"compare": "failed"}, "reasons": {"compare": "off by 0.5"}}
BROKEN_TEST = {
    "target": "cadence",
    "case": "tests.test_passes",
    "suites": ["tests"],
    "status": "failed",
    "stages": {"test": "failed"},
    "reasons": {"test": "test_fuse: AssertionError: 2 != 3"},
    "test_file": "backends/cadence/tests/test_passes.py",
    "failed_tests": ["test_fuse"],
    "tried_on_base": True,
}


@pytest.fixture(autouse=True)
def _workflow(world):
    world.configure("backends: {full_runs_per_day: 4}")
    world.configure(WORKFLOW.read_text(), ".github/workflows/backend-checks.yml")


def runs(world, pull=None):
    world.settle()
    return [run for run in world.repo.dispatched if run.inputs["pull"] == str(pull.number if pull else "")]


def finish(world, run, changes=None, *, every=None, more=(), suites=None, **fields):
    cells = [
        {
            "target": target.name,
            "case": CASES[suite],
            "suites": ["smoke", "operators"] if CASES[suite] == "add" else [suite],
            "status": "passed",
            "stages": {"lower": "passed", "compare": "passed"},
            "delegated": {f"aten.{CASES[suite].removeprefix('op.').removesuffix('.0')}": 1},
            "metrics": {"cycles": 200},
        }
        | (every or {})
        | (changes or {}).get(f"{target.name}/{CASES[suite]}", {})
        for target in select_targets(run.inputs["targets"].split(","))
        for suite in suites or run.inputs["suites"].split(",")
        if runs_on(suite, target.name)
    ]
    results = {"commit": run.inputs["commit"], "run_id": run.id, "cells": [*cells, *more], **fields}
    run.upload("backend-results", {"results.json": json.dumps(results)})
    run.add_job("report").finish("success")
    world.settle()


def green_pull(world, files=CHANGE, **details):
    pull = world.open_pull(by="maintainer", files=files, **details)
    pull.finish_ci("success")
    return pull


def gate(world, pull):
    return world.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion


def test_trunk_runs_everything_against_the_commit_checked_before_and_a_pull_request_against_its_base(world):
    first = world.repo.sha()
    with world.webhooks_lost():
        world.repo.commit({"a.py": "1\n"})
    second = world.repo.commit({"a.py": "2\n"})
    pull = green_pull(world)
    trunk, (own,) = runs(world)[-1].inputs, runs(world, pull)
    assert (trunk["commit"], trunk["base"], trunk["suites"]) == (second, first, "operators,generated,models")
    assert (own.inputs["base"], own.inputs["suites"], len(runs(world))) == (second, "smoke", 2)


def test_trunk_gets_only_the_smoke_suite_until_full_runs_are_configured(world):
    world.configure("")
    assert (runs(world)[-1].inputs["suites"], "base" in runs(world)[-1].inputs) == ("smoke", False)


def test_full_runs_stop_at_the_days_limit_and_then_take_up_the_tip(world):
    for number in range(5):
        world.wait(60)
        tip = world.repo.commit({"a.py": f"{number}\n"})
    *_, last = started = runs(world)
    assert len(started) == 4
    world.github.advance(24 * 3600)
    world.sweep()
    (late,) = runs(world)[4:]
    assert (late.inputs["commit"], late.inputs["base"]) == (tip, last.inputs["commit"])


def test_what_broke_in_a_commit_whose_run_crashed_is_not_taken_for_an_old_failure(world):
    (first,) = runs(world)
    finish(world, first)
    world.wait(60)
    world.repo.commit({"a.py": "1\n"})
    runs(world)[-1].add_job("report").finish("failure")
    world.wait(60)
    world.repo.commit({"a.py": "2\n"})
    assert runs(world)[-1].inputs["base"] == first.inputs["commit"]


def test_the_checkouts_tests_can_be_switched_off(world):
    world.configure("backends: {tests: false}")
    assert "base" not in runs(world, green_pull(world))[0].inputs


def test_a_regression_in_a_vendors_test_is_new_whatever_trunks_own_run_says_of_that_file(world):
    finish(world, runs(world)[-1], more=[BROKEN_TEST])
    pull = green_pull(world)
    finish(world, runs(world, pull)[0], more=[BROKEN_TEST])
    assert gate(world, pull) == "failure"
    assert "1 new failure" in pull.status_comment
    assert (
        "backends test ./backends/cadence/tests/test_passes.py::test_fuse --source ." in pull.status_comment
    )


@pytest.mark.parametrize(
    "outcome",
    [
        {"status": "known_failure", "known_failure": "It fails on the base too."},
        {"status": "unavailable", "stages": {"test": "unavailable"}},
    ],
)
def test_a_test_that_fails_on_the_base_or_lacks_a_tool_does_not_block(world, outcome):
    finish(world, runs(world)[-1])
    pull = green_pull(world)
    finish(world, runs(world, pull)[0], more=[BROKEN_TEST | outcome])
    assert gate(world, pull) == "success"
    assert "2 passed" not in pull.status_comment.partition("Backends:")[2].partition("\n")[0]


def test_a_lost_job_of_tests_blocks(world):
    pull = green_pull(world)
    finish(world, runs(world, pull)[0], missing=[{"target": "checkout", "suite": "tests"}])
    assert (gate(world, pull), "no results for checkout tests" in pull.status_comment) == ("failure", True)


def test_the_comment_says_what_was_not_tested(world):
    pull = green_pull(world, {"exir/passes.py": "1\n", "backends/arm/Npu.cpp": "1\n", "runtime/a.py": "1\n"})
    untested = [{"path": "exir/passes.py", "why": "not_run", "lines": [[3, 5], [9, 9]]}]
    finish(world, runs(world, pull)[0], untested=untested, from_checkout=["backends", "exir"])
    assert "`exir/passes.py`: nothing ran lines 3-5, 9" in pull.status_comment
    assert "compile no C or C++, so they did not test `backends/arm/Npu.cpp`" in pull.status_comment
    assert "take `runtime/` from the wheel" in pull.status_comment


def test_a_checkout_that_is_not_supported_is_said_to_be_so_and_does_not_block(world):
    pull = green_pull(world)
    stages = {"stages": {"export": "unavailable"}, "reasons": {"export": "checkout not supported: too old"}}
    finish(world, runs(world, pull)[0], every={"status": "unavailable", **stages})
    assert "Backends were not checked: checkout not supported" in pull.status_comment
    assert gate(world, pull) == "success"


def test_no_baseline_reads_as_no_baseline_and_the_bot_gets_one(world):
    world.configure("backends: {trunk_suites: [smoke]}")
    finish(world, runs(world)[-1])
    pull = green_pull(world, {"README.md": "Words\n"})
    pull.comment("@pytorchbot backends cadence nxp --suite models")
    pull.expect_reply("checking")
    slow = {"nxp-imxrt700/mv2": {"metrics": {"cycles": 2000}}}
    finish(world, runs(world, pull)[0], {"cadence/mv2": WRONG, **slow})
    for said in (pull.status_comment, world.web.get(f"/pr/{REPO}/{pull.number}").text):
        assert "no results to compare with" in said
        assert "Newly failing" not in said and "moved" not in said
    world.sweep()
    baseline = runs(world)[-1]
    asked = [baseline.inputs.get(name) for name in ("commit", "targets", "suites", "base")]
    assert (asked, len(runs(world))) == ([pull.merge_base, "cadence,nxp", "models", None], 3)
    finish(world, baseline, {"cadence/mv2": WRONG})
    assert "Failing on the merge base too: `cadence/mv2`" in pull.status_comment
    assert "+900.0%" in pull.status_comment
    assert (gate(world, pull), len(runs(world))) == ("success", 3)


def test_cells_without_a_baseline_are_named_beside_those_with_one(world):
    finish(world, runs(world)[-1], suites=["smoke"])
    pull = green_pull(world)
    finish(world, runs(world, pull)[0], suites=["smoke", "models"])
    assert "No baseline, as the merge base did not run them: `cadence/mv2`" in pull.status_comment
    assert "Nothing moved since" not in pull.status_comment
    assert "No baseline for 1 cell" in world.web.get(f"/pr/{REPO}/{pull.number}").text


def test_a_release_branch_gets_one_baseline_which_is_not_taken_for_trunk(world):
    finish(world, runs(world)[-1])
    world.repo.branch("release/1.0")
    tip = world.repo.commit({"version.txt": "1.4.1"}, branch="release/1.0")
    world.github.advance(60)
    for _ in range(2):
        green_pull(world, base="release/1.0")
    _, baseline = runs(world)
    finish(world, baseline)
    assert (baseline.inputs["commit"], len(runs(world))) == (tip, 2)
    assert world.web.get(f"/api/backends/{REPO}").json()["latest"]["sha"] == world.repo.sha()


def test_the_page_tells_failed_not_delegated_and_not_tested_apart_under_aten_names(world):
    changes = {
        "cadence/add": {"delegated": {"cadence.quantized_add": 1}},
        "xnnpack/add": WRONG | {"delegated": {}},
        "nxp-imxrt700/op.cos.0": {"delegated": {}, "undelegated": {"aten.cos": 1}},
    }
    (run,) = runs(world)
    finish(world, run, changes)
    latest = world.web.get(f"/api/backends/{REPO}").json()["latest"]
    states = {(name, on): one["state"] for name, row in latest["support"].items() for on, one in row.items()}
    assert all(name.startswith("aten.") for name in latest["support"])
    assert [states["aten.add", target] for target in ("cadence", "xnnpack")] == ["delegated", "failed"]
    assert [states["aten.cos", on] for on in ("nxp-imxrt700", "xnnpack")] == ["not_delegated", "not_tested"]
    page = world.web.get(f"/backends/{REPO}").text
    assert page.index("Operator support") < page.index("Failing") < page.index("Size and cycles")
    failing = page.partition("Failing")[2].partition("</section>")[0]
    assert run.html_url in failing and "backends run --target xnnpack --case add" in failing


def test_a_run_whose_jobs_all_died_does_not_empty_the_page(world):
    good = world.repo.sha()
    finish(world, runs(world)[-1])
    world.wait(60)
    world.repo.commit({"a.py": "1\n"})
    finish(world, runs(world)[-1], cells=[], missing=[{"target": "cadence", "suite": "models"}])
    page = world.web.get(f"/api/backends/{REPO}").json()
    assert page["latest"]["sha"] == good
    assert "none of the run's jobs left results" in page["broken_runs"][0]["detail"]


def test_the_page_shows_trunk_runs_that_crashed_or_were_lost(world):
    finish(world, runs(world)[-1])
    for conclusion in ("failure", "success"):
        world.wait(60)
        world.repo.commit({"a.py": conclusion})
        runs(world)[-1].add_job("report").finish(conclusion)
        world.wait(60)
    broken = world.web.get(f"/api/backends/{REPO}").json()["broken_runs"]
    assert [(one["state"], one["run_url"]) for one in broken] == [
        ("lost", runs(world)[2].html_url),
        ("crashed", runs(world)[1].html_url),
    ]
    assert "A later run left no results" in world.web.get(f"/backends/{REPO}").text
