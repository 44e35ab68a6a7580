"""The ASGI application."""

from fastapi import FastAPI, Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from bot.tasks.context import Services
from bot.web.dashboard.site import create_dashboard
from bot.web.health import health_router
from bot.web.webhook import webhook_router


class _Site(FastAPI):
    """Takes webhooks past the middleware, which they do not need and which costs a sixth of their time."""

    def __init__(self, webhook: Route) -> None:
        super().__init__(openapi_url=None, routes=[webhook])
        self._webhook = webhook

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and scope["path"] == self._webhook.path:
            response = await self._webhook.endpoint(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def create_web_app(services: Services) -> FastAPI:
    (webhook,) = webhook_router(services).routes
    assert isinstance(webhook, Route)
    app = _Site(webhook)
    app.include_router(health_router(services))
    # An application of its own, so that webhooks do not pay for its middleware.
    app.router.default = create_dashboard(services)
    return app
