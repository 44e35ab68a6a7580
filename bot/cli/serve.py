"""`lamplighter serve`."""

import click

from bot.app import App
from bot.cli.running import run_until_signalled
from bot.logs import configure_logs
from bot.settings import load_settings
from bot.web.server import create_web_app


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535), help="The port.")
@click.option("--shadow", is_flag=True, default=None, help="Write nothing to GitHub; record it instead.")
def command(host: str, port: int, shadow: bool | None) -> None:
    """Take GitHub's webhooks at POST /webhook, and serve the dashboard.

    Settings come from LAMPLIGHTER_* environment variables or a .env file. SIGTERM lets running tasks finish.
    """
    settings = load_settings(shadow=shadow)
    settings.require_webhook_secret()
    settings.require_credentials()
    configure_logs(settings.log_format)
    run_until_signalled(App(settings), create_web_app, (host, port))
