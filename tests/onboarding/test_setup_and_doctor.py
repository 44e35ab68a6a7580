import html
import json
import re
import stat
import subprocess
import sys

import httpx

from bot.github.registration import PERMISSIONS
from tests.processes import environment, run, settings_for


def findings(folder, settings, *arguments):
    done = run(folder, settings, "doctor", "--json", *arguments)
    failed = {one["check"]: one for one in map(json.loads, done.stdout.splitlines()) if not one["ok"]}
    assert done.returncode == bool(failed), done.stderr
    return failed


def create_app_in_a_browser(address):
    assert httpx.get(address.partition("?")[0] + "?code=forged&state=wrong").status_code == 403
    page = httpx.get(address).text
    action, manifest = (
        html.unescape(re.search(f'{name}="([^"]*)"', page)[1]) for name in ("action", "value")
    )
    assert "The App is created" in httpx.post(action, data={"manifest": manifest}, follow_redirects=True).text


def test_setup_creates_an_app_that_doctor_finds_healthy_once_installed(github, tmp_path):
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=kept")
    arguments = ["setup", "--url", "https://lamp.example", "--org", "acme", "--name", "Lamp", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "bot", *arguments],
        cwd=tmp_path,
        env=environment({"github_url": github.url}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as setup:
        try:
            create_app_in_a_browser(re.search(r"http://\S+", setup.stderr.readline())[0])
            printed = "".join(setup.communicate(timeout=120))
        finally:
            setup.kill()
    app, saved = github.apps[-1], (tmp_path / ".env").read_text()
    assert (setup.returncode, app.permissions) == (0, PERMISSIONS)
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert saved.startswith("POSTGRES_PASSWORD=kept\n")
    assert github.webhooks.secret in saved and github.webhooks.secret not in printed

    assert list(findings(tmp_path, {"github_url": github.url})) == ["installation"]
    github.install(github.create_repository("acme/widgets", {"a": "1"}, installed=False), app)
    assert findings(tmp_path, {"github_url": github.url}) == {}

    again = run(tmp_path, {"github_url": github.url}, *arguments)
    assert (again.returncode, (tmp_path / ".env").read_text()) == (2, saved)


def test_doctor_names_each_fault_with_its_remedy(github, tmp_path):
    files = {".github/lamplighter.yml": "merg: {}\n", ".github/labeler.yml": "docs: {head-branch: '(?!x)'}"}
    github.create_repository("acme/widgets", files)
    github.app.permissions["workflows"] = "read"
    github.app.events = [event for event in github.app.events if event not in ("workflow_job", "merge_group")]
    del github.app.permissions["merge_queues"]
    (tmp_path / "junk.db").write_text("not a database, though long enough to look like one " * 9)
    settings = settings_for(github, tmp_path, webhook_secret="", database_url=f"sqlite:///{tmp_path}/junk.db")
    failed = findings(tmp_path, settings)
    assert "workflows: write" in failed["permissions"]["detail"]
    assert "merge_queues: read" in failed["permissions"]["detail"]
    assert "merge_group" in failed["events"]["detail"]
    assert "workflow_job" in failed["events"]["detail"]
    assert "lamplighter.yml:1: merg" in failed["configuration of acme/widgets"]["detail"]
    assert "the label 'docs' is left out" in failed["configuration of acme/widgets"]["detail"]
    assert {"database", "webhook secret"} <= failed.keys()


def test_doctor_checks_a_token(github, tmp_path):
    github.create_repository("acme/widgets", {"a": "1"})

    def with_token(token):
        settings = {"github_url": github.url, "token": token, "webhook_secret": "s"}
        return list(findings(tmp_path, settings, "acme/widgets"))

    assert with_token(github.token("maintainer")) == []
    assert with_token(github.token("stranger")) == ["acme/widgets"]
    assert with_token(github.token("maintainer", fine_grained=True)) == ["check runs of acme/widgets"]
    assert with_token("ghp_revoked") == ["credentials"]
