"""A repository whose only bot is the Action, with `GITHUB_TOKEN` and GitHub's limits."""

import json
from pathlib import Path

from click.testing import CliRunner
from ruamel.yaml import YAML

from bot.action.policies import POLICY, WORKFLOW_PATH
from bot.cli.handle_event import command

TEMPLATES = Path(__file__).parents[2] / "workflows"
TRIGGERS = YAML(typ="safe").load(TEMPLATES / "lamplighter.yml")["on"]
BOT = "github-actions[bot]"


class Workflow:
    def __init__(self, github, folder):
        self.github = github
        self.repo = github.create_repository("acme/widgets", {"ops.py": "1\n"}, installed=False)
        self.repo.create_labels("bug", "docs", "ciflow/trunk")
        self._event_file = folder / "event.json"
        self._heard = 0

    def allow_pull_request_target(self):
        self.repo.actions_policies.append(POLICY)

    def handle(self, name, *options, as_event=None, payload=None, **environment):
        """One run, by default for the latest event of that name."""
        latest = (event.payload for event in reversed(self.github.webhooks.events) if event.name == name)
        self._event_file.write_text(json.dumps(payload or next(latest, {})))
        environment = {
            "GITHUB_EVENT_NAME": as_event or name,
            "GITHUB_EVENT_PATH": str(self._event_file),
            "GITHUB_REPOSITORY": self.repo.full_name,
            "GITHUB_TOKEN": self.github.workflow_token(self.repo),
            "LAMPLIGHTER_GITHUB_URL": self.github.url,
            **environment,
        }
        return CliRunner().invoke(command, ["--wait", "5", *options], env=environment, catch_exceptions=False)

    def hear(self):
        """A run for each new event that starts the workflow. Unlike on GitHub, none is dropped."""
        while self._heard < len(self.github.webhooks.events):
            event = self.github.webhooks.events[self._heard]
            self._heard += 1
            name = event.name if event.name != "pull_request" else "pull_request_target"
            if self._starts(name, event):
                done = self.handle(name, payload=event.payload)
                assert done.exit_code == 0, done.stderr

    def miss(self):
        self._heard = len(self.github.webhooks.events)

    def sweep(self):
        done = self.handle("schedule")
        assert done.exit_code == 0, done.stderr

    def requests(self):
        return [one for one in self.github.requests if one.kind == "rest" and one.status != 304]

    def _starts(self, name, event):
        if name not in TRIGGERS or not self.repo.starts_workflow(name, WORKFLOW_PATH):
            return False
        if name == "push":
            return event.payload["ref"] == "refs/heads/main" and event.payload["sender"]["login"] != BOT
        return event.action in TRIGGERS[name]["types"] and event.payload["sender"]["login"] != BOT


def status_comment(pull):
    (body,) = [one.body for one in pull.comments if "drci-comment-start" in one.body]
    return body


def replies(thread):
    return [one.body for one in thread.comments if one.author == BOT and "drci-comment" not in one.body]
