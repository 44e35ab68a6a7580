import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.backend_checks.helpers import ROOT, install_vendor

BACKEND = """
from backend_checks.lowering import Backend

class Acme(Backend):
    quantized = False
    cpu_operators = frozenset({"aten.add"})
"""
TARGETS = """[
    Target("acme-good", "acme", "", "acme_backend:Acme"),
    Target("acme-bare", "acme", "", "acme_backend:Acme", (Tool("acme-cc", bool, "ask Acme", "compile"),)),
    Target("acme-none", "acme", "", "acme_backend:Acme", (Tool("acme-sdk", bool, "ask Acme"),)),
    Target("acme-dies", "acme", "", "acme_crash:Acme"),
]"""
KNOWN = """
[[failure]]
cells = ["acme-good/*"]
stage = "lower"
cause = "not delegated: aten.sub"
versions = ">=1"
reason = "Acme cannot subtract."
"""


def run_pytest(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}", "PYTEST_ADDOPTS": ""}
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_plugin_loads_nothing_unless_it_is_asked(tmp_path):
    (tmp_path / "test_own.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('backend_checks.', 'torch'))}\n"
        "    assert loaded == {'backend_checks.pytest_plugin'}\n"
    )
    assert " 1 passed " in run_pytest(tmp_path).stdout


@pytest.mark.backends
def test_a_third_partys_cells_run_as_tests_though_one_backend_dies_on_import(tmp_path):
    install_vendor(tmp_path, TARGETS, BACKEND)
    (tmp_path / "acme_crash.py").write_text("import os\nos._exit(3)")
    (tmp_path / "test_unrelated.py").write_text("def test_add(): pass")
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/backend_known_failures.toml").write_text(KNOWN)
    options = "--backend-target acme --backend-case add --backend-case sub --junitxml junit.xml -k"
    done = run_pytest(tmp_path, *options.split(), "add or good")
    outcomes = {
        test.get("name"): [
            (child.tag, child.get("message").splitlines()[0]) for child in test.findall("*[@message]")
        ]
        for test in ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    }
    assert outcomes == {
        "acme-good/add": [],
        "acme-good/sub": [("skipped", "Acme cannot subtract.")],
        "acme-bare/add": [("skipped", "partial: acme-cc is not installed: ask Acme")],
        "acme-none/add": [("failure", "Failed: unavailable: acme-sdk is not installed: ask Acme")],
        "acme-dies/add": [
            ("failure", "Failed: export: the process exited with code 3 before it had finished")
        ],
    }, done.stdout
    assert "acme-good/add is listed as a known failure, but now passes" in done.stdout
