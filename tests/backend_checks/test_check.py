"""`check` and `test` on a made-up backend, whose tests do everything that a real one's might."""

import pytest

from backend_checks.report import read_results
from bot.cli.backends import command
from tests.backend_checks.helpers import Run, backends, write_files

pytestmark = [pytest.mark.backends, pytest.mark.xdist_group("check")]

PASSES = """\
import os, signal, time

def fold_scale(x):
    return x * {factor}

def fold_bias(x):
    {fault}
    return x

def fold_rarely(x):
    if x is None:
        raise ValueError(
            "{message}"
        )
    return x
"""
USES = "import pytest\nfrom executorch.backends.acme.passes import *\n"
TESTS = {
    "test_scale": "def test_scale(): assert fold_scale(2) == 4\ndef test_rare(): assert fold_rarely(1)",
    "test_old_fault": "def test_old(): assert fold_scale(0) == 1\ndef test_fine(): assert not fold_scale(0)",
    "test_bias": "@pytest.mark.parametrize('x', ['crash', 'hang', 'fine'])\ndef test_bias(x): fold_bias(x)",
    "test_sdk": "import acme_sdk\ndef test_on_sdk(): assert fold_scale(2) == 4",
    "test_board": (
        "@pytest.mark.xfail(reason='Did not find the board')\ndef test_board(): raise OSError\n"
        "def test_host(): assert not fold_scale(0)"
    ),
    "test_neighbours": (
        "seen = []\ndef test_fold_scale_first(): seen.append(fold_scale(1))\n"
        "def test_second(): assert not seen"
    ),
}
FAULT = "x == 'crash' and os.kill(os.getpid(), signal.SIGSEGV); x == 'hang' and time.sleep(600)"


def checkout(folder, **changes):
    tests = {f"backends/acme/test/{name}.py": USES + text for name, text in TESTS.items()}
    passes = PASSES.format(**{"factor": 2, "fault": "pass", "message": "no"} | changes)
    return write_files(folder, {"backends/acme/passes.py": passes, **tests})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a change")
    checkout(folder / "base")
    checkout(folder / "source", factor=3, fault=FAULT, message="no input")
    write_files(folder / "source", {"backends/acme/test/test_new.py": "def test_new(): assert False"})
    changed = ["passes.py", "test/test_new.py", "runtime/Npu.cpp"]
    options = "--source source --base base --out out --workers 1 --timeout 10 --minutes 15"
    paths = [*(f"backends/acme/{name}" for name in changed), "runtime/loader.py"]
    return Run(backends("check", *options.split(), *paths, cwd=folder), folder / "out")


def test_a_regression_is_red_and_names_its_test_and_its_command(run):
    cell = run["acme/test.test_scale"]
    assert (run.process.returncode, cell.status, cell.tried_on_base) == (1, "failed", True)
    assert cell.cause.startswith("test_scale: AssertionError: assert 6 == 4")
    assert "backends test ./backends/acme/test/test_scale.py::test_scale --source" in run.process.stdout
    assert "assert 6 == 4" in (run.out / "cells/acme/test.test_scale/log.txt").read_text()


def test_a_test_that_the_change_adds_runs_first_and_must_pass(run):
    assert (run.results.cells[0].case, run.results.cells[0].status) == ("test.test_new", "failed")


def test_what_fails_on_the_base_too_is_not_red(run):
    cell = run["acme/test.test_old_fault"]
    assert (cell.status, cell.known_failure) == ("known_failure", "It fails on the base too.")
    assert cell.tests.summary == "1 passed, 1 failed"


def test_a_test_that_fails_only_after_its_neighbour_is_not_blamed_on_the_change(run):
    assert "passed when it was run again" in run["acme/test.test_neighbours"].known_failure


def test_a_crash_and_a_hang_fail_alone(run):
    cell = run["acme/test.test_bias"]
    assert (cell.status, cell.tests.summary) == ("failed", "1 passed, 2 failed")
    assert cell.failed_tests == ("test_bias[crash]", "test_bias[hang]")
    assert "crashed with signal 11" in cell.cause


def test_a_missing_tool_is_never_a_pass(run):
    lacking, in_part = run["acme/test.test_sdk"], run["acme/test.test_board"]
    assert (lacking.status, lacking.cause) == ("unavailable", "the Python package acme_sdk is not installed")
    assert (in_part.status, in_part.tests.summary) == ("partial", "1 passed, 1 unavailable")


def test_what_nothing_ran_is_named(run):
    assert {one.path: one.explanation for one in run.results.untested} == {
        "backends/acme/passes.py": "nothing ran line 13",
        "backends/acme/runtime/Npu.cpp": "C and C++ are not compiled",
        "runtime/loader.py": "it is not taken from the checkout",
    }
    assert "nothing ran line 13" in (run.out / "summary.md").read_text(encoding="utf-8")


def test_without_a_base_only_a_listed_failure_or_a_missing_tool_is_not_red(tmp_path):
    listed = 'cells = ["acme/*"]\nstage = "test"\ncause = "test_old:"\nversions = ">0"\nreason = "Old."'
    write_files(checkout(tmp_path), {".github/backend_known_failures.toml": f"[[failure]]\n{listed}"})
    tests = [f"backends/acme/test/{name}" for name in ("test_old_fault.py::test_old", "test_sdk.py")]
    run = Run(backends("test", "--source", ".", "--out", "out", *tests, cwd=tmp_path), tmp_path / "out")
    assert run.process.returncode == 0, run.process.stderr
    assert [(cell.status, cell.known_failure) for cell in run.results.cells] == [
        ("known_failure", "Old."),
        ("unavailable", None),
    ]


def test_without_a_base_check_excuses_only_what_fails_in_the_installed_release_too(tmp_path, monkeypatch):
    release, source = checkout(tmp_path / "release"), checkout(tmp_path / "source", factor=3)
    for name in TESTS.keys() - {"test_scale", "test_old_fault"}:
        (source / f"backends/acme/test/{name}.py").unlink()
    monkeypatch.setattr("backend_checks.checkout.installed", lambda: release)
    line = ["check", "--source", str(source), "--out", str(tmp_path), "backends/acme/passes.py"]
    assert command.main(line, standalone_mode=False) == 1
    assert {cell.case: (cell.status, cell.known_failure) for cell in read_results(tmp_path).cells} == {
        "test.test_scale": ("failed", None),
        "test.test_old_fault": ("known_failure", "It fails in the installed release too."),
    }


def test_a_change_to_the_readme_alone_runs_nothing_and_says_so(tmp_path):
    write_files(checkout(tmp_path), {"README.md": "Words"})
    done = backends("check", "README.md", "READNE.md", "--source", ".", "--out", "out", cwd=tmp_path)
    assert (done.returncode, "Nothing ran" in done.stdout) == (0, True)
    assert done.stderr.count("Warning") == done.stderr.count("no checkout has READNE.md") == 1


def test_a_misspelt_test_is_no_pass(tmp_path):
    line = "test backends/acme/test/test_scale.py::test_scael --source . --out out"
    done = backends(*line.split(), cwd=checkout(tmp_path))
    assert (done.returncode, "has no test named test_scael" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "line", ["run --suite smoke,generated", "check backends/acme/passes.py", "test backends/acme"]
)
def test_a_checkout_of_an_old_release_is_not_supported_and_is_no_failure(tmp_path, line):
    write_files(checkout(tmp_path), {"version.txt": "1.2.0\n"})
    run = Run(backends(*line.split(), "--source", ".", "--out", "out", cwd=tmp_path), tmp_path / "out")
    assert (run.process.returncode, {cell.standing for cell in run.results.cells}) == (0, {"not_supported"})
    assert "checkout not supported: it is ExecuTorch 1.2" in run.process.stdout


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("check", "name the changed paths"),
        ("check ../other.py", "not a path inside"),
        ("check --base nowhere a.py", "nowhere is not a checkout"),
        ("check --minutes 0 a.py", "--minutes"),
        ("test backends/acme/passes.py", "has no test file at"),
    ],
)
def test_bad_input_exits_2_with_one_line(tmp_path, line, complaint):
    done = backends(*line.split(), "--source", ".", "--out", "out", cwd=checkout(tmp_path))
    assert (done.returncode, done.stderr.count("\n"), (tmp_path / "out").exists()) == (2, 1, False)
    assert complaint in done.stderr
