"""The request log, injected faults and rate limits."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from bot.sim.state.base import ApiError, atomic

WORKFLOWS = "the workflows of installation"
"""How the name of a `GITHUB_TOKEN`'s payer starts."""

_HOUR = timedelta(hours=1)
_MINUTE = timedelta(minutes=1)


@dataclass
class LoggedRequest:
    method: str
    path: str
    """Decoded, without /api/v3 or the query."""
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)
    at: datetime = field(repr=False)
    kind: str = "rest"
    """rest, git, download or page."""
    route: str | None = field(default=None, repr=False)
    """The template that matched, as GitHub's OpenAPI description spells it."""
    actor: str | None = None
    body: Any = None
    status: int = 0
    reply: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class Download:
    content: bytes
    content_type: str
    expires_at: datetime


@dataclass
class Fault:
    matches: Callable[[LoggedRequest], bool]
    error: ApiError
    after: bool
    times: int


class Faults:
    def __init__(self) -> None:
        self.waiting: list[Fault] = []

    def fail(
        self,
        method: str,
        path: str,
        status: int = 502,
        *,
        after: bool = False,
        times: int = 1,
        message: str = "Server Error",
        headers: Mapping[str, str] | None = None,
        when: Callable[[LoggedRequest], bool] = lambda request: True,
    ) -> Fault:
        """Fail the next calls whose method (or `*`) fits and whose path holds the pattern `path`.

        With `after`, the call takes effect and only its reply is lost. `when` runs just before the
        call, so it can also change the state to stage a race.
        """

        def matches(request: LoggedRequest) -> bool:
            return method in ("*", request.method) and bool(re.search(path, request.path)) and when(request)

        fault = Fault(matches, ApiError(status, message, headers=headers), after, times)
        self.waiting.append(fault)
        return fault

    def clear(self) -> None:
        self.waiting.clear()

    def take(self, request: LoggedRequest) -> Fault | None:
        for fault in self.waiting:
            if fault.times > 0 and fault.matches(request):
                fault.times -= 1
                return fault
        return None


@dataclass
class _Account:
    resets_at: datetime
    used: int = 0


class Limits:
    """GitHub's primary and secondary limits, counted for each installation or user."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        self.per_hour = 5000
        self.anonymous_per_hour = 60
        self.workflows_per_hour = 1000
        self.writes_per_minute = 80
        self.writes_per_hour = 500
        self.status = 403
        self._now = now
        self._accounts: dict[str | None, _Account] = {}
        self._writes: dict[str | None, list[datetime]] = defaultdict(list)
        self._exhausted_until: datetime | None = None
        self._throttled_until: datetime | None = None

    def lift(self) -> None:
        self.per_hour = self.anonymous_per_hour = self.writes_per_minute = self.writes_per_hour = 10**9
        self.workflows_per_hour = 10**9

    def exhaust(self, seconds: int = 60) -> None:
        """Spend everyone's hourly requests; they come back after `seconds`."""
        self._exhausted_until = self._now() + timedelta(seconds=seconds)

    def throttle(self, seconds: int = 60) -> None:
        """Answer everyone with the secondary limit for `seconds`."""
        self._throttled_until = self._now() + timedelta(seconds=seconds)

    @atomic
    def standing(self, payer: str | None) -> dict[str, int]:
        limit = self.per_hour if payer else self.anonymous_per_hour
        if payer and payer.startswith(WORKFLOWS):
            limit = self.workflows_per_hour
        account = self._account(payer)
        if self._exhausted_until and self._now() < self._exhausted_until:
            account = _Account(self._exhausted_until, limit)
        return {
            "limit": limit,
            "used": account.used,
            "remaining": max(limit - account.used, 0),
            "reset": int(account.resets_at.timestamp()),
        }

    def admit(self, payer: str | None, *, writes: bool) -> None:
        if self.standing(payer)["remaining"] == 0:
            raise ApiError(self.status, f"API rate limit exceeded for {payer or 'this address'}.")
        now = self._now()
        free_at = self._throttled_until or now
        if writes:
            recent = self._writes[payer] = [at for at in self._writes[payer] if at > now - _HOUR]
            for limit, window in ((self.writes_per_minute, _MINUTE), (self.writes_per_hour, _HOUR)):
                if len(recent) >= limit:
                    free_at = max(free_at, (recent[-limit] if limit else now) + window)
        if free_at > now:
            wait = {"retry-after": str(int((free_at - now).total_seconds()))}
            raise ApiError(self.status, "You have exceeded a secondary rate limit.", headers=wait)

    def charge(self, payer: str | None, *, writes: bool) -> None:
        self._account(payer).used += 1
        if writes:
            self._writes[payer].append(self._now())

    def _account(self, payer: str | None) -> _Account:
        if payer not in self._accounts or self._accounts[payer].resets_at <= self._now():
            self._accounts[payer] = _Account(self._now() + _HOUR)
        return self._accounts[payer]
