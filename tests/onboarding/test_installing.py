"""The Action's own steps, in a fresh environment with no extra. They install from a git URL and a wheel."""

import json
import os
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

PROJECT = Path(__file__).parents[2]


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
        for step in steps:
            shell(step["run"])
        assert label in issue.labels

    assert "backend-checks.yml" in shell("lamplighter/bin/lamplighter init repository")
    assert "unavailable" in shell("lamplighter/bin/lamplighter demo --exit")
