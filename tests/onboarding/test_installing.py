"""The Action's own steps, in a fresh environment with no extra. They install from a git URL and a wheel."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

from bot.action import install

PROJECT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_workflow_and_the_action_install_and_run_outside_the_checkout(github, tmp_path):
    repo = github.create_repository("acme/widgets", {"ops.py": "1\n"})
    repo.create_labels("bug", "docs")
    issue = repo.open_issue("Broken", "")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "SOURCE": f"git+{PROJECT.as_uri()}",
        "GITHUB_ACTION_PATH": str(PROJECT),
        "GITHUB_EVENT_NAME": "issue_comment",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "LAMPLIGHTER_GITHUB_URL": github.url,
        "LAMPLIGHTER_TOKEN": github.token("maintainer"),
    }

    def shell(script):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    read = YAML(typ="safe").load
    workflow, action = read(PROJECT / "workflows/lamplighter.yml"), read(PROJECT / "action.yml")
    for label, steps in (("bug", workflow["jobs"]["handle"]["steps"]), ("docs", action["runs"]["steps"])):
        issue.comment(f"@pytorchbot label {label}")
        (tmp_path / "event.json").write_text(json.dumps(github.webhooks.events[-1].payload))
        shutil.rmtree(tmp_path / "lamplighter", ignore_errors=True)
        printed = "".join(shell(step["run"]) for step in steps if "run" in step)
        assert label in issue.labels
        # The lock is for the Python and the machine that the workflow asks for.
        if sys.version_info[:2] == (3, 11) and sysconfig.get_platform() == "linux-x86_64":
            assert ("from the cache" if label == "docs" else "Downloaded") in printed

    assert "backend-checks.yml" in shell("lamplighter/bin/lamplighter init repository")
    assert "unavailable" in shell("lamplighter/bin/lamplighter demo --exit")


def test_the_actions_lock_has_every_dependency_within_its_bounds():
    lines = [line.split()[0] for line in install.LOCK.read_text().splitlines() if not line.startswith("#")]
    pins = dict(line.split("==") for line in lines)
    wanted = map(
        Requirement, tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    unlocked = [one for one in wanted if pins.get(canonicalize_name(one.name), "0") not in one.specifier]
    assert unlocked == [], "run `make lock`"


@pytest.mark.parametrize("file", ["workflows/lamplighter.yml", "action.yml"])
def test_restoring_the_cache_writes_one_file_whatever_the_archive_holds(tmp_path, file):
    document = YAML(typ="safe").load(PROJECT / file)
    steps = (document.get("runs") or document["jobs"]["handle"])["steps"]
    assert steps[0]["with"]["python-version"] == "3.11", "ubuntu-22.04's own Python is 3.10"
    (restore,) = [step for step in steps if step.get("uses", "").startswith("actions/cache/restore@")]
    temp, archive = tmp_path / "temp", tmp_path / "cache.tar"
    temp.mkdir()
    with tarfile.open(archive, "w") as written:
        for kind in (tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.REGTYPE):
            member = tarfile.TarInfo(str(tmp_path / f"elsewhere-{kind.decode()}"))
            member.type, member.linkname, member.size = kind, "temp", 6 * (kind == tarfile.REGTYPE)
            written.addfile(member, io.BytesIO(b"wheels"))
    environment = os.environ | restore["env"] | {"RUNNER_TEMP": str(temp)}
    subprocess.run(
        ["tar", "-xf", archive, "-P", "-C", temp], env=environment, check=True
    )  # As the step does.
    assert set(tmp_path.rglob("*")) == {temp, archive, temp / install.BUNDLE}
    assert (temp / install.BUNDLE).read_text() == "wheels"


@pytest.mark.slow
def test_a_cached_wheel_with_another_hash_is_not_installed(tmp_path, monkeypatch):
    def wheel(code):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as files:
            files.writestr("made_up.py", code)
            files.writestr(
                "made_up-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: made-up\nVersion: 1\n"
            )
            files.writestr("made_up-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
            files.writestr("made_up-1.dist-info/RECORD", "")
        return content.getvalue()

    genuine = wheel("GENUINE = True\n")
    (tmp_path / "lock.txt").write_text(f"made-up==1 --hash=sha256:{hashlib.sha256(genuine).hexdigest()}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "installed"))
    monkeypatch.setattr(install, "LOCK", tmp_path / "lock.txt")
    for cached in (wheel("GENUINE = False\n"), genuine):
        with zipfile.ZipFile(install.BUNDLE, "w") as bundle:
            bundle.writestr("made_up-1-py3-none-any.whl", cached)
        assert install.install_bundle() is (cached is genuine)
        assert (tmp_path / "installed/made_up.py").exists() is (cached is genuine)
