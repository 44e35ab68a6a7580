"""`lamplighter worker`."""

import click
from fastapi import FastAPI

from bot.app import App
from bot.cli.running import run_until_signalled
from bot.logs import configure_logs
from bot.settings import load_settings
from bot.tasks.context import Services
from bot.web.health import health_router


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address for --port.")
@click.option("--port", type=click.IntRange(0, 65535), help="Serve /healthz, /readyz and /metrics here.")
@click.option("--shadow", is_flag=True, default=None, help="Write nothing to GitHub; record it instead.")
def command(host: str, port: int | None, shadow: bool | None) -> None:
    """Run queued work without taking webhooks.

    With PostgreSQL, start any number beside `serve`. SQLite allows one process, so there `serve` does it all.
    Settings are those of `serve`. SIGTERM lets running tasks finish.
    """
    settings = load_settings(shadow=shadow)
    settings.require_credentials()
    configure_logs(settings.log_format)
    run_until_signalled(App(settings), _health_app, None if port is None else (host, port))


def _health_app(services: Services) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(health_router(services))
    return app
