"""What every API call goes through: credentials, limits, permissions and ETags."""

import hashlib
import json
import re
import time

import jwt

from bot.sim.rest import bodies
from bot.sim.rest.routing import Call, Reply, Route
from bot.sim.state.accounts import App, Token
from bot.sim.state.base import ApiError
from bot.sim.state.github import GitHub

_VERSION = "2022-11-28"
_JWT_SECONDS = 600
_NEEDS_A_COMMIT = re.compile(r"/repos/\{owner\}/\{repo\}/(commits|git/)")


def find_route(call: Call, table: list[Route]) -> Route | None:
    for route in table:
        if (params := route.match(call.request.method, call.request.path)) is not None:
            call.params, call.request.route = params, route.template
            return route
    return None


def live_token(github: GitHub, value: str) -> Token:
    token = github.tokens.get(value)
    if token is None or (token.expires_at and token.expires_at <= github.now()):
        raise ApiError(401, "Bad credentials")
    return token


def authenticate(call: Call) -> None:
    credential = call.request.headers.get("authorization", "").partition(" ")[2]
    if credential.count(".") == 2:
        call.app = _signer(call.github, credential)
        call.request.actor = call.app.slug
    elif credential:
        call.token = live_token(call.github, credential)
        call.request.actor = call.token.user.login


def _signer(github: GitHub, credential: str) -> App:
    try:
        issuer = str(jwt.decode(credential, options={"verify_signature": False}).get("iss"))
        app = next((app for app in github.apps if issuer in (str(app.id), app.client_id)), None)
        if app is None:
            raise ApiError(404, "Integration not found")
        claims = jwt.decode(credential, app.public_key, ["RS256"], options={"require": ["exp", "iat"]})
    except jwt.InvalidTokenError:
        raise ApiError(401, "A JSON web token could not be decoded") from None
    # Clients sign by the machine's clock, whatever the story's says.
    if claims["exp"] > time.time() + _JWT_SECONDS + 1:
        raise ApiError(401, "'Expiration time' claim ('exp') is too far in the future")
    return app


def _authorize(call: Call, route: Route) -> None:
    if "jwt" in route.permissions:
        if call.app is None:
            raise ApiError(401, "A JSON web token could not be decoded")
        return
    if call.app:
        raise ApiError(401, "Bad credentials")
    if "repo" not in call.params:
        return
    repository, level = call.repository, "read" if route.method == "GET" else "write"
    if call.token and call.token.fine_grained and route.permissions == ("checks",):
        raise ApiError(403, "Resource not accessible by personal access token")
    if call.token and call.token.installation:
        installed = call.token.installation in repository.installations
        granted = installed and any(call.token.grants(name, level) for name in route.permissions)
        public = level == "read" and route.role == "read" and not repository.private
        if not (granted or public):
            raise ApiError(403, "Resource not accessible by integration")
    elif level == "write" or route.role != "read":
        call.require(route.role)


def answer(call: Call, route: Route) -> Reply:
    request, limits = call.request, call.github.limits
    if request.headers.get("x-github-api-version", _VERSION) != _VERSION:
        raise ApiError(400, f"The simulator speaks only version {_VERSION} of the API.")
    counted, writes = call.app is None and route.template != "/rate_limit", route.method != "GET"
    if counted:
        limits.admit(call.payer, writes=writes)
    try:
        _authorize(call, route)
        if _NEEDS_A_COMMIT.match(route.template) and not call.repository.refs:
            raise ApiError(409, "Git Repository is empty.")
        bodies.check(call, route)
        outcome = route.handler(call)
        reply = outcome if isinstance(outcome, Reply) else Reply(outcome)
    except ApiError as error:
        reply = refusal(error)
    if route.method == "GET" and reply.status == 200:
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        holder = call.token.value.encode() if call.token else b""  # An ETag holds for one token.
        reply.headers["etag"] = f'W/"{hashlib.sha256(holder + content).hexdigest()}"'
        if request.headers.get("if-none-match") == reply.headers["etag"]:
            reply = Reply(None, 304, reply.headers)
    if counted and not (reply.status == 304 and call.token):
        limits.charge(call.payer, writes=writes)
    return reply


def refusal(error: ApiError) -> Reply:
    body: dict[str, object] = {
        "message": error.message,
        "documentation_url": "https://docs.github.com/rest",
        "status": str(error.status),
    }
    if error.detail:
        code = "already_exists" if error.detail == "already_exists" else "custom"
        body["errors"] = [{"code": code, "message": error.detail}]
    return Reply(body, error.status, dict(error.headers))


def limit_headers(call: Call) -> dict[str, str]:
    standing = call.github.limits.standing(call.payer)
    return {f"x-ratelimit-{name}": str(value) for name, value in (standing | {"resource": "core"}).items()}
