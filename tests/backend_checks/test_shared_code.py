"""`exir` and the schema come from the checkout, and what they emit is read back."""

import shutil
from importlib.metadata import distribution

import pytest

from backend_checks.targets import all_targets
from tests.backend_checks.helpers import Run, backends, write_files

pytestmark = [pytest.mark.backends, pytest.mark.xdist_group("shared code")]

ZEROING = """
_honest = _Emitter._save_new_const_tensor
def _zeroing(self, spec, buffer_data, *arguments, **keywords):
    return _honest(self, spec, bytes(len(buffer_data)), *arguments, **keywords)
_Emitter._save_new_const_tensor = _zeroing
"""


def checkout(folder, *parts):
    """As git has it: without the copies of the schema that building a wheel makes."""
    installed = distribution("executorch").locate_file("executorch")
    (folder / "backends").mkdir()
    shutil.copytree(installed / "schema", folder / "schema")
    for part in ("exir", *parts):
        shutil.copytree(installed / part, folder / part, ignore=shutil.ignore_patterns("*.fbs", "*.so"))
    return folder


def run(folder, line):
    return Run(backends(*f"run {line} --source . --out out --workers 1".split(), cwd=folder), folder / "out")


def test_an_exir_that_raises_on_import_fails_every_target_with_its_error(tmp_path):
    write_files(checkout(tmp_path), {"exir/__init__.py": "raise RuntimeError('the library is broken')"})
    done = run(tmp_path, "--case add")
    assert done.process.returncode == 1
    assert {cell.target: cell.cause for cell in done.results.cells} == {
        target.name: "RuntimeError: the library is broken" for target in all_targets()
    }


def test_an_emitter_that_zeroes_constants_fails_every_target_that_has_some(tmp_path):
    emitter = checkout(tmp_path, "backends/cadence/aot", "backends/cortex_m") / "exir/emit/_emitter.py"
    emitter.write_text(emitter.read_text() + ZEROING)
    done = run(tmp_path, "--target cadence,cortex-m,portable --case conv2d,add")
    for target in ("cadence", "cortex-m", "portable"):
        assert done[f"{target}/conv2d"].failed_stage == "compile"
        assert "has other values" in done[f"{target}/conv2d"].cause
        assert done[f"{target}/add"].status == "passed"
    assert done.results.from_checkout == ("backends", "exir", "schema")
    assert "The wheel supplied the rest" in (done.out / "summary.md").read_text(encoding="utf-8")


def test_the_schema_is_the_checkouts(tmp_path):
    write_files(checkout(tmp_path), {"schema/program.fbs": "// Emptied.\n"})
    cell = run(tmp_path, "--target portable --case add")["portable/add"]
    assert cell.failed_stage == "compile" and "Missing file_identifier" in cell.cause
