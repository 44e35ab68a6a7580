"""`lamplighter release`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from bot.cli.pick import printable
from bot.cli.release_sources import config_in, in_clone, on_github
from bot.cli.release_steps import GITHUB_HELP, STEPS, give_order, needs_github, plain
from bot.comments.releases.notes import render_notes
from bot.comments.releases.tracker import CONCERNS, STATES, in_table_order, summary
from bot.comments.releases.verdict import verdict_text
from bot.features.shipping.policy import typed_version
from bot.git.branches import compare, unmerged_pick_branches
from bot.model.commits import Commit
from bot.model.errors import InputError
from bot.model.releases import AuditFinding, BranchHistory, Concern, Release, Row
from bot.policy.releases.audit import audit_clone
from bot.policy.releases.versions import release_tags, title_version
from bot.tasks.releases.notes import notes_in_clone, notes_on_github
from bot.tasks.releases.survey import survey_afresh

_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _clone_or_github(function: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.option(
            "--trunk", metavar="REF", help="The clone's trunk. Default: origin's HEAD, main or master."
        ),
        click.option("--github", metavar="OWNER/NAME", help=GITHUB_HELP),
        click.option(
            "--repo",
            "directory",
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="A clone, bare or not. Default without --github: the current directory.",
        ),
    )
    for option in options:
        function = option(function)
    return function


@click.group("release", commands=STEPS)
def command() -> None:
    """Cut a release branch, check its picks, tag its candidates, and publish it."""


@command.command()
@click.argument("version")
@needs_github
@click.option("--commit", metavar="REF", help="Cut here. Default: trunk's newest green commit.")
@click.option("--force", is_flag=True, help="Accept a --commit that is not green.")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
def cut(version: str, github: str, commit: str | None, force: bool, dry_run: bool) -> None:
    """Create VERSION's branch from a green commit, open its tracker, and propose its edits.

    What exists already is left alone, so it is safe to repeat, and 1.0.1 makes no new branch.

    Example: lamplighter release cut 1.1.0 --github acme/widgets
    """
    if typed_version(version) is None:
        raise InputError(f"{version!r} is not a version such as 1.1 or 1.1.0")
    if force and not commit:
        raise InputError("--force needs --commit")
    give_order("cut", version, github, dry_run=dry_run, commit=commit, force=force)


@command.command()
@click.argument("branch")
@needs_github
@_as_json
def status(branch: str, github: str, as_json: bool) -> None:
    """Print BRANCH's picks as the tracker's table has them, checked now. It writes nothing."""
    release = _survey(github, branch, with_ci=True)
    if as_json:
        click.echo(json.dumps(asdict(release) | {"verdict": release.verdict}, default=str))
        return
    click.echo(f"{plain(verdict_text(release))}\n")
    click.echo(f"{branch} at {release.tip[:10]}" + (f", in phase {release.phase}" if release.phase else ""))
    click.echo(f"Tracker: {release.tracker_url or 'none found'}\n{summary(release.rows)}.\n")
    for row in in_table_order(release.rows):
        click.echo(printable(_row_line(row)))
    _print_findings(release.findings)


@command.command()
@click.argument("branch")
@_clone_or_github
@_as_json
def audit(branch: str, directory: Path | None, github: str | None, trunk: str | None, as_json: bool) -> None:
    """List failed and forgotten picks, changes that trunk has reverted, and commits nobody requested.

    On a clone it needs no GitHub access. Requests are unknown there, so it lists the commits that have no
    trunk original instead. Exits 1 on any finding but those.

    Example: lamplighter release audit release/1.0 --repo widgets.git
    """
    _one_source(directory, github, trunk)
    matches: list[dict[str, object]] = []
    if github:
        findings: Sequence[AuditFinding] = _survey(github, branch, with_ci=False).findings
    else:
        with in_clone(directory, trunk) as (repository, trunk_tip):
            tip = repository.named(branch).sha
            click.echo(f"Comparing {branch} with trunk…", err=True)
            tags = release_tags(repository.refs("refs/tags"), title_version(branch))
            history = compare(repository, tip, trunk_tip.sha, tags)
            config = config_in(repository, trunk_tip).release
            chores = {commit.sha for commit in history.branch if config.is_release_only(commit.subject)}
            findings = audit_clone(history, unmerged_pick_branches(repository, branch, history), chores)
        matches = [_match(commit, history) for commit in history.branch]
    if as_json:
        commits = {} if github else {"commits": matches}
        click.echo(json.dumps({"branch": branch, "findings": [asdict(one) for one in findings], **commits}))
    else:
        if not github:
            matched = sum(bool(match["originals"]) for match in matches)
            click.echo(f"{matched} of the {len(matches)} commits on {branch} have a trunk original.")
        _print_findings(findings)
    if any(finding.concern is not Concern.BRANCH_ONLY for finding in findings):
        raise click.exceptions.Exit(1)


@command.command()
@click.argument("ref")
@click.option("--since", metavar="REF", help="The previous release. Default: the last final version's tag.")
@_clone_or_github
def notes(ref: str, since: str | None, directory: Path | None, github: str | None, trunk: str | None) -> None:
    """Print Markdown notes for REF, a release branch or tag.

    Labels are on GitHub, so without --github every change is listed as unlabelled.

    Example: lamplighter release notes release/1.0 --github acme/widgets > NOTES.md
    """
    _one_source(directory, github, trunk)
    click.echo(f"Listing the changes in {ref}…", err=True)
    if github:
        with on_github(github) as ctx:
            arranged, since = notes_on_github(ctx, ref, since)
    else:
        with in_clone(directory, trunk) as (repository, tip):
            config = config_in(repository, tip)
            arranged, since = notes_in_clone(
                repository, ref, since, tip.sha, config.release, config.commands.mentions
            )
        click.echo("Labels are on GitHub: pass --github OWNER/NAME to group these.", err=True)
    click.echo(render_notes(arranged, ref, since))


def _one_source(directory: Path | None, github: str | None, trunk: str | None) -> None:
    if github and (directory or trunk):
        raise InputError("--repo and --trunk are for a clone, so they cannot go with --github")


def _survey(github: str, branch: str, *, with_ci: bool) -> Release:
    with on_github(github) as ctx:
        release = survey_afresh(ctx, branch, with_ci=with_ci)
    if not release.tip:
        raise InputError(f"{github} has no branch {branch!r}")
    return release


def _match(commit: Commit, history: BranchHistory) -> dict[str, object]:
    return {
        "commit": commit.sha,
        "subject": commit.subject,
        "first_tag": history.first_tags.get(commit.sha),
        "originals": [
            {"commit": one.commit.sha, "signals": one.signals} for one in history.originals[commit.sha]
        ],
    }


def _row_line(row: Row) -> str:
    trunk, picks = (
        " ".join(f"#{n}" for n in numbers) or "-" for numbers in (row.entry.trunk, row.entry.picks)
    )
    remarks = [
        STATES[row.state],
        row.ci and f"CI {row.ci.replace('_', ' ')}",
        "not matched to trunk" if row.unmatched else None,
        row.first_tag and f"in {row.first_tag}",
        row.reverted_on_trunk and "REVERTED ON TRUNK",
    ]
    return f"{trunk:>8} -> {picks:<8} {', '.join(filter(None, remarks)):<28} {row.title}"


def _print_findings(findings: Sequence[AuditFinding]) -> None:
    for concern, heading in CONCERNS.items():
        if found := [finding for finding in findings if finding.concern is concern]:
            click.echo(f"\n{heading} ({len(found)}):")
            for finding in found:
                click.echo(f"  {finding.place:<10} {printable(finding.summary)}")
    if not findings:
        click.echo("\nNothing needs attention.")
