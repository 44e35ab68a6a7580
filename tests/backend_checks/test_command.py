"""The subcommands, as far as they go without running a cell."""

import json
import os
import subprocess
import sys
from functools import partial as bind
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from backend_checks import tools
from backend_checks.report import read_results
from backend_checks.spec import Tool
from bot.cli.backends import command
from bot.model.errors import InputError
from tests.backend_checks.helpers import (
    COMMIT,
    ROOT,
    backends,
    cell,
    failed,
    install_vendor,
    json_lines,
    partial,
    results,
    save,
)


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Not standalone, as in `main`: a subcommand returns its exit code.
    return bind(CliRunner().invoke, command, catch_exceptions=False, standalone_mode=False)


def test_nothing_but_a_cell_imports_torch(tmp_path):
    code = """if True:
        import sys
        from bot.cli.backends import command
        for name in ("list", "doctor", "plan"):
            command.main([name], standalone_mode=False)
        sys.exit(", ".join({"torch", "executorch.exir", "transformers"} & set(sys.modules)) or 0)
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "arm-ethos-u55" in done.stdout and "detach_copy" in done.stdout


@pytest.mark.backends
def test_each_known_failure_comes_with_the_command_that_reproduces_it(invoke):
    listed = json_lines(invoke("known-failures --json").stdout)
    assert listed and all(len(one["commands"]) == len(one["cells"]) for one in listed)
    assert "backends run --target cadence --case bmm --out" in invoke("known-failures").stdout


def test_without_the_extra_run_says_how_to_install_it(invoke, monkeypatch):
    monkeypatch.setattr(tools, "EXECUTORCH", Tool("ExecuTorch", lambda: False, tools.INSTALL_EXTRA))
    with pytest.raises(InputError, match=r"ExecuTorch is not installed: .*pip install '\.\[backends\]'"):
        invoke("run --out out")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("run --target arm-tosa --out o", "unknown target 'arm-tosa'; choose from arm-tosa-fp"),
        ("run --case ad --out o", "unknown case 'ad'"),
        ("run --suite nightly --out o", "'nightly' is not one of"),
        ("run --target arm --case idma_tasks --out o", "only for cadence"),
        ("run --shard 3/2 --out o", "not like 2/3"),
        ("run --commit main --out o", "not a full commit id"),
        ("compare . .", "results.json: No such file"),
        pytest.param("run --source . --out o", "no backends folder", marks=pytest.mark.backends),
        pytest.param("run --out /dev/null/o", "Not a directory", marks=pytest.mark.backends),
    ],
)
def test_bad_input_exits_2_with_one_line(tmp_path, line, complaint):
    done = backends(*line.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert complaint in done.stderr


def test_doctor_says_what_a_third_partys_target_lacks(tmp_path):
    needed, wanted = (f"Tool('acme-cc', lambda: False, 'ask Acme', {stage!r})" for stage in (None, "compile"))
    install_vendor(
        tmp_path,
        f"[Target('acme-1', 'acme', '', 'a:B', ({needed},)),"
        f" Target('acme-2', 'acme', '', 'a:B', ({wanted},))]",
    )
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    done = backends("doctor", "--target", "acme", cwd=tmp_path, env=environment)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "acme-1: unavailable",
        "  acme-cc is not installed: ask Acme",
        "acme-2: partial",
        "  no compile stage. acme-cc is not installed: ask Acme",
    ]


@pytest.mark.parametrize(
    ("line", "changed", "targets"),
    [
        ("--changed -", b'\xef\xbb\xbfbackends/nxp/a.py\r\n"backends/cadence/\\303\\251.py"\r\n', 2),
        ("--changed -", "backends/nxp/a.py\r\n".encode("utf-16"), 1),
        ("--changed -", b"", 0),
        ("./backends/arm/a.py --label backends/nxp", b"", 7),
        ("--target arm,cadence", b"", 7),
        ("--target= --suite=", b"", 11),
    ],
)
def test_plan_prints_a_matrix(invoke, line, changed, targets):
    assert len(json.loads(invoke(f"plan --json {line}", input=changed).stdout)["include"]) == targets


def test_compare_shows_what_moved_and_exits_1_on_a_regression(invoke, tmp_path):
    save(tmp_path / "base", results(cell(metrics={"cycles": 1000}), cell("cadence/add")))
    save(tmp_path / "head", results(cell(metrics={"cycles": 1500}), failed("cadence/add", "a | b @someone")))
    shown = invoke("compare base head/results.json")
    assert shown.return_value == 1
    assert "| `arm-tosa-int/add` | cycles | 1,000 | 1,500 | +50.0%, **over budget** |" in shown.stdout
    assert (
        "compare: `a \\| b @someone` | `lamplighter backends run --target cadence --case add" in shown.stdout
    )
    [described] = json_lines(invoke("compare --json head base").stdout)
    assert (described["regressed"], described["newly_passing"]) == (False, ["cadence/add"])
    assert invoke("compare base base").stdout == "Nothing moved.\n"


@pytest.mark.parametrize(
    ("left", "complaint"),
    [
        (None, "No such file"),
        (results(commit=COMMIT), "holds no cell"),
        (results(cell("xnnpack/add"), commit="0" * 40), "belongs to commit"),
        (results(cell("cadence/add"), commit=COMMIT), "cadence/add is not one of its cells"),
    ],
)
def test_a_job_without_usable_results_is_missing_from_the_report(invoke, tmp_path, left, complaint):
    (tmp_path / "plan.json").write_text(
        invoke("plan --json --target cadence,xnnpack --suite operators").stdout
    )
    own = results(partial("cadence/add"), failed("cadence/sub", "<\x1b>"), commit=COMMIT)
    save(tmp_path / "parts/cells-cadence-operators-1", own)
    if left:
        save(tmp_path / "parts/cells-xnnpack-operators-1", left)
    done = invoke(f"report parts --plan plan.json --commit {COMMIT} --request r-1 --out out")
    merged = read_results(tmp_path / "out", commit=COMMIT)
    assert done.return_value == 1 and complaint in done.stderr
    assert (merged.cells, [job.target for job in merged.missing], merged.request) == (
        own.cells,
        ["xnnpack"],
        "r-1",
    )
    junit = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert [junit.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["3", "1", "1", "1"]
    assert "| `xnnpack` | ❓ results missing |" in (tmp_path / "out/summary.md").read_text(encoding="utf-8")


def test_plan_and_compare_follow_the_repositorys_configuration(invoke, tmp_path):
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/lamplighter.yml").write_text(
        "backends: {paths: {nxp: [npu/**]}, budgets: {cycles: 60}}"
    )
    save(tmp_path / "base", results(cell(metrics={"cycles": 1000})))
    save(tmp_path / "head", results(cell(metrics={"cycles": 1500})))
    assert invoke("plan npu/a.py").stdout == "nxp, because of npu/a.py\nnxp-imxrt700  smoke  1/1\n"
    assert invoke("compare base head").return_value == 0
