"""The ASGI application."""

from fastapi import FastAPI

from bot.tasks.context import Services
from bot.web.dashboard.site import create_dashboard
from bot.web.health import health_router
from bot.web.webhook import webhook_router


def create_web_app(services: Services) -> FastAPI:
    # Given as a plain route, which takes less matching than an included router.
    app = FastAPI(openapi_url=None, routes=webhook_router(services).routes)
    app.include_router(health_router(services))
    # An application of its own, so that webhooks do not pay for its middleware.
    app.router.default = create_dashboard(services)
    return app
