"""One HTTP exchange with GitHub, through PyGithub's requester, and what its answer means."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import requests
from github.Requester import Requester
from requests.utils import parse_header_links

from bot.github.errors import EmptyRepository, GitHubError, NotFound
from bot.metrics import GITHUB_REQUESTS
from bot.model.clock import Clock
from bot.model.errors import TryLater
from bot.redaction import redact

# Later versions drop `merge_commit_sha`.
API_VERSION = "2022-11-28"


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """Names are in lower case."""
    text: str

    def json(self) -> Any:
        try:
            return json.loads(self.text) if self.text else None
        except ValueError:
            raise TryLater("GitHub's answer was not JSON") from None

    @property
    def next_page(self) -> str | None:
        links = parse_header_links(self.headers.get("link", ""))
        return next((link["url"] for link in links if link.get("rel") == "next"), None)


class Transport:
    def __init__(self, base_url: str, clock: Clock) -> None:
        self.base_url = base_url
        self._clock = clock
        self._local = threading.local()

    def send(
        self,
        method: str,
        path: str,
        token: str | None,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """The answer, whatever its status. Of a full URL only the path counts, so the token stays here."""
        sent = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": API_VERSION,
            **(headers or {}),
        }
        if token:
            sent["Authorization"] = f"Bearer {token}"
        parameters = {name: value for name, value in (query or {}).items() if value is not None}
        try:
            reply = Reply(*self._requester().requestJson(method, path, parameters, sent, body))
            if reply.status == 307 and "location" in reply.headers:
                # A renamed repository. PyGithub follows only 301, and this one would pass for success.
                reply = Reply(
                    *self._requester().requestJson(method, reply.headers["location"], None, sent, body)
                )
        except requests.RequestException as error:
            GITHUB_REQUESTS.labels(method, 0).inc()
            raise TryLater(f"cannot reach GitHub at {self.base_url} ({type(error).__name__})") from None
        GITHUB_REQUESTS.labels(method, reply.status).inc()
        return reply

    def check(self, reply: Reply, request: str) -> Reply:
        """`reply`, if it is not an error."""
        if reply.status < 400 and reply.status != 307:
            return reply
        message = _message(reply)
        if (wait := self._rate_limit_wait(reply, message)) is not None:
            raise TryLater("GitHub's rate limit is used up", after=wait)
        if reply.status >= 500:
            raise TryLater(f"GitHub answered {reply.status} to {request}")
        if reply.status == 409 and "repository is empty" in message.lower():
            raise EmptyRepository(reply.status, message, request)
        raise (NotFound if reply.status in (404, 410) else GitHubError)(reply.status, message, request)

    @property
    def graphql_url(self) -> str:
        return self._requester().graphql_url

    def _rate_limit_wait(self, reply: Reply, message: str) -> float | None:
        if reply.status not in (403, 429):
            return None
        if reply.headers.get("retry-after", "").isdigit():
            return max(1, int(reply.headers["retry-after"]))
        reset = reply.headers.get("x-ratelimit-reset", "")
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
            return max(1, int(reset) - self._clock().timestamp() + 1)
        return 60 if reply.status == 429 or "rate limit" in message.lower() else None

    def _requester(self) -> Requester:
        # A requester shared by threads loses and repeats requests. Its own retries would repeat writes,
        # and its pauses would block a worker.
        if not hasattr(self._local, "requester"):
            self._local.requester = Requester(
                auth=None,
                base_url=self.base_url,
                timeout=30,
                user_agent="lamplighter",
                per_page=100,
                verify=True,
                retry=None,
                pool_size=None,
            )
        requester: Requester = self._local.requester
        return requester


def _message(reply: Reply) -> str:
    try:
        answer = json.loads(reply.text)
        errors = answer.get("errors") or []
        details = [e if isinstance(e, str) else e.get("message") or e.get("code", "") for e in errors]
        return redact("; ".join([answer["message"], *details]))[:500]
    except (ValueError, KeyError, TypeError, AttributeError):
        return "no reason given"
