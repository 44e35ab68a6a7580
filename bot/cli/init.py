"""`lamplighter init`."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import click

from bot.action import WORKFLOW_FILE
from bot.action.policies import how_to_allow
from bot.cli.existing_workflows import FOLDER, Workflow, read_workflows, replaced
from bot.cli.offers import Offer, offers, starter
from bot.config.probot import PROBOT
from bot.config.reading import ConfigFile, decode
from bot.config.schema import CONFIG, Config
from bot.model.errors import InputError

T = TypeVar("T")

_TEMPLATES = Path(__file__).parents[2] / "workflows"
_BACKEND_FILE = "backend-checks.yml"
_SOURCE = re.compile(r"(?:git\+)?https://[\w@:/.+#=%-]+")
_INSTALLS = re.compile(r"vars\.LAMPLIGHTER_SOURCE \|\| '([^'\n]*)'")


@click.command()
@click.argument("directory", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--source",
    metavar="URL",
    help="The git URL that workflows install Lamplighter from. Default: this copy's, or else theirs so far.",
)
@click.option("--server", is_flag=True, help="A server runs the bot, so leave out the workflow that would.")
@click.option("--backends/--no-backends", default=True, help="Write the ExecuTorch backend workflow.")
@click.option(
    "--force", is_flag=True, help="Replace workflows that differ. The configuration is always kept."
)
def command(directory: Path, source: str | None, server: bool, backends: bool, force: bool) -> None:
    """Write .github/lamplighter.yml and the workflows into a repository.

    A file that is already there is kept, and named. So are the repository's workflows that the bot replaces,
    and the settings that are off until chosen.
    """
    if source and not _SOURCE.fullmatch(source):
        raise InputError("--source must look like git+https://HOST/OWNER/lamplighter@COMMIT")
    if source and not source.startswith("git+") and not source.endswith((".whl", ".tar.gz", ".zip")):
        source = f"git+{source}"
    folder = directory / FOLDER
    wanted = {_BACKEND_FILE: backends, WORKFLOW_FILE: not server}
    try:
        workflows, config = read_workflows(directory), _read(directory, CONFIG)
        renamed = [
            w.file for w in workflows if w.file not in wanted and _installs(folder / w.file) is not None
        ]
        so_far = {name: found for name in (*wanted, *renamed) if (found := _installs(folder / name))}
        asked = source or _installed_from() or ""
        source = asked or next(iter(so_far.values()), "")
        offered = offers({workflow.file: workflow.triggers for workflow in workflows})
        changed = is_new = _write(directory / CONFIG.path, starter(offered, backends=backends), replace=False)
        for name, is_wanted in wanted.items():
            if is_wanted:
                # One that was upgraded alone must not fall back to the other's source.
                own = asked or so_far.get(name, source)
                changed |= _write_workflow(directory, name, own, config, workflows, force=force)
            elif (folder / name).exists():
                click.echo(f"left       {folder / name} (it was not asked for, but runs until you delete it)")
                _say_what_it_installs(folder / name, asked)
        for name in renamed:
            click.echo(f"left       {folder / name} (it installs Lamplighter too, so work may be done twice)")
            _say_what_it_installs(folder / name, asked)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    if not asked and len(sources := sorted(set(so_far.values()))) > 1:
        click.echo(
            f"The workflows install different sources: {', '.join(sources)}. Choose one with --source."
        )
    if any(wanted.values()) and not source:
        click.echo(
            "This copy was not installed from a git URL, and the workflows need one: set the repository "
            "variable LAMPLIGHTER_SOURCE to git+https://HOST/OWNER/lamplighter@COMMIT."
        )
    click.echo("Commit these files to the default branch." if changed else "No file was changed.")
    _say_what_is_replaced(workflows)
    _offer([offer for offer in offered if offer.key not in config.model_fields_set], in_the_file=is_new)
    if not server:
        click.echo(f"\nA public repository blocks pull_request_target. {how_to_allow('OWNER/NAME')}")


def _write_workflow(
    directory: Path, name: str, source: str, config: Config, others: Sequence[Workflow], *, force: bool
) -> bool:
    path = directory / FOLDER / name
    text = (_TEMPLATES / name).read_text(encoding="utf-8").replace("LAMPLIGHTER_SOURCE_PLACEHOLDER", source)
    if name == WORKFLOW_FILE:
        # The backend workflow may have been written just now.
        everything = [*read_workflows(directory, _BACKEND_FILE), *filter(_is_not_the_bot, others)]
        watched = json.dumps(_watched(directory, config, everything) or ["CI"], ensure_ascii=False)
        text = text.replace("[WATCHED_WORKFLOWS_PLACEHOLDER]", watched)
    written = _write(path, text, replace=force)
    _say_what_it_installs(path, source)
    if not written and not _holds(path, text):
        click.echo("           `--force` replaces it, and loses any edits of yours.")
    return written


def _is_not_the_bot(workflow: Workflow) -> bool:
    """Hearing of a renamed copy, which bears the same name, would make each run start another."""
    return not any("bot.action.install" in step.script for steps in workflow.jobs.values() for step in steps)


def _write(path: Path, text: str, *, replace: bool) -> bool:
    exists = path.exists()
    if exists and _holds(path, text):
        click.echo(f"unchanged  {path}")
    elif exists and not replace:
        click.echo(f"kept       {path} (it differs from ours)")
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        click.echo(f"{'replaced ' if exists else 'wrote    '}  {path}")
        return True
    return False


def _holds(path: Path, text: str) -> bool:
    """Git may have checked it out with other line ends."""
    return path.read_text("utf-8-sig", errors="replace") == text


def _installs(path: Path) -> str | None:
    found = _INSTALLS.search(path.read_text("utf-8", errors="replace")) if path.is_file() else None
    return found[1] if found else None


def _say_what_it_installs(path: Path, source: str) -> None:
    if source and (present := _installs(path)) != source:
        instead = f"It still installs {present}, not" if present else "It does not install"
        click.echo(f"           {instead} {source}.")


def _say_what_is_replaced(workflows: Sequence[Workflow]) -> None:
    if found := list(replaced(workflows)):
        click.echo("\nThe bot replaces these. Remove each as the bot takes over, or its work is done twice:")
        for one in found:
            click.echo(f"  {one.what}: {one.by}")
        click.echo("To hand them over one at a time, see docs/pytorchbot.md in Lamplighter's source.")
    elif workflows:
        click.echo("\nNone of this repository's workflows was recognised as one that the bot replaces.")


def _offer(offered: Sequence[Offer], *, in_the_file: bool) -> None:
    if in_the_file:
        click.echo(f"\nThese are off until you choose them in {CONFIG.path}:")
        click.echo("\n".join(f"  {offer.key:<10} {offer.summary}" for offer in offered))
    elif offered:
        click.echo(f"\n{CONFIG.path} does not have these settings. Add those that you want:\n")
        click.echo("\n".join(offer.commented_out() for offer in offered), nl=False)


def _watched(directory: Path, config: Config, workflows: Sequence[Workflow]) -> list[str]:
    """`workflow_run` must name each workflow that the bot is to hear of, and each costs two runs a commit."""
    asked = {name.casefold() for name in (config.backends.workflow, *config.viable_strict.requires)}
    own = config.triage.retryable_workflows
    retried = tuple(map(str.casefold, _read(directory, PROBOT).retryable_workflows if own is None else own))
    names = []
    for workflow in sorted(workflows, key=lambda one: one.file):
        spellings = {one.casefold() for one in (workflow.name, workflow.file, f"{FOLDER}/{workflow.file}")}
        is_named = spellings & asked or any(one.startswith(retried) for one in spellings)
        if workflow.triggers.reports_on_code or is_named:
            names.append(workflow.name)
    # GitHub reads these names as patterns.
    return [re.sub(r"[*+?!\[\]\\]", r"\\\g<0>", name) for name in dict.fromkeys(names)]


def _read(directory: Path, file: ConfigFile[T]) -> T:
    path = directory / file.path
    try:
        return file.parse(decode(path.read_bytes() if path.exists() else b"", file.path), file.path)
    except InputError as error:
        click.echo(f"not read: {error}", err=True)
        return file.parse("", file.path)


def _installed_from() -> str | None:
    origin = json.loads(distribution("lamplighter").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if "vcs_info" not in origin or url.scheme != "https":
        return None
    return f"git+https://{url.netloc.rpartition('@')[2]}{url.path}@{origin['vcs_info']['commit_id']}"
