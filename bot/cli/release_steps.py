"""The subcommands of `lamplighter release` that are also comments on the tracker."""

import html
import json
import re
import uuid
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click
from packaging.version import Version

from bot.cli.pick import printable
from bot.cli.release_sources import on_github
from bot.comments.releases.verdict import verdict_text
from bot.features.shipping.model import Order, Step
from bot.features.shipping.policy import typed_version
from bot.features.shipping.tasks import carry_out
from bot.github.errors import GitHubError
from bot.model.errors import InputError, Refusal
from bot.model.pulls import Role
from bot.policy.releases.versions import branch_version, full_version
from bot.tasks.context import Context
from bot.tasks.releases.managers import require_manager
from bot.tasks.releases.survey import survey
from bot.tasks.releases.tracker import Tracker, branch_for

GITHUB_HELP = "The repository on GitHub. Set LAMPLIGHTER_TOKEN, GH_TOKEN or GITHUB_TOKEN."
needs_github = click.option("--github", metavar="OWNER/NAME", required=True, help=GITHUB_HELP)
_dry_run = click.option("--dry-run", is_flag=True, help="Only say what would be done.")
_release = click.argument("release")
_MARKUP = re.compile(
    r"\\(.)|(?<!`)`([^`\n]+)`|\[((?:\\.|[^\]\\\n])+)\]\((http[^)]+)\)|\*\*|^## |\u200b", re.MULTILINE
)


@click.command()
@_release
@needs_github
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--dry-run", is_flag=True, expose_value=False, help="Changes nothing: this never writes.")
def ready(release: str, github: str, as_json: bool) -> None:
    """Say whether RELEASE, a branch or a version, can ship, and what holds it. Exits 1 if anything does.

    Example: lamplighter release ready release/1.0 --github acme/widgets
    """
    with on_github(github) as ctx:
        branch, version = _named(ctx, release)
        found = survey(ctx, branch, Tracker(ctx, branch, trust_apps=True, version=version))
    holds = found.holds or ()
    can_ship = all(hold.waiver for hold in holds)
    if as_json:
        facts = {
            name: getattr(found, name)
            for name in (
                "branch",
                "tip",
                "version",
                "verdict",
                "candidate",
                "candidate_is_stale",
                "published",
                "unconfirmed",
            )
        }
        click.echo(json.dumps({**facts, "ready": can_ship, "holds": list(map(asdict, holds))}))
    else:
        click.echo(plain(verdict_text(found, len(holds))))
    if found.verdict == "held":
        raise click.exceptions.Exit(1)


@click.command()
@_release
@click.argument("names", nargs=-1, required=True)
@click.option("-m", "--message", "reason", required=True, help="Why. It stays on the tracker.")
@needs_github
@_dry_run
def waive(release: str, names: tuple[str, ...], reason: str, github: str, dry_run: bool) -> None:
    """Let RELEASE ship despite what `ready` lists under NAMES: ci, a number, a commit or a path.

    Example: lamplighter release waive release/1.0 131 -m "waits for 1.0.1" --github acme/widgets
    """
    give_order("waive", release, github, dry_run=dry_run, names=names, reason=reason)


@click.command()
@_release
@click.argument("name")
@click.option(
    "--from", "starts", type=click.DateTime(["%Y-%m-%d"]), help="Its first day, in UTC. Default: today."
)
@needs_github
@_dry_run
def phase(release: str, name: str, starts: datetime | None, github: str, dry_run: bool) -> None:
    """Put RELEASE in the phase NAME, one of the configured `release.phases`."""
    give_order("phase", release, github, dry_run=dry_run, names=(name,), starts=starts and starts.date())


@click.command()
@_release
@needs_github
@_dry_run
def rc(release: str, github: str, dry_run: bool) -> None:
    """Tag RELEASE's tip as its next candidate, if it can ship. Exits 1 if it cannot."""
    give_order("rc", release, github, dry_run=dry_run)


@click.command()
@_release
@needs_github
@_dry_run
def publish(release: str, github: str, dry_run: bool) -> None:
    """Tag RELEASE's last candidate, draft its GitHub Release, and close its tracker. Safe to repeat."""
    give_order("publish", release, github, dry_run=dry_run)


STEPS = [ready, waive, phase, rc, publish]


def give_order(step: Step, release: str, github: str, *, dry_run: bool, **details: Any) -> None:
    with on_github(github, writing=not dry_run) as ctx:
        try:
            if not ctx.config.release.enabled:
                raise Refusal("releases are turned off in this repository")
            by = _manager(ctx, step, dry_run=dry_run)
            branch, version = _named(ctx, release)
            if (version := version or Tracker(ctx, branch).version) is None:
                raise Refusal(f"{branch} has no release tracker; `lamplighter release cut` opens one")
            order = Order(
                step,
                branch,
                full_version(version),
                by,
                uuid.uuid4().hex,
                dry_run,
                at_a_terminal=True,
                **details,
            )
            answer = carry_out(ctx, order)
        except Refusal as refusal:
            raise Refusal(plain(str(refusal))) from None
    click.echo(plain(answer.text))
    if not answer.succeeded:
        raise click.exceptions.Exit(1)


def _named(ctx: Context, release: str) -> tuple[str, Version | None]:
    if version := typed_version(release):
        return branch_for(ctx, version), version
    if branch_version(release, prefix := ctx.config.release.branch_prefix) is None:
        raise InputError(f"{release!r} is neither a version nor a release branch such as {prefix}1.0")
    return release, None


def _manager(ctx: Context, step: Step, *, dry_run: bool) -> str:
    """Whose token this is. A dry run needs none, and `cut` is open to anyone whom GitHub lets push."""
    try:
        user: str = ctx.github.api.get("/user")["login"]
    except GitHubError as error:
        if error.status not in (401, 403, 404):
            raise
        user = "someone" if dry_run else ctx.github.login  # An App's token cannot ask who it is.
        if not dry_run and step != "cut":
            require_manager(ctx, user, f"run release {step}")
        return user
    if not dry_run and step != "cut":
        try:
            may_write = ctx.github.role(user) >= Role.WRITE
        except GitHubError as error:
            if error.status != 403:  # Only someone with write access may ask.
                raise
            may_write = False
        if not may_write:
            raise Refusal(f"release {step} needs write access to {ctx.repo}, which {user} does not have")
        require_manager(ctx, user, f"run release {step}")
    return user


def plain(markdown: str) -> str:
    """One of the bot's replies, for a terminal."""

    def unmarked(found: re.Match[str]) -> str:
        escaped, quoted, label, url = found.groups()
        return f"{_MARKUP.sub(unmarked, label)} ({url})" if url else escaped or quoted or ""

    return "\n".join(map(printable, html.unescape(_MARKUP.sub(unmarked, markdown)).split("\n")))
