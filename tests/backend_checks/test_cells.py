"""Real cells, all from one fork server."""

import fnmatch
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from backend_checks.catalog import all_cases, generated_case
from backend_checks.jobs import GENERATOR, Limits, environment, job_for
from backend_checks.known_failures import load_known_failures
from backend_checks.report import installed_versions
from backend_checks.runner import Runner
from backend_checks.spec import Cell
from backend_checks.targets import all_targets, select_targets
from backend_checks.tools import NEUTRON_SDK

pytestmark = [pytest.mark.backends, pytest.mark.xdist_group("backend cells")]

CASES = {case.name: case for case in all_cases([Path(__file__).with_name("own_cases.py")])}
ADDING_FVP = f"""#!{sys.executable}
import array, os, pathlib, sys
os.chdir(next(word.partition("=")[2] for word in sys.argv if "semihosting-cwd" in word))
x, y = (array.array("f", pathlib.Path(name).read_bytes()) for name in ("i0.bin", "i1.bin"))
pathlib.Path("out-0.bin").write_bytes(array.array("f", map(sum, zip(x, y))).tobytes())
"""


def named(name):
    target, case = name.split("/")
    return Cell(select_targets([target])[0], CASES.get(case) or generated_case(case))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("a folder with spaces")


@pytest.fixture(scope="module")
def runner(out):
    known = load_known_failures(installed_versions()["executorch"])
    runner = Runner(all_targets(), out / "a b", None, known, preload=[GENERATOR])
    with pytest.MonkeyPatch.context() as patch, runner:
        # Where one test puts its stand-in for the FVP.
        patch.setenv("PATH", str(out), prepend=os.pathsep)
        patch.setenv("LAMPLIGHTER_ARM_ETHOS_U55_RUNNER", __file__)
        yield runner


@pytest.fixture
def run(runner):
    return lambda name, **limits: next(iter(list(runner.run([named(name)], Limits(**limits)))))


@pytest.fixture
def files(out):
    return lambda result: out / "a b/cells" / result.name


@pytest.mark.parametrize(
    ("name", "delegated"),
    [
        ("arm-tosa-fp/detach_copy", {"aten.add", "aten.detach_copy"}),
        ("arm-tosa-int/view_copy", {"aten.add", "aten.view_copy"}),
        ("arm-vgf-fp/sub", {"aten.sub"}),
        ("arm-vgf-int/conv_relu", {"aten.convolution", "aten.relu"}),
        ("cadence/add", {"cadence.quantized_add"}),
        ("cortex-m/conv_relu", {"cortex_m.quantized_conv2d"}),
        ("xnnpack/linear", {"aten.linear"}),
        ("portable/add", set()),
    ],
)
def test_a_cell_is_compiled_and_compared(run, files, name, delegated):
    result = run(name)
    assert (result.status, result.cause, set(result.delegated)) == ("passed", None, delegated)
    assert result.metrics.error <= result.metrics.tolerance
    pte = (files(result) / "program.pte").read_bytes()
    assert (len(pte), pte[4:6]) == (result.metrics.pte_bytes, b"ET")


def test_nxp_is_compared_but_makes_no_pte_without_its_sdk(run, files):
    result = run("nxp-imxrt700/conv_relu")
    assert (result.stages["compare"], set(result.delegated)) == ("passed", {"aten.convolution", "aten.relu"})
    expected = ("passed", "passed", True) if NEUTRON_SDK.present() else ("partial", "unavailable", False)
    assert (result.status, result.stages["compile"], (files(result) / "program.pte").exists()) == expected


@pytest.mark.skipif(NEUTRON_SDK.present(), reason="NXP's SDK is installed, so nothing stands in for it")
def test_the_stand_in_for_nxps_sdk_refuses_to_compile(runner, files):
    cell = named("nxp-imxrt700/add")
    [result] = runner.run([replace(cell, target=replace(cell.target, tools=()))], Limits())
    assert result.failed_stage == "compile" and "Neutron SDK is not installed" in result.cause
    assert not (files(result) / "program.pte").exists()


def test_what_an_installed_fvp_computes_is_compared_too(run, out):
    fvp = out / "FVP_Corstone_SSE-300_Ethos-U55"
    fvp.write_text(ADDING_FVP)
    fvp.chmod(0o755)
    try:
        right, wrong = run("arm-ethos-u55/add"), run("arm-ethos-u55/sub")
    finally:
        fvp.unlink()
    assert (right.status, right.stages["device"]) == ("passed", "passed"), right.cause
    assert wrong.failed_stage == "device" and "the output differs" in wrong.cause


@pytest.mark.parametrize("target", ["arm-ethos-u55", "arm-ethos-u85"])
def test_velas_files_and_estimates_are_kept_for_every_partition(run, files, target):
    result = run(f"{target}/two_partitions")
    assert (result.status, result.stages["compare"], result.stages["device"]) == (
        "partial",
        "passed",
        "unavailable",
    )
    assert "FVP_Corstone" in result.cause
    assert (result.metrics.delegates, result.undelegated) == (2, {"aten.sort": 1})
    databases = [file.read_text() for file in files(result).glob("vela/partition-*/output/*_debug.xml")]
    assert len(set(databases)) == 2
    assert {cost.partition for cost in result.operator_costs} == {0, 1}
    assert result.metrics.cycles == sum(cost.cycles for cost in result.operator_costs) > 0
    assert result.metrics.sram_bytes >= 32 and result.metrics.flash_bytes > 0


@pytest.mark.parametrize(
    ("name", "stage", "cause"),
    [
        ("arm-tosa-fp/undeclared_fallback", "lower", "not delegated: aten.sort"),
        ("arm-tosa-fp/only_a_view", "lower", "not delegated: aten.view_copy"),
        ("portable/all_negative", "export", "cannot expose a wrong result"),
        ("cadence/too_little_memory", "compile", "MemoryPlanningAlgoFailure"),
    ],
)
def test_a_cell_fails_at_the_stage_that_is_wrong(run, name, stage, cause):
    result = run(name)
    assert (result.status, result.failed_stage, result.stages["compare"]) == ("failed", stage, "skipped")
    assert cause in result.cause


def test_cadence_loads_into_local_memory_and_stores_out_of_it(run, files):
    result = run("cadence/idma_round_trip")
    plan = (files(result) / "memory-plan.txt").read_text()
    assert result.status == "passed"
    assert "idma_load_default (memory 1" in plan and "idma_store_default (memory 3" in plan


@pytest.mark.parametrize("case", ["memory_spill", "memory_spill_heuristic"])
def test_cadence_spills_through_the_given_hierarchy(run, files, case):
    result = run(f"cadence/{case}")
    assert result.status == "passed"
    assert all(f"(memory {n}," in (files(result) / "memory-plan.txt").read_text() for n in (1, 2, 3))


@pytest.mark.parametrize(
    ("case", "reason"),
    [("linear", "negated"), ("idma_tasks", "drops task_num"), ("idma_same_memory", "same memory")],
)
def test_cadences_known_faults_are_found_and_explained(run, case, reason):
    result = run(f"cadence/{case}")
    assert result.status == "known_failure" and reason in result.known_failure


def test_cases_are_generated_for_the_operators_that_each_backend_claims(runner, out):
    cells = runner.generated_cells(Limits())
    least = {"arm-tosa-fp": 100, "arm-tosa-int": 100, "nxp-imxrt700": 30, "cadence": 30}
    assert {cell.target.name for cell in cells} == least.keys()
    for target, operators in least.items():
        listed = json.loads((out / "a b/listings" / target / "cases.json").read_text())
        assert len(set(listed.values())) >= operators, target


def test_every_known_failure_of_a_generated_case_names_cells_that_exist(runner):
    names = [cell.name for cell in runner.generated_cells(Limits())]
    patterns = [one for entry in load_known_failures("1.5.1") for one in entry.cells if "/op." in one]
    assert patterns
    assert [pattern for pattern in patterns if not fnmatch.filter(names, pattern)] == []


@pytest.mark.parametrize(
    ("name", "standing"),
    [
        ("arm-tosa-fp/op.abs.0", "passed"),
        ("cadence/op.add.1", "passed"),
        ("cadence/op.add.10", "not_delegated"),
        ("nxp-imxrt700/op.cos.0", "not_delegated"),
        ("arm-tosa-fp/op.adaptive_avg_pool2d.9", "known_failure"),
        ("portable/op.abs.999", "failed"),
    ],
)
def test_a_generated_case_fails_only_when_something_is_wrong(run, name, standing):
    assert run(name).standing == standing


def test_a_crash_fails_that_cell_alone_and_keeps_its_log(runner, files):
    cells = [named(f"portable/{case}") for case in ("crashes", "quits", "add")]
    crashed, quit_, fine = sorted(
        runner.run(cells, Limits(workers=2)),
        key=lambda result: [cell.name for cell in cells].index(result.name),
    )
    assert (crashed.status, quit_.status, fine.status) == ("failed", "failed", "passed")
    assert crashed.cause == "crashed with signal 11 (Segmentation fault)"
    assert "before it had finished" in quit_.cause
    log = (files(crashed) / "log.txt").read_text()
    assert "last words" in log and "in crashes" in log


def test_a_hang_is_ended_with_what_it_started_and_its_stack_is_logged(run, files):
    result = run("portable/hangs", seconds=5)
    assert (result.status, result.cause) == ("failed", "timed out after 5 s")
    assert "in hangs" in (files(result) / "log.txt").read_text()
    state = Path(f"/proc/{(files(result) / 'compiler.pid').read_text()}/status")
    assert not state.exists() or "zombie" in state.read_text()


def test_a_cell_cannot_take_more_memory_than_its_limit(run):
    assert run("portable/greedy", memory_mib=3000).cause.startswith("out of memory (limit 3000 MiB)")


def test_a_forked_cell_makes_the_same_pte_as_a_cold_process(run, files, tmp_path):
    job = job_for(named("arm-ethos-u55/conv2d"), tmp_path, None)
    job.folder.mkdir(parents=True)
    command = [sys.executable, "-m", "backend_checks.worker", job.model_dump_json()]
    subprocess.run(command, env=environment(), check=True, capture_output=True)
    forked = files(run("arm-ethos-u55/conv2d"))
    assert (forked / "program.pte").read_bytes() == (job.folder / "program.pte").read_bytes()
