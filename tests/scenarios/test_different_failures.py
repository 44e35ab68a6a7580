"""Failures that look like a known one, and are not: each stays unexcused in any order and after a rerun."""

import pytest

from tests.ci_logs import ADD, log_of
from tests.scenarios.test_triage_history import EXCUSED, failing_pull, land, run_test_job

MISMATCH = "FAILED tests/test_ops.py::test_add - AssertionError: Mismatched elements: {} / 300"
CRASH = 'tests/test_z.py Fatal Python error: Segmentation fault\n  File "tests/test_z.py", line 3 in test_z'
PLATFORMS = [f"test ({name})" for name in ("linux", "mac", "arm", "windows")]


@pytest.mark.parametrize("base_ends_first", [True, False])
@pytest.mark.parametrize(
    ("on_base", "worse", "said"),
    [
        ([MISMATCH.format(3)], [MISMATCH.format(300)], "the values differ"),
        (["tests/test_a.py ..  [ 66%]", CRASH], ["tests/test_a.py FF  [ 66%]", CRASH], "before it reported"),
    ],
    ids=["other values", "failures before a crash"],
)
def test_a_worse_failure_is_excused_only_once_it_is_trunks_again(
    world, base_ends_first, on_base, worse, said
):
    base = world.repo.start_run("pull", ["test"])
    if base_ends_first:
        run_test_job(base, *on_base)
    pull = failing_pull(world, *worse)
    world.settle()
    if not base_ends_first:
        run_test_job(base, *on_base)
    for _ in range(2):
        assert said in pull.status_comment
        assert EXCUSED not in pull.status_comment
        run_test_job(pull.runs[0].rerun_failed(), *worse)
    run_test_job(pull.runs[0].rerun_failed(), *on_base)
    assert EXCUSED in pull.status_comment
    assert ("did not run all its tests" in pull.status_comment) is (CRASH in on_base)


def test_trunks_flake_explains_one_failure_and_not_its_repeat(world):
    run = run_test_job(world.repo.start_run("pull", ["test"]), ADD)
    world.settle()
    run.rerun_failed().finish()
    pull = failing_pull(world, ADD)
    assert EXCUSED in pull.status_comment
    run_test_job(pull.runs[0].rerun_failed(), ADD)
    assert "2 times in a row" in pull.status_comment
    pull.runs[0].rerun_failed().finish()
    assert "only on a rerun" in pull.status_comment


@pytest.mark.parametrize("order", [PLATFORMS, PLATFORMS[::-1]])
def test_one_platforms_breakage_excuses_no_other(world, order):
    base = world.repo.start_run("pull", PLATFORMS)
    base.job("test (windows)").finish("failure", log=log_of(ADD))
    base.finish()
    pull = world.open_pull()
    run = pull.start_run(jobs=PLATFORMS)
    for name in order:
        run.job(name).finish("failure", log=log_of(ADD))
        world.settle()
    assert "3 new failures, 1 unrelated failure" in pull.status_comment


def test_the_gate_waits_until_a_job_has_really_run(world):
    land(world)
    pull = world.open_pull()
    pull.start_run(jobs=["test"]).finish("skipped")
    assert "Every job was skipped" in pull.status_comment
    assert "success" not in [write.body.get("conclusion") for write in world.writes() if write.body]
    pull.start_run(jobs=["test"]).finish()
    assert "CI passed" in pull.status_comment
    assert "success" in [write.body.get("conclusion") for write in world.writes() if write.body]
