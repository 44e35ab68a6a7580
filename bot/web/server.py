"""The ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI

from bot.tasks.context import Services
from bot.web.health import health_router
from bot.web.webhook import webhook_router


def create_web_app(services: Services) -> FastAPI:
    # FastAPI's documentation pages load scripts from other hosts.
    app = FastAPI(title="Lamplighter", version=version("lamplighter"), docs_url=None, redoc_url=None)
    app.include_router(webhook_router(services))
    app.include_router(health_router(services))
    return app
