"""The dashboard's addresses, and what every answer has in common."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import structlog
from fastapi import Depends, FastAPI, Request, Response
from fastapi.dependencies.utils import get_dependant
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from bot.comments.text import listing, shorten
from bot.store.database import DatabaseUnavailable
from bot.tasks.context import Services
from bot.web.dashboard import retrying, sessions
from bot.web.dashboard.guesses import Guesses
from bot.web.dashboard.pages.backends import backends
from bot.web.dashboard.pages.flakes import flakes
from bot.web.dashboard.pages.history.cause import history_of_cause
from bot.web.dashboard.pages.history.job import history_of_job
from bot.web.dashboard.pages.history.search import search_causes
from bot.web.dashboard.pages.history.test import history_of_test
from bot.web.dashboard.pages.home import home
from bot.web.dashboard.pages.incidents import incidents
from bot.web.dashboard.pages.operations import operations
from bot.web.dashboard.pages.pull import pull
from bot.web.dashboard.pages.pulls import pulls
from bot.web.dashboard.pages.release import release, releases
from bot.web.dashboard.pages.shadow import shadow, withheld_write
from bot.web.dashboard.pages.trunk import trunk
from bot.web.dashboard.rendering import render
from bot.web.dashboard.view import View

log = structlog.get_logger()

# Each is served as HTML, by the template of its function's name, and as JSON under /api.
PAGES: dict[str, Callable[..., View]] = {
    "/": home,
    "/pr/{owner}/{name}": pulls,
    "/pr/{owner}/{name}/{number}": pull,
    "/trunk/{owner}/{name}": trunk,
    "/incidents/{owner}/{name}": incidents,
    "/flakes/{owner}/{name}": flakes,
    "/causes/{owner}/{name}": search_causes,
    "/cause/{owner}/{name}": history_of_cause,
    "/test/{owner}/{name}": history_of_test,
    "/job/{owner}/{name}": history_of_job,
    "/backends/{owner}/{name}": backends,
    "/release/{owner}/{name}": releases,
    "/release/{owner}/{name}/{branch:path}": release,
    "/operations": operations,
    "/shadow": shadow,
    "/shadow/{write_id}": withheld_write,
}

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Problem(View):
    detail: str


def create_dashboard(services: Services) -> FastAPI:
    app = FastAPI(
        title="Lamplighter",
        summary="What the dashboard shows. Each path without `/api` is the page itself.",
        version=version("lamplighter"),
        # FastAPI's documentation pages load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = services
    app.state.guesses = Guesses(services.clock)
    for path, build in PAGES.items():
        _serve(app, path, build)
    app.include_router(sessions.router)
    app.include_router(retrying.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.middleware("http")(_add_headers)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(DatabaseUnavailable)(_database_down)
    return app


def _serve(app: FastAPI, path: str, build: Callable[..., View]) -> None:
    def page(request: Request, view: Annotated[View, Depends(build)]) -> Response:
        first = {name: value for name, value in request.query_params.items() if name != "page"}
        # Shared links pick up parameters on their way, so a person still gets the page.
        unknown = _unknown_filters(request, filters)
        return render(request, build.__name__, page=view, first_page=first, unknown_filters=unknown)

    def refuse_unknown_filters(request: Request) -> None:
        if unknown := _unknown_filters(request, filters):
            raise HTTPException(400, unknown)

    filters = [field.alias for field in get_dependant(path=path, call=build).query_params]
    app.add_api_route(path, page, methods=["GET", "HEAD"], include_in_schema=False)
    app.add_api_route(
        f"/api{path}".rstrip("/"),
        build,
        operation_id=build.__name__,
        dependencies=[Depends(refuse_unknown_filters)],
        responses={"4XX": {"model": Problem}},
    )


def _unknown_filters(request: Request, filters: Sequence[str]) -> str | None:
    unknown = [f"“{shorten(name, 50)}”" for name in request.query_params if name not in filters]
    takes = listing(f"“{name}”" for name in filters) or "none"
    return f"This page has no filter {listing(unknown[:5], 'or')}. It takes {takes}." if unknown else None


async def _add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if "etag" in response.headers else "no-store"
    return response


def _refused(request: Request, error: HTTPException) -> Response:
    return _problem(request, error.status_code, error.detail, error.headers)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return _problem(request, 400, f"“{first['loc'][-1]}” is not usable. {first['msg']}.")


def _database_down(request: Request, error: DatabaseUnavailable) -> Response:
    log.error("page_without_database", reason=str(error.__cause__))
    return _problem(request, 503, "The database does not answer. Try again in a moment.")


def _problem(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    if f"{request.scope['path']}/".startswith("/api/"):
        return JSONResponse({"detail": detail}, status, headers)
    response = render(
        request, "problem", code=status, detail=detail, number=request.path_params.get("number")
    )
    response.headers.update(headers or {})
    return response
