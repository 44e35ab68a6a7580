"""`lamplighter init`."""

import json
import re
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import click

from bot.action import WORKFLOW_FILE
from bot.action.policies import how_to_allow
from bot.cli.evidence_setup import started_by, suggested_tag
from bot.comments.text import count
from bot.config.probot import PROBOT
from bot.config.reading import ConfigFile, Lenient, decode, read_yaml
from bot.config.schema import CONFIG
from bot.config.triggers import Triggers, parse_triggers, parse_workflow
from bot.model.errors import InputError

T = TypeVar("T")

_TEMPLATES = Path(__file__).parents[2] / "workflows"
_WORKFLOWS = ".github/workflows"
_SOURCE = re.compile(r"(?:git\+)?https://[\w@:/.+#=%-]+")

_STARTER = """\
# Lamplighter's configuration. Every key is optional, and an unknown one is an error:
# run `lamplighter check-config` after a change. `lamplighter check-config --schema` describes every key.

commands:
  mentions: [pytorchbot, pytorchmergebot]

# status:
#   links:
#     - title: Docs preview
#       url: https://docs.example.com/{number}/

# ciflow:
#   push_tags: [ciflow/trunk]

# merge:
#   enabled: true
"""
_BACKENDS = """
# A full run checks a trunk commit with every backend suite and all of its own tests, in 60 jobs of up to an
# hour. Remove the key, and each push gets only the smoke suite, in 11 short jobs.
backends:
  full_runs_per_day: 4
"""
_EVIDENCE = """
# With the server, the bot reruns failed jobs and pushes this tag on trunk commits, to settle what a failure
# means. Remove the key to turn that off. The tag starts {workflows}.
evidence:
  tag: '{tag}'
  runs_per_day: 100
"""


class _Workflow(Lenient):
    name: str | None = None


@click.command()
@click.argument("directory", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--source",
    metavar="URL",
    help="The git URL that workflows install Lamplighter from. Default: this copy's.",
)
@click.option("--server", is_flag=True, help="A server runs the bot, so leave out the workflow that would.")
@click.option("--backends/--no-backends", default=True, help="Write the ExecuTorch backend workflow.")
@click.option(
    "--force", is_flag=True, help="Replace workflows that differ. The configuration is always kept."
)
def command(directory: Path, source: str | None, server: bool, backends: bool, force: bool) -> None:
    """Write .github/lamplighter.yml and the workflows into a repository.

    A file that is already there is kept, and named.
    """
    if source and not _SOURCE.fullmatch(source):
        raise InputError("--source must look like git+https://HOST/OWNER/lamplighter@COMMIT")
    if source and not source.startswith("git+") and not source.endswith((".whl", ".tar.gz", ".zip")):
        source = f"git+{source}"
    source = source or _installed_from()
    workflows = directory / _WORKFLOWS
    names = [*(["backend-checks.yml"] if backends else []), *([] if server else [WORKFLOW_FILE])]
    try:
        starter = _STARTER + (_BACKENDS if backends else "") + _evidence(workflows)
        _write(directory / CONFIG.path, starter, replace=False)
        for name in names:
            text = (_TEMPLATES / name).read_text(encoding="utf-8")
            text = text.replace("LAMPLIGHTER_SOURCE_PLACEHOLDER", source or "")
            if name == WORKFLOW_FILE:
                watched = _workflow_names(directory) or ["CI"]
                text = text.replace(
                    "[WATCHED_WORKFLOWS_PLACEHOLDER]", json.dumps(watched, ensure_ascii=False)
                )
            _write(workflows / name, text, replace=force)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    if names and not source:
        click.echo(
            "This copy was not installed from a git URL, and the workflows need one: set the repository "
            "variable LAMPLIGHTER_SOURCE to git+https://HOST/OWNER/lamplighter@COMMIT."
        )
    click.echo("Commit these files to the default branch.")
    if not server:
        click.echo(f"\nA public repository blocks pull_request_target. {how_to_allow('OWNER/NAME')}")


def _write(path: Path, text: str, *, replace: bool) -> None:
    exists = path.exists()
    if exists and path.read_bytes() == text.encode():
        click.echo(f"unchanged  {path}")
    elif exists and not replace:
        click.echo(f"kept       {path} (it differs from ours)")
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        click.echo(f"{'replaced ' if exists else 'wrote    '}  {path}")


def _evidence(folder: Path) -> str:
    workflows: dict[str, Triggers] = {}
    for path in (path for path in sorted(folder.glob("*.y*ml")) if path.is_file()):
        with suppress(InputError):
            if file := parse_workflow(decode(path.read_bytes(), path.name), path.name):
                workflows[path.name] = file.triggers
    if (tag := suggested_tag(workflows)) is None:
        return ""
    return _EVIDENCE.format(tag=tag, workflows=count(len(started_by(tag, workflows)), "workflow"))


def _workflow_names(directory: Path) -> list[str]:
    """`workflow_run` must name each workflow that the bot is to hear of, and each costs two runs a commit."""
    config, names = _read(directory, CONFIG), []
    asked = {name.casefold() for name in (config.backends.workflow, *config.viable_strict.requires)}
    retried = tuple(name.casefold() for name in _read(directory, PROBOT).retryable_workflows)
    for path in sorted((directory / _WORKFLOWS).glob("*.y*ml")):
        if path.name == WORKFLOW_FILE or not path.is_file():
            continue
        try:
            text = decode(path.read_bytes(), path.name)
            name = read_yaml(_Workflow, text, path.name, empty={}).name or f"{_WORKFLOWS}/{path.name}"
            triggers = parse_triggers(text, path.name)
        except InputError as error:
            click.echo(f"not watched: {error}", err=True)
            continue
        spellings = {one.casefold() for one in (name, path.name, f"{_WORKFLOWS}/{path.name}")}
        if triggers.reports_on_code or spellings & asked or any(one.startswith(retried) for one in spellings):
            names.append(name)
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
