"""`lamplighter handle-event`."""

import json
import os
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from bot.action import WORKFLOW_FILE
from bot.action.commands import OwnRun
from bot.action.events import Action
from bot.action.worker import Worker
from bot.app import App
from bot.github.errors import GitHubError
from bot.logs import without_workflow_commands
from bot.model.errors import InputError, TryLater
from bot.model.events import Delivery
from bot.routes.deliveries import work_for
from bot.settings import Settings, load_settings
from bot.store.shadow import WithheldWrites
from bot.tasks.context import Services

_SWEEPING = ("schedule", "workflow_dispatch")


@click.command("handle-event")
@click.option("--event-name", envvar="GITHUB_EVENT_NAME", required=True, help="Default: GITHUB_EVENT_NAME.")
@click.option(
    "--event-path",
    envvar="GITHUB_EVENT_PATH",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The event's JSON file. Default: GITHUB_EVENT_PATH.",
)
@click.option(
    "--wait",
    default=45.0,
    show_default=True,
    type=click.FloatRange(0, 3600),
    help="Seconds to stay for postponed work.",
)
@click.option("--shadow", is_flag=True, default=None, help="Write nothing to GitHub; print it instead.")
def command(event_name: str, event_path: Path, wait: float, shadow: bool | None) -> None:
    """Handle one event with no server, as the GitHub Action does.

    Whatever is needed is read from GitHub, and nothing is kept. A scheduled or dispatched run sweeps the
    repository. The token is LAMPLIGHTER_TOKEN or GITHUB_TOKEN. Exits 1 if some work failed.
    """
    event = event_name.replace("pull_request_target", "pull_request")
    delivery = Delivery(f"event-{os.environ.get('GITHUB_RUN_ID', 'file')}", event, event_path.read_bytes())
    repos = [_swept_repository()] if event in _SWEEPING else [one.repo for one in work_for(delivery)]
    with (
        tempfile.TemporaryDirectory(prefix="lamplighter-") as scratch,
        closing(App(_settings(scratch, shadow))) as app,
    ):
        worker, faults = Worker(app.services, wait), []
        try:
            for repo in repos[:1]:
                action = Action(app.services, worker, repo, _own_run())
                worker.persist(action.sweep if event in _SWEEPING else partial(action.handle, delivery))
        except (GitHubError, TryLater) as fault:
            faults.append(str(fault))
        _print_withheld(app.services)
        faults += worker.undone()
    if faults:
        raise click.ClickException(without_workflow_commands(f"some work was not done: {'; '.join(faults)}"))
    click.echo(f"Handled the {event} event with {worker.ran} tasks.", err=True)


def _own_run() -> OwnRun:
    run_id, workflow = os.environ.get("GITHUB_RUN_ID", ""), os.environ.get("GITHUB_WORKFLOW_REF", "")
    return OwnRun(
        id=int(run_id) if run_id.isdecimal() else None,
        workflow_file=workflow.partition("@")[0].rpartition("/")[2] or WORKFLOW_FILE,
        is_rerun=os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1",
    )


def _settings(scratch: str, shadow: bool | None) -> Settings:
    own = load_settings()
    token = own.token.get_secret_value() if own.token else os.environ.get("GITHUB_TOKEN") or None
    settings = load_settings(
        github_url=None if "github_url" in own.model_fields_set else os.environ.get("GITHUB_API_URL"),
        token=token,
        # A workflow's token cannot ask who it is.
        login=own.login or ("github-actions[bot]" if (token or "").startswith("ghs_") else None),
        data_dir=scratch,
        database_url=f"sqlite:///{scratch}/event.db",
        shadow=shadow,
        serverless=True,
    )
    settings.require_credentials()
    return settings


def _swept_repository() -> str:
    if not os.environ.get("GITHUB_REPOSITORY"):
        raise InputError("a sweep needs GITHUB_REPOSITORY, as OWNER/NAME")
    return os.environ["GITHUB_REPOSITORY"]


def _print_withheld(services: Services) -> None:
    for write in reversed(WithheldWrites(services.db).newest(1000)):
        click.echo(without_workflow_commands(json.dumps({"would": write.action, "content": write.content})))
