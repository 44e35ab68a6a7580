"""How an endpoint is declared, and what its handler is given."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from starlette.routing import compile_path

from bot.sim.state.accounts import App, Token, User
from bot.sim.state.base import ApiError, Json, found, invalid
from bot.sim.state.github import GitHub
from bot.sim.state.repository import Repository
from bot.sim.state.traffic import WORKFLOWS, LoggedRequest

REPO = "/repos/{owner}/{repo}"
_T = TypeVar("_T")


@dataclass
class Reply:
    """`body` is JSON, bytes to send as they are, or None."""

    body: Any = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Call:
    github: GitHub
    request: LoggedRequest
    params: dict[str, Any] = field(default_factory=dict)
    token: Token | None = None
    app: App | None = None
    """The App whose JWT signed the request."""

    @property
    def url(self) -> str:
        return self.github.api_url + quote(self.request.path)

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @property
    def body(self) -> Json:
        return self.request.body if isinstance(self.request.body, dict) else {}

    @property
    def user(self) -> User:
        if self.token is None:
            raise ApiError(401, "Requires authentication")
        return self.token.user

    @property
    def payer(self) -> str | None:
        """Whose rate limit this call counts against."""
        if self.token and self.token.installation and self.token.user is self.github.actions_app.bot:
            return f"{WORKFLOWS} {self.token.installation.id}"
        if self.token and self.token.installation:
            return f"installation ID {self.token.installation.id}"
        return self.request.actor

    @property
    def repository(self) -> Repository:
        repository = found(
            self.github.repositories.get(f"{self.params['owner']}/{self.params['repo']}".lower())
        )
        installation = self.token.installation if self.token else None
        if installation:
            visible = not repository.private or installation in repository.installations
        else:
            visible = self.app is not None or repository.allows(
                self.token.user if self.token else None, "read"
            )
        return found(repository if visible else None)

    def listed(self, things: Iterable[_T]) -> list[_T]:
        """As a read sees them, which may lag."""
        return self.github.replica.listed(things)

    def fetched(self, thing: _T) -> _T:
        return self.github.replica.fetched(thing)

    def text(self, name: str) -> str:
        value = self.body.get(name)
        if not isinstance(value, str):
            raise ApiError(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return value

    def moment(self, name: str) -> datetime | None:
        return parse_time(self.query[name]) if name in self.query else None

    def require(self, role: str) -> None:
        if not self.repository.allows(self.user, role):
            raise ApiError(403, f"Must have {role} access to this repository.")

    def count(self, name: str, default: int) -> int:
        value = self.query.get(name, "")
        return int(value) if value.isdecimal() and int(value) > 0 else default

    def page(self, items: Sequence[_T], show: Callable[[_T], Any], key: str | None = None) -> Reply:
        """One page of `items` with its Link header: a bare list, or under `key` beside a count."""
        size, number = min(self.count("per_page", 30), 100), self.count("page", 1)
        last = max(-(-len(items) // size), 1)
        relations = {"prev": number - 1, "first": 1} if number > 1 else {}
        relations |= {"next": number + 1, "last": last} if number < last else {}
        links = [self.link(relation, page=str(page)) for relation, page in relations.items()]
        shown = [show(item) for item in items[(number - 1) * size : number * size]]
        body = {"total_count": len(items), key: shown} if key else shown
        return Reply(body, headers={"link": ", ".join(links)} if links else {})

    def link(self, relation: str, **query: str) -> str:
        return f'<{self.url}?{urlencode(self.query | query)}>; rel="{relation}"'


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise invalid(f"{text} is not an ISO 8601 time") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Handler = Callable[[Call], Reply | Json | list[Any]]


@dataclass(frozen=True)
class Route:
    method: str
    template: str
    pattern: re.Pattern[str]
    permissions: tuple[str, ...]
    """An App needs one of these: to read for GET, else to write. `jwt` means the App's own JWT."""
    role: str
    """The role that a user needs."""
    handler: Handler

    def match(self, method: str, path: str) -> dict[str, Any] | None:
        match = self.pattern.match(path) if method == self.method else None
        if match is None:
            return None
        numeric = {name for name in match.groupdict() if f"(?P<{name}>[0-9]+)" in self.pattern.pattern}
        return {name: int(value) if name in numeric else value for name, value in match.groupdict().items()}


class Routes:
    def __init__(self, *permissions: str) -> None:
        self.table: list[Route] = []
        self._permissions = permissions

    def __call__(self, endpoint: str, *permissions: str, role: str = "read") -> Callable[[Handler], Handler]:
        method, path = endpoint.split()
        pattern, template, _ = compile_path(path)

        def declare(handler: Handler) -> Handler:
            self.table.append(
                Route(method, template, pattern, permissions or self._permissions, role, handler)
            )
            return handler

        return declare
