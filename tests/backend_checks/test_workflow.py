"""`backend-checks.yml`, linted, and run by act on this host.

Every `run` step is the real one. GitHub's four actions need GitHub, so small local ones stand in for them.
"""

import json
import os
import re
import site
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from backend_checks.report import read_results
from backend_checks.results import ARTIFACT_NAME
from tests.backend_checks.helpers import ROOT
from tests.programs import program

WORKFLOW = ROOT / "workflows/backend-checks.yml"
PINS = dict(re.findall(r"uses: actions/([\w-]+)@(\S+)", WORKFLOW.read_text()))
STAND_INS = {
    "checkout": """
        git clone -q "$STAGE/repository" "<path>"
        ref="<ref>"; git -C "<path>" checkout -q "${ref:-main}"
    """,
    "setup-python": 'echo "$STAGE/python/bin" >> "$GITHUB_PATH"',
    "upload-artifact": """
        mkdir -p "$STAGE/artifacts/<name>"
        if [ -d "<path>" ]; then cp -r "<path>/." "$STAGE/artifacts/<name>"
        elif [ -f "<path>" ]; then cp "<path>" "$STAGE/artifacts/<name>"; fi
    """,
    "download-artifact": 'mkdir "<path>" && cp -r "$STAGE"/artifacts/<pattern> "<path>"',
}
FAILING_CASE = """
from backend_checks.cases import case

@case("smoke")
def from_the_fork():
    raise ValueError("the fork's code ran")
"""


def call(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def git(repository, *arguments):
    identity = ("-c", "user.name=Robin", "-c", "user.email=robin@example.com")
    return call("git", *identity, *arguments, cwd=repository, check=True).stdout.strip()


@pytest.fixture
def stage(tmp_path):
    """A repository with a fork's commit beside `main`, and the actions' stand-ins."""
    repository = tmp_path / "repository"
    (repository / ".github/workflows").mkdir(parents=True)
    (repository / "backends").mkdir()
    (repository / "backends/README").touch()
    # Here all jobs install into one Python, so they must take turns.
    in_turn = WORKFLOW.read_text().replace("fail-fast: false", "fail-fast: false\n      max-parallel: 1")
    (repository / ".github/workflows" / WORKFLOW.name).write_text(in_turn)
    git(repository, "init", "-qb", "main")
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Start")
    git(repository, "switch", "-qc", "fork")
    (repository / ".github/backend_cases.py").write_text(FAILING_CASE)
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Add a case")
    (repository / "backends/acme/test").mkdir(parents=True)
    (repository / "backends/acme/test/test_npu.py").write_text("def test_sum():\n    assert 1 + 1 == 3\n")
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Add a test")
    git(repository, "switch", "-q", "main")
    for name, script in STAND_INS.items():
        step = {"shell": "bash", "run": re.sub(r"<(\w+)>", r"${{ inputs.\1 }}", script)}
        inputs = {key: {"default": ""} for key in re.findall(r"<(\w+)>", script)}
        action = {"name": name, "inputs": inputs, "runs": {"using": "composite", "steps": [step]}}
        (tmp_path / name).mkdir()
        (tmp_path / name / "action.yml").write_text(json.dumps(action))
    return tmp_path


def dispatch(stage, source, *options, **inputs):
    options = [
        *options,
        *("--platform", "ubuntu-24.04=-self-hosted", "--container-daemon-socket", "-", "--no-cache-server"),
        *("--no-skip-checkout", "--action-offline-mode", "--secret", "GITHUB_TOKEN=unused"),
        *(f"--local-repository=actions/{name}@{pin}={stage / name}" for name, pin in PINS.items()),
        *(f"--input={name}={value}" for name, value in inputs.items()),
        *(f"--var=LAMPLIGHTER_SOURCE={source}", f"--env=STAGE={stage}"),
    ]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(stage / "home"),
        "ACT_DISABLE_VERSION_CHECK": "1",
        "DOCKER_HOST": f"unix://{stage}/no-docker.sock",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as "isolation: off".
    }
    return call(program("act"), "workflow_dispatch", *options, cwd=stage / "repository", env=environment)


@pytest.mark.parametrize(
    "linter", [["actionlint"], ["zizmor", "--offline", "--no-progress"]], ids=lambda c: c[0]
)
def test_the_workflow_is_clean(linter):
    done = call(program(linter[0]), *linter[1:], WORKFLOW)
    assert done.returncode == 0, done.stdout


def test_fork_code_gets_no_secret_no_write_permission_and_no_credentials():
    workflow = YAML(typ="safe").load(WORKFLOW)
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    assert workflow["permissions"] == {"contents": "read"}
    assert not any("permissions" in job for job in workflow["jobs"].values())
    assert not re.search(r"secrets[.:]|github\.token", WORKFLOW.read_text().partition("\nname:")[2])
    assert {s["with"]["persist-credentials"] for s in steps if "checkout" in s.get("uses", "")} == {False}
    assert all(re.search(r"@[0-9a-f]{40}$", step["uses"]) for step in steps if "uses" in step)
    assert (
        workflow["on"]["workflow_call"]["inputs"].keys()
        == workflow["on"]["workflow_dispatch"]["inputs"].keys()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "commit", "complaint"),
    [("lamplighter", "0" * 40, "set the variable LAMPLIGHTER_SOURCE"), ("./here", "main", "full commit id")],
)
def test_a_bare_package_name_or_a_moving_ref_stops_the_run(stage, source, commit, complaint):
    # On a busy machine act may drop what a step prints just before it fails, so the steps print to a file.
    (stage / "redirect.sh").write_text('exec >>"$STAGE/printed"\n')
    done = dispatch(stage, source, f"--env=BASH_ENV={stage}/redirect.sh", commit=commit)
    assert done.returncode != 0 and complaint in (stage / "printed").read_text()
    assert "Install Lamplighter" not in done.stdout


@pytest.mark.backends
def test_a_dispatch_tests_the_commit_and_publishes_results_though_a_cell_fails(stage):
    # A fresh environment that borrows this one's dependencies, so that pip really installs Lamplighter alone.
    call(sys.executable, "-m", "venv", "--without-pip", stage / "python", check=True)
    [packages] = (stage / "python").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    commit = git(stage / "repository", "rev-parse", "fork")
    request = f"pull-12:{commit}:portable:smoke:1a2b3c4d"
    inputs = {"pull": 12, "targets": "portable", "suites": "smoke", "request": request}

    done = dispatch(
        stage, ROOT, commit=commit, base=git(stage / "repository", "rev-parse", "fork^"), **inputs
    )

    published = stage / "artifacts" / ARTIFACT_NAME
    assert done.returncode != 0 and published.exists(), done.stdout
    results = read_results(published, commit=commit, run_id=1)
    assert (results.request, results.missing) == (request, ()), done.stdout
    assert {cell.case: cell.cause for cell in results.cells} == {
        "add": None,
        "conv2d": None,
        "from_the_fork": "ValueError: the fork's code ran",
        "test.test_npu": "test_sum: AssertionError: assert (1 + 1) == 3",
    }
    assert {file.name for file in published.iterdir()} == {"results.json", "junit.xml", "summary.md"}
    assert (stage / "artifacts/files-portable-smoke-1/cells/portable/add/program.pte").exists()
    assert (packages / "backend_checks/known_failures.toml").exists()
