"""`lamplighter demo`: the real bot, installed as an App on the simulator."""

import json
import os
import secrets
import shutil
import signal
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import click
import httpx
from pydantic import SecretStr

from bot.app import App
from bot.cli.running import calm_the_collector
from bot.features.outlook.tasks.judging import refresh_outlook
from bot.features.outlook.tasks.upkeep import review_outlooks
from bot.model.errors import InputError
from bot.model.work import Retry, Work
from bot.routes.deliveries import TASKS
from bot.settings import Settings
from bot.sim import Simulator
from bot.sim.demo import project, story
from bot.sim.demo.backends import BackendWorkflow
from bot.sim.demo.stage import Stage
from bot.sim.loopback import Loopback
from bot.sim.state.pulls import Pull
from bot.store.failures import Failures
from bot.tasks.runner import Runner
from bot.web.server import create_web_app

_USERS = ("maintainer", "contributor", "stranger")
# Ten times GitHub's limits, so that a script trying out commands is not made to wait.
_WRITES_PER_MINUTE, _WRITES_PER_HOUR, _REQUESTS_PER_HOUR = 800, 5_000, 50_000


@click.command()
@click.option(
    "--port", default=0, type=click.IntRange(0, 65535), help="The bot's port.  [default: 0, any free port]"
)
@click.option("--json", "as_json", is_flag=True, help="After the story, print addresses and tokens as JSON.")
@click.option("--exit", "then_exit", is_flag=True, help="Stop after the story.")
@click.option("--no-backends", is_flag=True, help="Compile nothing, even if ExecuTorch is installed.")
def command(port: int, as_json: bool, then_exit: bool, no_backends: bool) -> int:
    """Play a day's pull requests on a simulated GitHub, then keep serving their pages.

    Everything runs on loopback and in a temporary folder; your own settings are not read.
    Exits 1 unless every step came out as told.
    """
    if shutil.which("git") is None:
        raise InputError("the demo needs git, which is not on PATH")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
    calm_the_collector()
    terminal = _Terminal(err=as_json)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lamplighter-demo-")))
        github = stack.enter_context(Simulator())
        beginning = github.now() - story.LENGTH
        github.clock = lambda: beginning
        limits = github.limits
        limits.writes_per_minute, limits.writes_per_hour = _WRITES_PER_MINUTE, _WRITES_PER_HOUR
        limits.per_hour = limits.anonymous_per_hour = _REQUESTS_PER_HOUR
        bot = _Bot(stack, github, folder, port)
        backends = BackendWorkflow(folder / "backends", terminal.line, wanted=not no_backends)
        workflow = files("workflows").joinpath("backend-checks.yml").read_text("utf-8")
        repo = project.create(github, workflow, automatic_backends=not backends.unavailable)
        stage = Stage(repo, bot, backends, terminal)
        pulls = story.play(stage)
        bot.take_up_outlooks()
        stage.settle()

        github.use_real_time()
        if not then_exit:
            stack.enter_context(bot.app.working())
            github.webhooks.release()
        with suppress(KeyboardInterrupt):
            _conclude(terminal, bot, pulls, stage.surprises, serving=not then_exit)
            if as_json:
                click.echo(json.dumps(bot.details(github)))
            while not then_exit:
                time.sleep(0.5)
                backends.attend(repo)
        github.webhooks.hold()
    return int(stage.surprises > 0)


class _Bot:
    def __init__(self, stack: ExitStack, github: Simulator, folder: Path, port: int) -> None:
        try:
            listener = Loopback(port)
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
        self.url = listener.url
        self.dashboard_token = secrets.token_urlsafe(16)
        github.webhooks.connect(f"{self.url}/webhook", secrets.token_hex(16), hold=True)
        # Constructed, not loaded: the environment may name a real database or real credentials.
        settings = Settings.model_construct(
            github_url=github.url,
            app_id=github.app.id,
            private_key=SecretStr(github.app.private_key),
            webhook_secret=SecretStr(github.webhooks.secret),
            data_dir=folder,
            public_url=self.url,
            dashboard_token=SecretStr(self.dashboard_token),
            content_per_minute=_WRITES_PER_MINUTE,
            content_per_hour=_WRITES_PER_HOUR,
        )
        self.app = stack.enter_context(closing(App(settings, github.now)))
        self._runner = Runner(self.app.services, TASKS)
        # Only the pages show what `merge` would say, and nobody sees them before the story is over.
        self._put_off = {refresh_outlook.name, review_outlooks.name}
        stack.callback(listener.close)
        listener.serve(create_web_app(self.app.services))

    def run_due(self) -> int:
        with self.app.services.db.repeatable():  # Nothing here need survive a power cut.
            return self.app.services.queue.run_due(self._run)

    def take_up_outlooks(self) -> None:
        self._put_off.clear()
        self.app.services.queue.add(review_outlooks.work(project.NAME))

    def _run(self, work: Work, crashes: int) -> Retry | None:
        return None if work.task in self._put_off else self._runner(work, crashes)

    def due_times(self) -> list[datetime]:
        return [queued.due_at for queued in self.app.services.queue.backlog(1000)]

    def troubles(self) -> list[str]:
        services = self.app.services
        given_up = [f"{failure.work.task}: {failure.error}" for failure in Failures(services.db).newest()]
        retried = [queued.work for queued in services.queue.backlog(1000) if queued.work.failures]
        return [*given_up, *(f"{work.task}: waits to be tried again" for work in retried)]

    def page(self, path: str) -> str:
        reply = httpx.get(self.url + path, timeout=60, trust_env=False)
        return reply.text if reply.is_success else ""

    def details(self, github: Simulator) -> dict[str, object]:
        return {
            "github_url": github.url,
            "bot_url": self.url,
            "repo": project.NAME,
            "webhook_secret": github.webhooks.secret,
            "tokens": {user: github.token(user) for user in _USERS},
            "dashboard_token": self.dashboard_token,
        }


class _Terminal:
    def __init__(self, *, err: bool) -> None:
        self._err = err

    def heading(self, title: str) -> None:
        click.secho(f"\n{title}", bold=True, err=self._err)

    def line(self, text: str) -> None:
        click.echo("\n".join(f"  {line}" for line in text.splitlines() if line), err=self._err)

    def outcome(self, text: str, *, as_told: bool) -> None:
        mark = click.style("ok", fg="green") if as_told else click.style("NOT AS TOLD", fg="red", bold=True)
        click.echo(f"    {mark}  {text}", err=self._err)


def _conclude(terminal: _Terminal, bot: _Bot, pulls: list[Pull], surprises: int, *, serving: bool) -> None:
    terminal.heading(
        f"Steps that did not come out as told: {surprises}" if surprises else "Every step came out as told"
    )
    if not serving:
        terminal.line("Without --exit, the threads and the dashboard stay up to be looked at.")
        return
    for pull in pulls:
        terminal.line(f"#{pull.number} {pull.title}")
        terminal.line(f"    thread  {pull.html_url}\n    page    {bot.url}/pr/{project.NAME}/{pull.number}")
    terminal.heading(f"The dashboard is at {bot.url}")
    terminal.line(f"Its operations page asks for this token: {bot.dashboard_token}")
    terminal.line("Press Ctrl-C to stop.")
