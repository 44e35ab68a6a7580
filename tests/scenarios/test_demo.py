"""`lamplighter demo`, as a person or a script uses it."""

import hmac
import html
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from github import Auth, Github

from tests.processes import eventually

DEMO = [sys.executable, "-m", "bot", "demo"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


def run_demo(folder, *options, **environment):
    return subprocess.run(
        [*DEMO, *options], cwd=folder, env=ENVIRONMENT | environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A demo that keeps serving, started by someone who has settings for a real bot."""
    home, scratch = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("scratch")
    narration = tmp_path_factory.mktemp("output") / "narration.txt"
    own = {"LAMPLIGHTER_DATABASE_URL": f"sqlite:///{home}/real.db", "LAMPLIGHTER_SHADOW": "true"}
    with (
        narration.open("w") as told,
        subprocess.Popen(
            [*DEMO, "--json", "--port", "0", "--no-backends"],
            cwd=home,
            env=ENVIRONMENT | own | {"TMPDIR": str(scratch)},
            stdout=subprocess.PIPE,
            stderr=told,
        ) as process,
    ):
        try:
            first_line = process.stdout.readline()
            assert first_line, narration.read_text()
            yield SimpleNamespace(**json.loads(first_line), narration=narration.read_text())
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0, narration.read_text()
    assert [*home.iterdir(), *scratch.iterdir()] == []


def repository(demo, user):
    unhurried = {"seconds_between_requests": 0, "seconds_between_writes": 0, "timeout": 120}
    return Github(base_url=demo.github_url, auth=Auth.Token(demo.tokens[user]), **unhurried).get_repo(
        demo.repo
    )


def visit(url, **options):
    return httpx.get(url, timeout=120, trust_env=False, **options)


@pytest.mark.xdist_group("demo")
class TestAfterTheStory:
    def test_every_step_came_out_as_told_and_backends_are_called_unavailable(self, demo):
        assert "Every step came out as told" in demo.narration
        assert "Backend results are unavailable" in demo.narration
        assert "[backends]" in demo.narration

    def test_each_pull_request_has_one_status_comment_and_a_page(self, demo):
        pulls = list(repository(demo, "stranger").get_pulls(state="all"))
        assert len(pulls) >= 5
        for pull in pulls:
            (status,) = [c.body for c in pull.get_issue_comments() if "<!-- drci-comment-start -->" in c.body]
            page = f"{demo.bot_url}/pr/{demo.repo}/{pull.number}"
            assert page in status
            assert pull.title in html.unescape(visit(page).text)

    def test_every_link_in_the_bots_comments_leads_somewhere(self, demo):
        said = "\n".join(comment.body for comment in repository(demo, "stranger").get_issues_comments())
        links = set(re.findall(r"\]\((http[^)]+)\)", said))
        assert len(links) > 50
        assert [link for link in links if not link.startswith((demo.github_url, demo.bot_url))] == []
        with httpx.Client(timeout=120, trust_env=False) as browser:
            assert [link for link in links if browser.get(link).status_code != 200] == []

    @pytest.mark.parametrize(
        ("page", "shown"),
        [
            ("trunk", "Make the profiler optional"),
            ("flakes", "DrainsBeforeShutdown"),
            ("release", "release/1.0"),
        ],
    )
    def test_the_dashboard_is_filled(self, demo, page, shown):
        assert shown in visit(f"{demo.bot_url}/{page}/{demo.repo}", follow_redirects=True).text

    def test_the_bot_keeps_obeying_each_user_by_role(self, demo):
        repository(demo, "maintainer").create_label("module: lamps", "ffcc00")
        issue = repository(demo, "stranger").create_issue("The lamp flickers")
        issue.create_comment('@pytorchbot label "ci: sev"')
        repository(demo, "contributor").get_issue(issue.number).create_comment(
            "@pytorchbot label Module: Lamps"
        )
        eventually(lambda: list(issue.get_labels()), "the label")
        assert [label.name for label in issue.get_labels()] == ["module: lamps"]
        assert any("write access" in comment.body for comment in issue.get_comments())

    def test_the_printed_secret_signs_webhooks(self, demo):
        body = b'{"zen": "Trim the wick."}'

        def deliver(secret):
            signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
            headers = {"X-GitHub-Event": "ping", "X-GitHub-Delivery": "1", "X-Hub-Signature-256": signature}
            url = f"{demo.bot_url}/webhook"
            return httpx.post(url, content=body, headers=headers, timeout=120, trust_env=False).status_code

        assert (deliver("a guess"), deliver(demo.webhook_secret)) == (401, 202)
        assert [visit(demo.bot_url + path).status_code for path in ("/healthz", "/metrics")] == [200, 200]


@pytest.mark.backends
def test_with_the_extra_arm_nxp_and_cadence_are_really_compiled(tmp_path):
    done = run_demo(tmp_path, "--exit")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok  Arm, NXP and Cadence really compiled" in done.stdout


def test_a_step_that_goes_wrong_fails_the_demo(tmp_path):
    git = tmp_path / "git"
    git.write_text(f'#!/bin/sh\ncase " $* " in *" push "*) exit 1;; esac\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    done = run_demo(tmp_path, "--exit", "--no-backends", PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert done.returncode == 1
    assert "NOT AS TOLD  Now the reply links a pick" in done.stdout


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_demo(tmp_path, "--port", str(port))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"lamplighter: cannot listen on port {port}: Address already in use\n"
