"""The simulator's HTTP server."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from bot.sim import browser, pages, smart_http
from bot.sim.loopback import Loopback
from bot.sim.render import events
from bot.sim.rest import ROUTES, gateway
from bot.sim.rest.routing import Call, Reply, Route
from bot.sim.state.base import LOCK, ApiError, Json, found
from bot.sim.state.github import GitHub
from bot.sim.state.traffic import LoggedRequest

_ENTERPRISE_PREFIX = "/api/v3"
_NAMED = re.compile(r"((?:/api/v3)?(?:/repos)?/)([^/]+/[^/]+?)((?:\.git)?(?:/.*)?)$")
_PAGES = browser.routes.table + pages.routes.table


class Simulator(GitHub):
    """A GitHub that listens on loopback from when it is made until `close()`."""

    def __init__(self, port: int = 0) -> None:
        self._listener = Loopback(port)
        self._scratch = Path(tempfile.mkdtemp(prefix="github-simulator-"))
        super().__init__(self._listener.url, self._scratch / "repositories")
        self._listener.serve(self._serve)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._listener.close()
        self.discard()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def payload(self, facts: Json) -> Json:
        return events.payload(self, facts)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        response = await run_in_threadpool(self._respond, request, body)
        await response(scope, receive, send)

    def _respond(self, request: Request, body: bytes) -> Response:
        self.agenda.catch_up()
        path = request.scope["path"]
        api_path = "/graphql" if path == "/api/graphql" else path.removeprefix(_ENTERPRISE_PREFIX)
        query, headers = dict(request.query_params), dict(request.headers)
        logged = LoggedRequest(request.method, api_path, query, headers, self.now())
        call = Call(self, logged)
        if moved := self._redirect(request):
            reply = moved
            logged.kind = "rest" if gateway.find_route(call, ROUTES) else "git"
        elif git := smart_http.PATH.fullmatch(path):
            call.params, logged.kind = git.groupdict(), "git"
            reply = self._git(call, body)
        else:
            with LOCK:
                route = gateway.find_route(call, ROUTES)
                if route is None and (page := gateway.find_route(call, _PAGES)):
                    reply = self._page(call, page, body)
                else:
                    self.api_url = self.url + (_ENTERPRISE_PREFIX if api_path != path else "")
                    reply = self._api(call, route, body)
        logged.status = reply.status
        logged.reply = None if isinstance(reply.body, bytes) else reply.body
        self.requests.append(logged)
        kind = Response if logged.reply is None else JSONResponse
        return kind(reply.body, reply.status, reply.headers)

    def _redirect(self, request: Request) -> Reply | None:
        named = _NAMED.match(request.scope["path"]) if self.former_names else None
        if not named or (name := named[2].lower()) in self.repositories or name not in self.former_names:
            return None
        address = request.url.replace(path=named[1] + self.former_names[name].full_name + named[3])
        status = 301 if request.method == "GET" else 307
        return Reply({"message": "Moved Permanently"}, status, {"location": str(address)})

    def _git(self, call: Call, body: bytes) -> Reply:
        reply = self._with_faults(call, partial(smart_http.serve, call, body))
        if isinstance(reply.body, dict):
            # Git shows a refusal to its user only if it is plain text.
            reply.body, reply.headers["content-type"] = reply.body["message"].encode(), "text/plain"
        return reply

    def _page(self, call: Call, route: Route, body: bytes) -> Reply:
        call.request.body = body.decode(errors="replace")
        call.request.kind = "download" if route.handler is browser.download else "page"
        return self._with_faults(call, partial(route.handler, call))

    def _api(self, call: Call, route: Route | None, body: bytes) -> Reply:
        try:
            call.request.body = _parsed(body)
            gateway.authenticate(call)
            reply = self._with_faults(call, partial(gateway.answer, call, found(route)))
        except ApiError as error:
            reply = gateway.refusal(error)
        reply.headers = gateway.limit_headers(call) | reply.headers
        return reply

    def _with_faults(self, call: Call, handle: Callable[[], object]) -> Reply:
        with LOCK:
            fault = self.faults.take(call.request)
        if fault and not fault.after:
            return gateway.refusal(fault.error)
        try:
            outcome = handle()
        except ApiError as error:
            outcome = gateway.refusal(error)
        if fault:
            return gateway.refusal(fault.error)
        return outcome if isinstance(outcome, Reply) else Reply(outcome)


def _parsed(body: bytes) -> object:
    try:
        return json.loads(body) if body else None
    except ValueError:
        raise ApiError(400, "Problems parsing JSON") from None
