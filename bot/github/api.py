"""Requests for one repository: authenticated, conditional, paginated, and withheld in shadow mode."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from bot.github.budget import Admission, Budget
from bot.github.cache import ReplyCache
from bot.github.credentials import Credentials
from bot.github.errors import EmptyRepository, GitHubError, NotFound
from bot.github.lag import Ledger, OwnWrites
from bot.github.transport import Reply, Transport
from bot.model.errors import TryLater
from bot.model.work import Priority

Withhold = Callable[[str, str, str], None]
"""Told the repository, the action and the content of a write that must not happen."""


@dataclass(frozen=True)
class Connection:
    """What all of a process's requests share."""

    transport: Transport
    credentials: Credentials
    withhold: Withhold | None = None
    cache: ReplyCache = field(default_factory=ReplyCache)
    budget: Budget | None = None
    """None for a one-off command, which has no database to share one in."""
    ledger: Ledger | None = None


def segment(name: str, *, slashes: bool = False) -> str:
    """`name` as part of a path, where it cannot lead to another resource."""
    parts = name.split("/") if slashes else [name]
    if any(part in ("", ".", "..") for part in parts):
        raise NotFound(404, "not a valid name", "a request")
    return "/".join(quote(part, safe="", errors="replace") for part in parts)


class Api:
    """A path that does not start with `/` is relative to the repository."""

    def __init__(self, connection: Connection, repo: str, priority: Priority = Priority.COMMAND) -> None:
        self.connection = connection
        self.repo = repo
        self.priority = priority
        self.own_writes = OwnWrites(connection.ledger, repo)

    def get(self, path: str, /, **query: Any) -> Any:
        return self._read(self._absolute(path), query).json()

    def find(self, path: str, /, **query: Any) -> Any:
        """Like `get`, but None for what does not exist."""
        try:
            return self.get(path, **query)
        except EmptyRepository:
            return None
        except NotFound as error:
            if type(error) is not NotFound:
                raise  # Having lost access does not show that anything is absent.
            return None

    def pages(self, path: str, /, key: str | None = None, **query: Any) -> Iterator[Any]:
        """Every item of a listing, fetched as far as it is read. `key` names the list within an object."""
        reply = self._read(self._absolute(path), {"per_page": 100, **query})
        while True:
            items = reply.json()[key] if key else reply.json()
            yield from items
            if (following := reply.next_page) is None:
                return
            reply = self._read(following, {})

    def location(self, path: str) -> str:
        """Where a log or an artifact redirects to. That address must not get the token."""
        reply = self._send("GET", self._absolute(path))
        if "location" not in reply.headers:
            raise GitHubError(reply.status, "expected a redirect", f"GET {path}")
        return reply.headers["location"]

    def write(self, method: str, path: str, body: Any = None, *, stand_in: Any = None) -> Any:
        """GitHub's answer. In shadow mode nothing is sent, and the answer is `stand_in`."""
        if self.connection.withhold:
            content = "" if body is None else json.dumps(body, indent=1, ensure_ascii=False)
            self.connection.withhold(self.repo, f"{method} {path}", content)
            return stand_in
        return self._send(method, self._absolute(path), body=body).json()

    def create(self, path: str, body: Any) -> tuple[Any, bool]:
        """A POST of what GitHub makes only once: its answer, and whether this request made it."""
        if self.connection.withhold:
            return self.write("POST", path, body), False
        reply = self._send("POST", self._absolute(path), body=body)
        return reply.json(), reply.status == 201

    def mutate(self, query: str, **variables: Any) -> None:
        """A GraphQL mutation, for the little that REST cannot do."""
        body = {"query": query, "variables": variables}
        _check_graphql(self.write("POST", self.connection.transport.graphql_url, body) or {})

    def query(self, query: str, **variables: Any) -> Any:
        """The `repository` in the answer to a GraphQL query, which is also given `$owner` and `$name`."""
        owner, _, name = self.repo.partition("/")
        body = {"query": query, "variables": {"owner": owner, "name": name, **variables}}
        answer = self._send("POST", self.connection.transport.graphql_url, only_reads=True, body=body).json()
        _check_graphql(answer)
        return answer["data"]["repository"]

    def share_of_writes_used(self) -> float:
        """Of the installation's writes in the last hour, from 0 to 1. Refreshes stop at 0.8."""
        budget = self.connection.budget
        return budget.share_of_writes_used(self.connection.credentials.account(self.repo)) if budget else 0

    def has_room_for_backfill(self) -> bool:
        budget = self.connection.budget
        return budget is None or budget.has_room_for_backfill(self.connection.credentials.account(self.repo))

    def admit_stranger(self, command: str, author: str) -> Admission:
        budget, account = self.connection.budget, self.connection.credentials.account(self.repo)
        return budget.admit_stranger(account, command, author) if budget else Admission.RUN

    def _absolute(self, path: str) -> str:
        if path.startswith(("/", "http://", "https://")):
            return path
        return f"/repos/{self.repo}/{path}".rstrip("/")

    def _read(self, path: str, query: Mapping[str, Any]) -> Reply:
        key = json.dumps([self.repo, path, query], sort_keys=True)
        cached = self.connection.cache.get(key)
        headers = {"If-None-Match": cached.headers["etag"]} if cached else {}
        reply = self._send("GET", path, query=query, headers=headers)
        if cached and reply.status == 304:
            return cached
        if "etag" in reply.headers and not _is_full_last_page(reply):
            self.connection.cache.put(key, reply)
        return reply

    def _send(self, method: str, path: str, *, only_reads: bool = False, **request: Any) -> Reply:
        transport, credentials, budget = (
            self.connection.transport,
            self.connection.credentials,
            self.connection.budget,
        )
        account = credentials.account(self.repo)
        if budget:
            budget.spend(account, self.priority, writes=method != "GET" and not only_reads)
        reply = transport.send(method, path, credentials.token(self.repo), **request)
        if reply.status == 401 and credentials.renew(self.repo):
            reply = transport.send(method, path, credentials.token(self.repo), **request)
        # A rejected token is answered with the limits of an anonymous caller.
        if budget and reply.status not in (304, 401):
            budget.observe(account, reply.headers)
        try:
            return transport.check(reply, f"{method} {path}")
        except TryLater as fault:
            if budget and fault.after is not None:
                budget.pause(account, fault.after)
            raise


def _check_graphql(answer: Mapping[str, Any]) -> None:
    """GraphQL answers 200 also when it fails."""
    for error in answer.get("errors", []):
        if error.get("type") == "RATE_LIMITED":
            raise TryLater("GitHub's rate limit is used up", after=60)
        raise GitHubError(422, error.get("message", "no reason given"), "POST /graphql")


def _is_full_last_page(reply: Reply) -> bool:
    """Such a page keeps its ETag when a next one appears, so a cached copy would hide that one."""
    if not reply.text.startswith("[") or reply.next_page:
        return False
    return len(reply.json()) >= 100
