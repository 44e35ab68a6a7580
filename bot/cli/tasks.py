"""`lamplighter tasks`."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from bot.model.clock import system_clock
from bot.model.errors import InputError
from bot.queue.engines import open_queue
from bot.settings import load_settings
from bot.store.database import Database
from bot.store.failures import Failure, Failures
from bot.store.migrate import latest_revision, revision
from bot.tasks.failures import retry_failed

_SHORT_ID = 8

_repo_option = click.option("--repo", metavar="OWNER/NAME", help="Only this repository's work.")
_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List and retry work that gave up.

    Needs only the server's database (LAMPLIGHTER_DATA_DIR or LAMPLIGHTER_DATABASE_URL), and is safe beside
    a running server. Without a subcommand, lists.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_failed)


@command.command("list")
@_repo_option
@_json_option
def list_failed(repo: str | None, as_json: bool) -> None:
    """List failed work, newest first."""
    with _database() as db:
        failures = _failures(db, repo)
    for failure in failures:
        click.echo(_as_json(failure) if as_json else _as_text(failure))
    advice = "Retry with `lamplighter tasks retry ID`, or `--all`." if failures else "No work has failed."
    click.echo(advice, err=as_json)


@command.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Retry all failed work.")
@_repo_option
@_json_option
def retry(ids: tuple[str, ...], everything: bool, repo: str | None, as_json: bool) -> None:
    """Put failed work back in the queue, for the server to run.

    The start of an ID is enough. If any ID is wrong, nothing is retried.
    """
    if bool(ids) == everything:
        raise click.UsageError("give either the ids that `lamplighter tasks list` shows, or --all")
    with _database() as db:
        failures = _failures(db, repo)
        wanted = failures if everything else [_named(failures, start) for start in ids]
        chosen = retry_failed(db, open_queue(db, system_clock), {failure.work.id for failure in wanted})
    for failure in chosen:
        click.echo(_as_json(failure) if as_json else f"Queued {_title(failure)}")
    if not chosen:
        click.echo("No work has failed.", err=as_json)


@contextmanager
def _database() -> Iterator[Database]:
    """Creates and migrates nothing: the server may be running, and may be of another release."""
    settings = load_settings()
    url = settings.database()
    if url.startswith("sqlite:///") and not (file := Path(url.removeprefix("sqlite:///"))).is_file():
        raise InputError(
            f"there is no database at {file}; set LAMPLIGHTER_DATA_DIR or LAMPLIGHTER_DATABASE_URL "
            "as the server has it"
        )
    with closing(Database(url)) as db:
        if revision(db) != latest_revision():
            raise InputError("the database is empty or from an earlier release; run `lamplighter db migrate`")
        yield db


def _failures(db: Database, repo: str | None) -> list[Failure]:
    return [one for one in Failures(db).newest() if repo is None or one.work.repo.lower() == repo.lower()]


def _named(failures: list[Failure], start: str) -> Failure:
    matching = [failure for failure in failures if start and failure.work.id.startswith(start.lower())]
    if not matching:
        raise InputError(f"no failed work has the id {start!r}; `lamplighter tasks list` shows the ids")
    if len(matching) > 1:
        raise InputError(f"{len(matching)} ids start with {start!r}; give more of it")
    return matching[0]


def _title(failure: Failure) -> str:
    work = failure.work
    thread = f"#{work.number}" if work.number else ""
    return f"{work.id[:_SHORT_ID]}  {work.task}  {work.repo}{thread}"


def _as_text(failure: Failure) -> str:
    # An error may quote foreign text, which must not drive the terminal.
    error = "".join(letter if letter.isprintable() else " " for letter in failure.error)
    return f"{_title(failure)}  {failure.failed_at:%Y-%m-%d %H:%M} UTC\n{'':{_SHORT_ID}}  {error}"


def _as_json(failure: Failure) -> str:
    work = failure.work
    described = {"id": work.id, "task": work.task, "repo": work.repo, "args": work.args}
    return json.dumps({**described, "error": failure.error, "failed_at": failure.failed_at.isoformat()})
