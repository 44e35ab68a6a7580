"""`lamplighter setup`."""

import html
import json
import os
import secrets
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import click
from dotenv import dotenv_values

from bot.github.errors import GitHubError
from bot.github.registration import Registration, complete_registration, manifest, registration_page
from bot.github.transport import Transport
from bot.model.clock import system_clock
from bot.model.errors import InputError
from bot.routes.app_events import SUBSCRIBED_EVENTS
from bot.settings import Settings, load_settings

_CODE_SECONDS = 3600
_SECRET_NAMES = ("LAMPLIGHTER_APP_ID", "LAMPLIGHTER_PRIVATE_KEY", "LAMPLIGHTER_WEBHOOK_SECRET")
_PAGE = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><title>Lamplighter</title><h1>Lamplighter</h1>{}'
)


@click.command()
@click.option(
    "--url", metavar="URL", help="Where GitHub will reach the server. Default: LAMPLIGHTER_PUBLIC_URL."
)
@click.option("--org", metavar="NAME", help="The organisation that owns the App. Default: your own account.")
@click.option(
    "--name", default="Lamplighter", show_default=True, help="The App's name; GitHub lets you change it."
)
@click.option("--github-url", metavar="URL", help="The REST API's address, on Enterprise Server.")
@click.option(
    "--env-file",
    default=".env",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to save the secrets.",
)
@click.option(
    "--port",
    default=0,
    type=click.IntRange(0, 65535),
    help="The local port, to forward over SSH. Default: any.",
)
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
def command(
    url: str | None,
    org: str | None,
    name: str,
    github_url: str | None,
    env_file: Path,
    port: int,
    browser: bool,
) -> None:
    """Create the GitHub App in your browser, and save its secrets.

    The App gets exactly the permissions and events that the bot needs. The secrets are added to a file that
    only you can read; an App that is already set up there is never replaced.
    """
    settings = load_settings(public_url=url, github_url=github_url)
    if settings.public_url is None:
        raise InputError("give --url, the address at which GitHub will reach `lamplighter serve`")
    _prepare(env_file)
    code = _ask_browser(settings, settings.public_url, org, name, port, browser)
    try:
        app = complete_registration(Transport(settings.github_url, system_clock), code)
    except GitHubError as error:
        raise click.ClickException(str(error)) from None
    _save(env_file, settings, app)
    click.echo(f"Saved the App's secrets and a dashboard token in {env_file}. Next:")
    click.echo(f"  1. Install it on your repositories: {app.html_url}/installations/new")
    click.echo("  2. lamplighter doctor\n  3. lamplighter serve")


def _prepare(env_file: Path) -> None:
    """GitHub tells the secrets only once, so whatever could keep them from being saved must fail first."""
    try:
        if taken := [name for name in _SECRET_NAMES if dotenv_values(env_file).get(name)]:
            raise InputError(f"{env_file} already has {taken[0]}; remove it, or name another --env-file")
        os.close(os.open(env_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
        env_file.chmod(0o600)
    except OSError as error:
        raise InputError(f"cannot write {env_file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{env_file} is not UTF-8 text") from None


def _ask_browser(
    settings: Settings, public_url: str, org: str | None, name: str, port: int, browser: bool
) -> str:
    """Serves the form that posts the manifest. Returns the code that the browser comes back with."""
    state = secrets.token_urlsafe(24)
    codes: SimpleQueue[str] = SimpleQueue()

    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = parse_qs(urlsplit(self.path).query)
            if not secrets.compare_digest(query.get("state", [""])[0].encode(), state.encode()):
                self._answer(403, "<p>Open the address that the terminal shows.</p>")
            elif "code" in query:
                self._answer(200, "<p>The App is created. Go back to the terminal.</p>")
                codes.put(query["code"][0])
            else:
                self._answer(200, form)

        def _answer(self, status: int, content: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(_PAGE.format(content).encode())

        def log_message(self, format: str, *args: object) -> None:
            """Requests carry the code, so they are not logged."""

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Page)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    here = f"http://127.0.0.1:{server.server_port}/"
    form = _form(
        registration_page(settings.github_url, org, state),
        manifest(name, public_url, here, SUBSCRIBED_EVENTS),
    )
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        click.echo(f"Open {here}?state={state} and create the App. Waiting…", err=True)
        if browser:
            webbrowser.open(f"{here}?state={state}")
        try:
            return codes.get(timeout=_CODE_SECONDS)
        except Empty:
            raise click.ClickException("no App was created within an hour") from None
        finally:
            server.shutdown()


def _form(action: str, wanted: object) -> str:
    return (
        f'<form method="post" action="{html.escape(action)}">'
        f'<input type="hidden" name="manifest" value="{html.escape(json.dumps(wanted))}">'
        "<p>GitHub will show what the App may do, and ask you to confirm.</p>"
        "<button autofocus>Create the GitHub App</button></form>"
    )


def _save(env_file: Path, settings: Settings, app: Registration) -> None:
    values = {
        "GITHUB_URL": settings.github_url,
        "PUBLIC_URL": settings.public_url,
        "APP_ID": app.app_id,
        "PRIVATE_KEY": app.private_key.strip().replace("\n", "\\n"),
        "WEBHOOK_SECRET": app.webhook_secret,
        **({} if settings.dashboard_token else {"DASHBOARD_TOKEN": secrets.token_urlsafe(32)}),
    }
    with env_file.open("a", encoding="utf-8") as file:
        file.write("\n" + "".join(f"LAMPLIGHTER_{name}='{value}'\n" for name, value in values.items()))
        file.flush()
        os.fsync(file.fileno())
