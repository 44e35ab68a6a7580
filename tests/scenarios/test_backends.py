"""The bot's side of the backend checks. Stories upload made-up results; the demo uploads real ones."""

import io
import json
import zipfile

import pytest

from backend_checks.targets import select_targets

WORKFLOW = """
name: Backend checks
run-name: Backend checks ${{ inputs.request }}
on:
  workflow_dispatch:
    inputs: {commit: {}, pull: {}, targets: {}, suites: {}, request: {}}
"""
ARM_CHANGE = {"backends/arm/operators/op_add.py": "1\n"}
ADD = "arm-ethos-u55/add"
WRONG = {
    "status": "failed",
    "stages": {"lower": "passed", "compare": "failed"},
    "reasons": {"compare": "off by 0.5"},
}


@pytest.fixture(autouse=True)
def _workflow(world):
    world.configure(WORKFLOW, ".github/workflows/backend-checks.yml")


def runs(world, pull=None):
    world.settle()
    return [
        run for run in world.repo.dispatched if run.inputs.get("pull", "") == str(pull.number if pull else "")
    ]


def results(run, changes=None):
    cells = [
        {
            "target": target.name,
            "case": "add",
            "suites": ["smoke", "operators"],
            "status": "passed",
            "stages": {"lower": "passed", "compare": "passed"},
            "delegated": {"aten.add": 1},
            "metrics": {"pte_bytes": 1000, "cycles": 200},
        }
        | (changes or {}).get(f"{target.name}/add", {})
        for target in select_targets(run.inputs["targets"].split(","))
    ]
    return {"commit": run.inputs["commit"], "run_id": run.id, "cells": cells}


def finish(world, run, changes=None, artifact=None):
    run.upload("backend-results", artifact or {"results.json": json.dumps(results(run, changes))})
    run.add_job("report").finish("success")
    world.settle()


def gate(world, pull):
    world.settle()
    return world.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion


def checked_pull(world, changes=None, base_changes=None):
    finish(world, runs(world)[-1], base_changes)
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.finish_ci("success")
    finish(world, runs(world, pull)[-1], changes)
    return pull


@pytest.mark.parametrize(
    ("path", "targets"),
    [
        ("backends/nxp/quantizer.py", ["nxp"]),
        ("backends/nxp/README.md", []),
        ("exir/passes.py", ["arm,cadence,cortex-m,nxp,portable,xnnpack"]),
    ],
)
def test_changed_paths_trigger_only_the_affected_vendors(world, path, targets):
    pull = world.open_pull(by="maintainer", files={path: "1\n"})
    world.sweep()
    assert [run.inputs["targets"] for run in runs(world, pull)] == targets


def test_a_label_and_the_command_add_only_what_is_not_yet_running(world):
    world.repo.create_labels("backends/nxp")
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.label("backends/nxp")
    pull.comment("@pytorchbot backends Cadence, arm-tosa-int")
    pull.expect_reply("checking `arm-tosa-int` and `cadence` (smoke)")
    pull.comment("@pytorchbot backends nxp")
    pull.expect_reply("already running")
    assert [run.inputs["targets"] for run in runs(world, pull)] == ["arm", "nxp", "cadence"]
    assert {(run.branch, run.inputs["commit"]) for run in runs(world, pull)} == {("main", pull.head_sha)}


def test_the_command_runs_finished_targets_again_and_the_later_result_counts(world):
    pull = checked_pull(world, {ADD: WRONG})
    pull.comment("@pytorchbot backends")
    pull.expect_reply("checking `arm`")
    finish(world, runs(world, pull)[1])
    assert gate(world, pull) == "success"


def test_an_unknown_target_and_a_missing_workflow_are_explained(world):
    pull = world.open_pull()
    pull.comment("@pytorchbot backends cadense")
    pull.expect_reply("Did you mean `cadence`?")
    world.configure(None, ".github/workflows/backend-checks.yml")
    pull.comment("@pytorchbot backends")
    pull.expect_reply("no workflow `backend-checks.yml`")


def test_a_forks_code_runs_only_on_an_approved_commit(world):
    pull = world.open_pull(files=ARM_CHANGE)
    pull.start_run("pull", ["build"], awaiting_approval=True)
    pull.comment("@pytorchbot backends nxp", by="maintainer")
    pull.expect_reply("once a maintainer has approved")
    assert runs(world, pull) == []
    assert "approve 1 workflow," in pull.status_comment
    pull.approve_runs()
    (run,) = runs(world, pull)
    assert run.inputs["targets"] == "arm,nxp"
    pull.push({"backends/arm/x.py": "steal()\n"})
    assert (runs(world, pull), run.conclusion) == ([run], "cancelled")
    assert "Backend checks / arm, nxp (smoke)" in pull.status_comment
    assert "nclassified" not in pull.status_comment


def test_enterprise_server_does_not_name_the_run_and_it_is_found_all_the_same(world):
    world.github.enterprise_server = True
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    world.wait(180)
    (run,) = runs(world, pull)
    finish(world, run, {ADD: WRONG})
    world.wait(120)
    assert "off by 0.5" in pull.status_comment


def test_a_new_push_cancels_the_old_run(world):
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.push({"backends/arm/x.py": "1\n"})
    old, new = runs(world, pull)
    assert (old.conclusion, new.conclusion, new.inputs["commit"]) == ("cancelled", None, pull.head_sha)


def test_reopening_starts_the_cancelled_run_again(world):
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.close()
    pull.reopen()
    assert [run.conclusion for run in runs(world, pull)] == ["cancelled", None]


def test_a_run_that_could_not_be_dispatched_blocks_until_it_is(world):
    world.github.faults.fail("POST", "/dispatches$", 502)
    world.github.faults.fail("POST", "/dispatches$", 422, times=3)
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.finish_ci("success")
    world.wait(200)
    pull.expect_reply("I gave up on `sync_backends`")
    assert (runs(world, pull), gate(world, pull), len(world.take_failures())) == ([], None, 1)
    world.sweep()
    assert len(runs(world, pull)) == 1


@pytest.mark.parametrize("after", [False, True])
def test_a_dispatch_that_fails_starts_exactly_one_run(world, after):
    world.github.faults.fail("POST", "/dispatches$", 502, after=after)
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    world.wait(200)
    assert len(runs(world, pull)) == 1


def test_the_comment_gets_the_grid_and_what_moved(world):
    moved = {"metrics": {"pte_bytes": 1010, "cycles": 260}, "delegated": {}, "undelegated": {"aten.add": 1}}
    pull = checked_pull(world, {ADD: moved})
    for expected in (
        "| `arm-ethos-u55` | ✅ 1 passed |\n",
        "Fell off the accelerator in `arm-ethos-u55/add`: `aten.add`",
        "| cycles | 200 | 260 | +30.0% ⚠️ over budget |",
        "| .pte size | 1,000 | 1,010 | +1.0% |",
    ):
        assert expected in pull.status_comment
    assert gate(world, pull) == "success"
    world.configure("backends: {regressions_block: true}")
    world.sweep()
    assert gate(world, pull) != "success"


def test_a_cell_that_was_checked_in_part_is_not_counted_as_passed(world):
    partial = {ADD: {"status": "partial", "stages": {"compare": "passed", "device": "unavailable"}}}
    assert "Backends: 1 partial, 5 passed;" in checked_pull(world, partial, partial).status_comment


def test_the_comment_says_when_changed_code_came_from_the_wheel(world):
    pull = world.open_pull(by="maintainer", files={"exir/passes.py": "1\n"})
    finish(world, runs(world, pull)[0])
    assert "take `exir/` from the wheel" in pull.status_comment


def test_a_newly_failing_cell_blocks_with_its_cause_and_a_command(world):
    pull = checked_pull(world, {ADD: WRONG})
    assert "off by 0.5" in pull.status_comment
    assert "`lamplighter backends run --target arm-ethos-u55 --case add --source ." in pull.status_comment
    assert gate(world, pull) == "failure"


@pytest.mark.parametrize(
    ("reason", "conclusion"), [("off by 0.5", "success"), ("the wrong shape", "failure")]
)
def test_a_cell_is_excused_only_by_the_same_cause_on_the_merge_base(world, reason, conclusion):
    pull = checked_pull(world, {ADD: WRONG}, base_changes={ADD: WRONG | {"reasons": {"compare": reason}}})
    assert gate(world, pull) == conclusion


def test_a_baseline_that_finishes_later_is_taken_up(world):
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.finish_ci("success")
    finish(world, runs(world, pull)[0], {ADD: WRONG})
    assert (gate(world, pull), "no results to compare" in pull.status_comment) == ("failure", True)
    finish(world, runs(world)[-1], {ADD: WRONG})
    assert gate(world, pull) == "success"


def bomb():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("results.json", b" " * 20_000_000)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("artifact", "problem"),
    [
        (lambda good: b"not a zip", "not a readable zip file"),
        (lambda good: bomb(), "unpacks to more than 8 MiB"),
        (lambda good: {"other.json": "{}"}, "holds no results.json"),
        (lambda good: {"results.json": json.dumps(good | {"commit": "a" * 40})}, "belongs to commit"),
        (lambda good: {"results.json": json.dumps(good | {"run_id": 1})}, "belongs to run 1"),
        (
            lambda good: {"results.json": json.dumps(good | {"cells": good["cells"][1:]})},
            "no results for arm-tosa-fp",
        ),
    ],
)
def test_an_unusable_artifact_is_never_a_pass(world, artifact, problem):
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.finish_ci("success")
    (run,) = runs(world, pull)
    finish(world, run, artifact=artifact(results(run)))
    assert problem in pull.status_comment
    assert gate(world, pull) == "failure"


def test_a_run_of_another_branchs_workflow_is_not_believed(world):
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.finish_ci("success")
    (genuine,) = runs(world, pull)
    world.repo.branch("forged")
    world.context().github.actions.dispatch("backend-checks.yml", "forged", genuine.inputs)
    finish(world, runs(world, pull)[1])
    assert gate(world, pull) is None


def test_runs_can_be_kept_away_from_trunks_cache(world):
    world.repo.branch("backend-checks")
    world.configure("backends: {dispatch_branch: backend-checks}")
    pull = checked_pull(world)
    assert (runs(world, pull)[0].branch, gate(world, pull)) == ("backend-checks", "success")


def test_the_sweep_finds_results_whose_webhooks_were_lost(world):
    pull = world.open_pull(by="maintainer", files=ARM_CHANGE)
    pull.finish_ci("success")
    (run,) = runs(world, pull)
    with world.webhooks_lost():
        finish(world, run)
    world.sweep()
    assert gate(world, pull) == "success"
