"""Who the bot is to GitHub: an App's installations, or one token."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Protocol

from github import Auth

from bot.github.errors import GitHubError, NotFound, NotInstalled
from bot.github.transport import Reply, Transport
from bot.model.clock import Clock, system_clock
from bot.model.errors import InputError
from bot.redaction import conceal
from bot.settings import Settings


class Credentials(Protocol):
    def token(self, repo: str) -> str | None: ...

    def renew(self, repo: str) -> bool:
        """Drops a token that GitHub rejected. True if another can be had."""

    def check_access(self, repo: str) -> None:
        """Raises `NotInstalled` if it is gone. A token granted earlier would still read a public one."""

    def account(self, repo: str) -> str:
        """Names the rate limit that requests for `repo` count against."""

    @property
    def login(self) -> str:
        """The author of the bot's comments."""


class TokenCredentials:
    """A personal or workflow token. With none, only public repositories can be read."""

    def __init__(self, transport: Transport, token: str | None, login: str | None = None) -> None:
        self._transport = transport
        self._token = token
        self._login = login

    def token(self, repo: str) -> str | None:
        return self._token

    def renew(self, repo: str) -> bool:
        return False

    def check_access(self, repo: str) -> None:
        """Only a request can tell."""

    def account(self, repo: str) -> str:
        return "token"

    @property
    def login(self) -> str:
        if self._login is None:
            reply = self._transport.send("GET", "/user", self._token)
            self._login = str(self._transport.check(reply, "GET /user").json()["login"])
        return self._login


@dataclass(frozen=True, slots=True)
class _Grant:
    token: str
    good_until: datetime


class AppCredentials:
    def __init__(self, transport: Transport, app_id: int, private_key: str, clock: Clock) -> None:
        self._transport = transport
        self._clock = clock
        self._signed = _Grant("", datetime.min.replace(tzinfo=UTC))
        self._installations: dict[str, int] = {}
        self._grants: dict[int, _Grant] = {}
        self._granting = threading.Lock()
        try:
            self._auth = Auth.AppAuth(app_id, private_key)
            self.jwt()
        except Exception:  # The JWT and cryptography libraries raise many kinds; none may show the key.
            raise InputError("the App's private key is not an RSA key in PEM form") from None

    def jwt(self) -> str:
        # Signing takes tens of milliseconds. The signer reads the machine's clock, and allows five minutes.
        if self._signed.good_until <= system_clock():
            self._signed = _Grant(self._auth.create_jwt(), system_clock() + timedelta(minutes=2))
        return self._signed.token

    def as_app(self, method: str, path: str) -> Any:
        """A request in the App's own name, rather than an installation's."""
        return self.send_as_app(method, path).json()

    def send_as_app(self, method: str, path: str) -> Reply:
        return self._transport.check(self._transport.send(method, path, self.jwt()), f"{method} {path}")

    def token(self, repo: str) -> str:
        installation = self._installation(repo)
        grant = self._grants.get(installation)
        if grant is None or grant.good_until <= self._clock():
            with self._granting:
                if self._grants.get(installation) is grant:
                    self._grants[installation] = self._grant(repo, installation)
                grant = self._grants[installation]
        return grant.token

    def renew(self, repo: str) -> bool:
        # The App may have been installed anew, under another id.
        with self._granting:
            self._grants.pop(self._installations.pop(repo, 0), None)
        return True

    def check_access(self, repo: str) -> None:
        self._installations.pop(repo, None)
        self._installation(repo)

    def account(self, repo: str) -> str:
        return f"installation {self._installation(repo)}"

    @cached_property
    def login(self) -> str:
        return f"{self.as_app('GET', '/app')['slug']}[bot]"

    def _installation(self, repo: str) -> int:
        if (known := self._installations.get(repo)) is not None:
            return known
        try:
            found = self._installations[repo] = int(self.as_app("GET", f"/repos/{repo}/installation")["id"])
        except NotFound:
            raise NotInstalled(404, f"the App is not installed on {repo}", "a token request") from None
        return found

    def _grant(self, repo: str, installation: int) -> _Grant:
        try:
            answer = self.as_app("POST", f"/app/installations/{installation}/access_tokens")
        except GitHubError:
            self._installations.pop(repo, None)
            raise
        conceal(answer["token"], expires=True)
        # Tokens last an hour; the margin covers a long git operation.
        return _Grant(answer["token"], self._clock() + timedelta(minutes=45))


def credentials_from(settings: Settings, transport: Transport, clock: Clock) -> Credentials:
    for secret in settings.secrets():
        conceal(secret)
    if settings.app_id is not None:
        return AppCredentials(transport, settings.app_id, settings.app_key(), clock)
    token = settings.token.get_secret_value() if settings.token else None
    return TokenCredentials(transport, token, settings.login)
