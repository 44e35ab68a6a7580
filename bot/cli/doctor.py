"""`lamplighter doctor`."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import click

from bot.action import policies
from bot.cli.evidence_setup import caught_by_chance, started_by
from bot.config.reading import ConfigFile
from bot.config.schema import CONFIG
from bot.config.triage import FlakyRulesSource
from bot.config.triggers import parse_workflow
from bot.github.api import Api, Connection
from bot.github.client import GitHub
from bot.github.credentials import AppCredentials, TokenCredentials, credentials_from
from bot.github.errors import GitHubError
from bot.github.registration import lacking_permissions
from bot.github.transport import Transport
from bot.model.clock import system_clock
from bot.model.errors import InputError, TryLater
from bot.model.pulls import Repository, Role
from bot.routes.app_events import SUBSCRIBED_EVENTS
from bot.routes.features import CONFIG_FILES
from bot.settings import Settings, load_settings
from bot.store.database import Database
from bot.store.migrate import latest_revision, revision
from bot.tasks.configuration import read_good_text, review_file
from bot.tasks.triage.flaky_rules import read_rules

# The first with `merge-tree --write-tree`.
_OLDEST_GIT = (2, 38)
_REPOSITORIES_CHECKED = 20
_POLICIES = "Actions policies of"


@dataclass(frozen=True)
class Finding:
    check: str
    detail: str
    remedy: str | None = None
    """None when all is well."""


@click.command()
@click.argument("repositories", metavar="[OWNER/NAME]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each check.")
def command(repositories: tuple[str, ...], as_json: bool) -> None:
    """Check credentials, permissions, events, configuration, git and the database, and say how to mend each.

    Checks the named repositories, or else those that the App is installed on. Changes nothing on GitHub.
    Exits 1 if something needs mending.
    """
    healthy = True
    for finding in _examine(load_settings(), repositories):
        healthy &= finding.remedy is None
        if as_json:
            click.echo(json.dumps({**asdict(finding), "ok": finding.remedy is None}))
        else:
            click.echo(f"{'FAIL' if finding.remedy else 'ok  '}  {finding.check}: {finding.detail}")
            if finding.remedy:
                click.echo(f"      {finding.remedy}")
    sys.exit(0 if healthy else 1)


def _examine(settings: Settings, named: Sequence[str]) -> Iterator[Finding]:
    yield from _guarded("git", "Install git 2.38 or later.", _git)
    yield from _guarded(
        "database", "Check LAMPLIGHTER_DATABASE_URL and LAMPLIGHTER_DATA_DIR.", partial(_database, settings)
    )
    remedy = "Check LAMPLIGHTER_GITHUB_URL, the App's id and key or the token, and this machine's clock."
    with_action = 0
    for finding in _guarded("credentials", remedy, partial(_github, settings, named)):
        with_action += finding.check.startswith(_POLICIES)
        yield finding
    if not named or with_action < len(named):  # The Action takes no webhooks.
        remedy = "Set it to the secret of the App's or repository's webhook."
        yield from _guarded("webhook secret", remedy, partial(_secret, settings))


def _guarded(check: str, remedy: str, examine: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from examine()
    except (InputError, TryLater, GitHubError, OSError, subprocess.SubprocessError) as error:
        yield Finding(check, str(error), remedy)


def _git() -> Iterator[Finding]:
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        raise InputError(f"{said} is too old")
    yield Finding("git", said)


def _database(settings: Settings) -> Iterator[Finding]:
    folder = next(
        path for path in (settings.data_dir, *settings.data_dir.absolute().parents) if path.exists()
    )
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot write in {folder}")
    url = settings.database()
    current = None
    if not url.startswith("sqlite:///") or Path(url.removeprefix("sqlite:///")).exists():
        with closing(Database(url)) as db:
            current = revision(db)
    state = "up to date" if current == latest_revision() else "will be set up or upgraded at the next start"
    yield Finding("database", state)


def _secret(settings: Settings) -> Iterator[Finding]:
    settings.require_webhook_secret()
    yield Finding("webhook secret", "set")


def _github(settings: Settings, named: Sequence[str]) -> Iterator[Finding]:
    settings.require_credentials()
    transport = Transport(settings.github_url, system_clock)
    credentials = credentials_from(settings, transport, system_clock)
    yield Finding("credentials", f"signed in as {credentials.login}")
    installed: list[str] = []
    if isinstance(credentials, AppCredentials):
        yield from _app(settings, credentials)
        for installation in credentials.as_app("GET", "/app/installations?per_page=100"):
            yield _installation(installation)
            installed += _installed_on(transport, credentials, installation)
        if not installed:
            yield Finding("installation", "the App is on no repository", "Install it from the App's page.")
    else:
        events = ", ".join(sorted(SUBSCRIBED_EVENTS))
        yield Finding("events", f"not checked with a token; each repository's webhook must send {events}")
        if not named:
            yield Finding("repositories", "none checked; name them as arguments")
    for repo in named or installed[:_REPOSITORIES_CHECKED]:
        github = GitHub(Api(Connection(transport, credentials), repo))
        remedy = "Check its name, and give the App or the token access to it."
        yield from _guarded(repo, remedy, partial(_repository, github))


def _app(settings: Settings, credentials: AppCredentials) -> Iterator[Finding]:
    app = credentials.as_app("GET", "/app")
    where = f'under "Permissions & events" in the settings of {app["html_url"]}.'
    if lacking := lacking_permissions(app["permissions"]):
        yield Finding("permissions", f"the App lacks {', '.join(lacking)}", f"Grant them {where}")
    else:
        yield Finding("permissions", "the App has all it needs")
    if unheard := sorted(SUBSCRIBED_EVENTS - set(app["events"])):
        yield Finding("events", f"not subscribed to {', '.join(unheard)}", f"Subscribe {where}")
    else:
        yield Finding("events", "subscribed to all")
    sent_to = credentials.as_app("GET", "/app/hook/config").get("url") or "nowhere"
    if sent_to.endswith("/webhook"):
        yield Finding("webhook", f"sent to {sent_to}")
    else:
        expected = f"{settings.public_url or 'https://YOUR-SERVER'}/webhook"
        yield Finding("webhook", f"sent to {sent_to}", f"Set the App's webhook URL to {expected}.")


def _installation(installation: dict[str, Any]) -> Finding:
    account = installation["account"]
    check, page = f"installation on {account.get('login') or account.get('slug')}", installation["html_url"]
    if installation.get("suspended_at"):
        return Finding(check, "suspended", f"Unsuspend it at {page}.")
    lacking = lacking_permissions(installation["permissions"])
    # A personal account has no teams, and so no such permission.
    if lacking := [one for one in lacking if account.get("type") != "User" or not one.startswith("members")]:
        return Finding(check, f"lacks {', '.join(lacking)}", f"Accept the App's new permissions at {page}.")
    return Finding(check, "has all permissions")


def _installed_on(
    transport: Transport, credentials: AppCredentials, installation: dict[str, Any]
) -> list[str]:
    if installation.get("suspended_at"):
        return []
    token = credentials.as_app("POST", f"/app/installations/{installation['id']}/access_tokens")["token"]
    api = Api(Connection(transport, TokenCredentials(transport, token)), "")
    listed = api.pages("/installation/repositories", "repositories")
    return [repository["full_name"] for repository in islice(listed, _REPOSITORIES_CHECKED)]


def _repository(github: GitHub) -> Iterator[Finding]:
    repository = github.repository()
    if (
        isinstance(github.api.connection.credentials, TokenCredentials)
        and github.role(github.login) < Role.WRITE
    ):
        yield Finding(repository.name, f"{github.login} may not write", "Give that account write access.")
    yield from _check_runs(github, repository.default_branch)
    yield from _action(github, repository)
    reviews = [review_file(file, github, repository.default_branch) for file in CONFIG_FILES]
    errors = [review.error for review in reviews if review.error]
    faults = [*errors, *(part for review in reviews for part in review.left_out)]
    check = f"configuration of {repository.name}"
    remedy = "Mend it; `lamplighter check-config` checks a clone."
    yield Finding(check, "; ".join(faults), remedy) if faults else Finding(check, "usable")
    if not errors:
        config = CONFIG.parse(read_good_text(CONFIG, github, repository.default_branch), CONFIG.path)
        yield from _evidence_tag(github, repository, config.evidence.tag)
        if (source := config.triage.flaky_rules) != FlakyRulesSource():
            check, remedy = f"flaky rules of {repository.name}", "Mend that file, or `triage.flaky_rules`."
            yield from _guarded(check, remedy, partial(_flaky_rules, github, source, check, remedy))


def _flaky_rules(github: GitHub, source: FlakyRulesSource, check: str, remedy: str) -> Iterator[Finding]:
    left_out = read_rules(github, source).left_out
    yield Finding(check, "; ".join(left_out), remedy) if left_out else Finding(check, "usable")


def _evidence_tag(github: GitHub, repository: Repository, tag: str | None) -> Iterator[Finding]:
    if tag is None:
        return
    workflows = {}
    for path, name in github.actions.workflow_names.items():
        text = read_good_text(ConfigFile(path, parse_workflow), github, repository.default_branch)
        if file := parse_workflow(text, path):
            workflows[name] = file.triggers
    check, started = f"evidence tag of {repository.name}", started_by(tag, workflows)
    if not started:
        remedy = f"Add '{tag.replace('{sha}', '*')}' under on.push.tags in the workflows that test trunk."
        yield Finding(check, f"{tag} starts no workflow", remedy)
    elif unmeant := caught_by_chance(tag, workflows):
        remedy = "If they publish or deploy, narrow their on.push. If not, name the tag under on.push.tags."
        yield Finding(check, f"{tag} starts {', '.join(unmeant)}, as any tag would", remedy)
    else:
        yield Finding(check, f"{tag} starts {', '.join(started)}")


def _action(github: GitHub, repository: Repository) -> Iterator[Finding]:
    if github.contents.file(policies.WORKFLOW_PATH, repository.default_branch) is None:
        return
    check, how = f"{_POLICIES} {repository.name}", policies.how_to_allow(repository.name)
    blocked = policies.blocked_events(github, private=repository.private)
    if blocked is None:
        default = "" if repository.private else f" By default pull_request_target is blocked. {how}"
        yield Finding(check, f"not checked, as only an administrator's token may read them.{default}")
    elif blocked:
        detail = "; ".join(f"{event} is blocked by {policy}" for event, policy in blocked.items())
        by_default = policies.DEFAULT_POLICY in blocked.values()
        yield Finding(check, detail, how if by_default else "Add that to the policy's allowed events.")
    else:
        yield Finding(check, "every event can start the Action")


def _check_runs(github: GitHub, branch: str) -> Iterator[Finding]:
    tip = github.contents.ref(f"heads/{branch}")
    if tip and github.checks.runs_if_allowed(tip) is None:
        yield Finding(
            f"check runs of {github.api.repo}",
            "cannot be listed, so another App's check is known only if its webhook arrives",
            "Use an App with the Checks permission, or a classic token. A fine-grained token cannot have it.",
        )
