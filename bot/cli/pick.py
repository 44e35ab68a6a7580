"""`lamplighter pick`: the cherry-pick preflight, on a local repository."""

import json
from pathlib import Path

import click

from bot.git.picking import preflight, trunk_doubts
from bot.git.prerequisites import SEARCH_SECONDS
from bot.git.process import GitError
from bot.git.repository import GitRepository
from bot.model.commits import Commit, Preflight, TrunkDoubts
from bot.model.errors import InputError


@click.command("pick")
@click.argument("commit")
@click.option("--onto", required=True, metavar="REF", help="The branch or commit to pick onto.")
@click.option(
    "--repo",
    "directory",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="A clone, bare or not. Default: the current directory.",
)
@click.option(
    "--search-seconds",
    type=click.IntRange(min=0),
    default=int(SEARCH_SECONDS),
    show_default=True,
    help="How long to look for prerequisites after a conflict.",
)
@click.option(
    "--trunk",
    metavar="REF",
    help="To warn if it has reverted COMMIT. Default: origin's HEAD, main or master.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    commit: str, onto: str, directory: Path, search_seconds: int, as_json: bool, trunk: str | None = None
) -> None:
    """Try a cherry-pick, and find what a conflict needs first.

    It moves no ref and touches no working tree. Exits 0 if COMMIT applies or is already there, and 1 on a
    conflict.

    Example: lamplighter pick 4f2a9c1 --onto release/1.0
    """
    repository = GitRepository.discover(directory)
    try:
        picked = [repository.named(commit)]
        result = preflight(repository, picked, repository.named(onto), search_seconds)
        tip = find_trunk(repository, trunk)
        doubts = trunk_doubts(repository, picked, tip.sha) if tip else TrunkDoubts()
    except GitError as error:
        raise InputError(f"git could not try the pick: {error}") from error
    warnings: dict[str, object] = {"not_on_trunk": True} if doubts.is_missing else {}
    warnings |= {"reverted_on_trunk": doubts.reverted_by.sha} if doubts.reverted_by else {}
    click.echo(json.dumps(_as_json(result) | warnings) if as_json else _for_a_person(result, onto))
    if doubts.reverted_by:
        click.echo(f"Warning: trunk has reverted it, in {_line(doubts.reverted_by)}", err=as_json)
    if doubts.is_missing:
        click.echo(
            "Warning: trunk does not have this change. It never landed, or was forced off.", err=as_json
        )
    if result.status == "conflict":
        raise click.exceptions.Exit(1)


def find_trunk(repository: GitRepository, typed: str | None) -> Commit | None:
    usual = ("refs/remotes/origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk")
    name = typed or next((name for name in usual if repository.resolve(name)), None)
    return repository.named(name) if name else None


def _as_json(result: Preflight) -> dict[str, object]:
    if result.status == "clean":
        return {"status": "clean", "tree": result.tree}
    if result.status == "already_present":
        return {"status": "already_present"}
    leads = {} if result.prerequisites else {"builds_on": [commit.sha for commit in result.builds_on]}
    moves = [
        {"on_branch": move.on_branch, "on_trunk": move.on_trunk, "commit": move.by and move.by.sha}
        for move in result.moves
    ]
    return {
        "status": "conflict",
        "conflicts": result.conflicts,
        "prerequisites": [commit.sha for commit in result.prerequisites],
        "at_risk": [commit.sha for commit in result.at_risk],
        **leads,
        **({"moved_directories": moves} if moves else {}),
    }


def _for_a_person(result: Preflight, onto: str) -> str:
    commit = result.steps[0].commit
    if result.status == "clean":
        return f"{_line(commit)}\napplies cleanly to {onto}, giving tree {result.tree}."
    if result.status == "already_present":
        return f"{_line(commit)}\nis already on {onto}."
    lines = [_line(commit), f"conflicts with {onto} in:", *(f"  {printable(p)}" for p in result.conflicts)]
    for move in result.moves:
        lines += ["", printable(f"It adds files to {move.on_trunk}, which is {move.on_branch} on {onto}.")]
        lines += [f"  Moved by {_line(move.by)}"] if move.by else []
    if result.at_risk:
        lines += [
            "",
            f"Commits on {onto} that changed these files:",
            *(f"  {_line(c)}" for c in result.at_risk),
        ]
    if result.builds_on:
        lines += [
            "",
            f"Earlier commits in the same lines, which {onto} does not have whole:",
            *(f"  {_line(c)}" for c in result.builds_on),
        ]
    if not result.prerequisites:
        return "\n".join(
            [*lines, "", "No earlier commits were found that make it clean. Resolve it by hand."]
        )
    chain = [*result.prerequisites, commit]
    mainline = " -m 1" if any(len(link.parents) > 1 for link in chain) else ""
    lines += ["", "It is clean after these, in this order:", *(f"  {_line(c)}" for c in result.prerequisites)]
    return "\n".join([*lines, "", f"  git cherry-pick -x{mainline} {' '.join(c.sha[:12] for c in chain)}"])


def _line(commit: Commit) -> str:
    return f"{commit.sha[:10]} {printable(commit.subject)}"


def printable(value: str) -> str:
    """Keeps a commit's text from driving the terminal."""
    return "".join(character if character.isprintable() else "?" for character in value)
