"""`--source` runs a checkout's code: a fault planted in a copy of each backend turns its cell red."""

import shutil
from importlib.metadata import distribution
from xml.etree import ElementTree

import pytest

from tests.backend_checks.helpers import Run, backends

pytestmark = [pytest.mark.backends, pytest.mark.xdist_group("planted faults")]

NXP_ADD = "nxp/backend/ir/converter/node_converters/ops_converters/add_tensor_converter.py"
GAP = "prev_offset, smallest_gap = 0"  # In the second planner only.
FAULTS = [
    ("arm/operators/op_tosa_add.py", "ts.Op.ADD", "ts.Op.SUB"),
    ("arm/operator_support/tosa_profile_supported_op_lists.py", "exir_ops.edge.aten.abs.default,", ""),
    (NXP_ADD, "add_options", "sub_options"),
    (NXP_ADD, "sub_options.Add()", "sub_options.Sub()"),
    ("cadence/aot/quantizer/patterns.py", 'get_arg(dq1, "scale", float),', '-get_arg(dq1, "scale", float),'),
    ("cadence/aot/memory_planning.py", GAP, f"spec.lifetime = [spec.lifetime[0]] * 2; {GAP}"),
    ("cadence/aot/memory_planning.py", "passes=[SimplifyIdmaOpsPass()]", "passes=[]"),
    ("cortex_m/passes/aten_to_cortex_m_pass.py", "        input2_mult,\n", "        input2_mult // 2,\n"),
    ("xnnpack/operators/op_add.py", "XNNAdd", "XNNSubtract"),
]
CASES = """
from backend_checks.cases import case, operators

@case(only=["arm"])
def dropped():
    return operators.absolute()

@case(only=["nxp"])
def untouched():
    return operators.tanh()
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    installed = distribution("executorch").locate_file("executorch/backends")
    for vendor in {file.partition("/")[0] for file, _, _ in FAULTS}:
        shutil.copytree(
            installed / vendor, checkout / "backends" / vendor, ignore=shutil.ignore_patterns("*.so")
        )
    for name, right, wrong in FAULTS:
        file = checkout / "backends" / name
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
    (checkout / ".github").mkdir()
    (checkout / ".github/backend_cases.py").write_text(CASES)
    line = (
        "run --target arm-tosa-int,nxp,cadence,cortex-m,xnnpack --source . --out out --workers 1"
        " --case add,dropped,untouched,memory_spill_heuristic,idma_round_trip"
    )
    return Run(backends(*line.split(), cwd=checkout), checkout / "out")


@pytest.mark.parametrize(
    ("name", "stage", "cause"),
    [
        ("arm-tosa-int/add", "compare", "the output differs"),
        ("arm-tosa-int/dropped", "lower", "not delegated: aten.abs"),
        ("nxp-imxrt700/add", "compare", "the output differs"),
        ("cadence/add", "compare", "the output differs"),
        ("cadence/memory_spill_heuristic", "compile", "live tensors overlap"),
        ("cadence/idma_round_trip", "compile", "did not become copies"),
        ("cortex-m/add", "compare", "the output differs"),
        ("xnnpack/add", "compare", "the output differs"),
    ],
)
def test_a_planted_fault_turns_its_cell_red(run, name, stage, cause):
    assert (run[name].status, run[name].failed_stage) == ("failed", stage), run[name].cause
    assert cause in run[name].cause


def test_a_cell_that_no_fault_touches_still_works(run):
    assert run["nxp-imxrt700/untouched"].stages["compare"] == "passed"


def test_a_failure_is_reported_everywhere_with_how_to_reproduce_it(run):
    again = "lamplighter backends run --target cadence --case add --source . --out backend-results"
    junit = ElementTree.parse(run.out / "junit.xml")
    assert run.process.returncode == 1
    assert "[9/9] xnnpack/add failed" in run.process.stderr
    assert again in run.process.stdout
    assert again in (run.out / "summary.md").read_text(encoding="utf-8")
    assert junit.find(".//testcase[@classname='cadence'][@name='add']/failure").text == again
    assert "Traceback" in (run.out / "cells/cadence/add/log.txt").read_text()
