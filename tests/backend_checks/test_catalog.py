from fnmatch import filter as matching

import pytest

from backend_checks.catalog import all_cases, select_cells
from backend_checks.known_failures import USER_KNOWN_FAILURES, apply_known_failures, load_known_failures
from backend_checks.spec import SUITES, BadInput
from backend_checks.targets import all_targets, select_targets
from tests.backend_checks.helpers import cell, failed, partial

ENTRY = """
[[failure]]
cells = ["arm-*/add"]
stage = "compare"
cause = "cosine -1"
versions = ">=7,<8"
reason = "The sign is lost."
"""


def write(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def test_there_are_25_operators_and_three_models_for_every_target():
    cells = select_cells(select_targets(["portable"]), all_cases(), [], SUITES)
    operators = {cell.case.name for cell in cells if "operators" in cell.case.suites}
    assert len(operators) >= 25
    assert operators >= {"add", "linear", "conv_relu", "detach_copy", "view_copy"}
    assert {cell.case.name for cell in cells} - operators == {"mv2", "dl3", "conformer"}


def test_a_repositorys_cases_are_found_without_being_run(tmp_path):
    code = '\ufeffraise SystemExit\r\n@case("smoke", only=["arm"])\r\ndef gate():\r\n    "A gate."\r\n'
    write(tmp_path / ".github/backend_cases.py", code)
    found = all_cases(repository=tmp_path)[-1]
    assert (found.name, found.suites, found.description) == ("gate", ("smoke", "operators"), "A gate.")
    assert {cell.target.vendor for cell in select_cells(all_targets(), [found], [], [])} == {"arm"}


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("", "no function is marked"),
        ("def (", "cases.py:1: not Python"),
        ("@case()\ndef gate(): ...".encode("utf-16"), "not Python in UTF-8"),
        ("\n@case\ndef gate(): ...", "cases.py:2: write @case"),
        ("@case(SUITE)\ndef gate(): ...", "literals"),
        ("@case('nightly')\ndef gate(): ...", "takes suites"),
        ("@case(only='arm')\ndef gate(): ...", "takes suites"),
        ("@case(only=['army'])\ndef gate(): ...", "unknown target 'army'"),
        ("@case()\ndef add(): ...", "'add' already exists"),
        ("@case()\ndef _gate(): ...", "name must match"),
    ],
)
def test_a_mistake_in_a_file_of_cases_is_named(tmp_path, code, complaint):
    with pytest.raises(BadInput, match=complaint):
        all_cases([write(tmp_path / "cases.py", code)])


@pytest.mark.parametrize(
    ("result", "version", "status", "now_passes"),
    [
        (failed(cause="error 2, cosine -1.00"), "7.1+cpu", "known_failure", False),
        (failed(cause="error 2, cosine -1.00"), "8.0", "failed", False),
        (failed(cause="crashed"), "7.1", "failed", False),
        (failed("cadence/add", "cosine -1.00"), "7.1", "failed", False),
        (cell(stages={"lower": "failed"}, reasons={"lower": "cosine -1"}), "7.1", "failed", False),
        (cell(), "7.1", "passed", True),
        (partial(), "7.1", "partial", False),
    ],
)
def test_a_failure_is_excused_only_as_listed(tmp_path, result, version, status, now_passes):
    write(tmp_path / USER_KNOWN_FAILURES, ENTRY.replace("\n", "\r\n").encode("utf-16"))
    judged = apply_known_failures(result, load_known_failures(version, tmp_path))
    assert (judged.status, judged.unexpectedly_passed) == (status, now_passes)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (">=7,<8", "seven", "failure.0.versions"),
        ("reason", "why", "failure.0.reason"),
        ("cosine -1", "", "failure.0.cause"),
        ("]]", "]", "line 2"),
    ],
)
def test_a_mistake_in_the_known_failures_is_named(tmp_path, old, new, complaint):
    write(tmp_path / USER_KNOWN_FAILURES, ENTRY.replace(old, new))
    with pytest.raises(BadInput, match=complaint):
        load_known_failures("7", tmp_path)


def test_every_built_in_known_failure_names_cells_that_exist():
    names = [cell.name for cell in select_cells(all_targets(), all_cases(), [], SUITES)]
    listed = [pattern for entry in load_known_failures("1.5.1") for pattern in entry.cells]
    # Generated cases take torch to list, so `test_cells.py` checks those.
    patterns = [pattern for pattern in listed if "/op." not in pattern]
    assert patterns
    assert [pattern for pattern in patterns if not matching(names, pattern)] == []
