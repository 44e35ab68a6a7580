"""Slows down whoever tries one dashboard token after another."""

import hashlib
import ipaddress
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cachetools import LRUCache

from bot.model.clock import Clock

_ALLOWED = 10
_PERIOD = timedelta(minutes=10)
_MOST_CLIENTS = 10_000


@dataclass
class _Tally:
    ends_at: datetime
    wrong: set[bytes] = field(default_factory=set)


class Guesses:
    """Only different guesses count, so a script with an outdated token locks nobody out."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._tallies: LRUCache[str, _Tally] = LRUCache(_MOST_CLIENTS)
        self._lock = threading.Lock()

    def weigh(self, address: str, offered: bytes, *, right: bool) -> timedelta | None:
        """How long `address` must wait, if it must. Then it may not learn whether it was right."""
        client, now = _client(address), self._clock()
        with self._lock:
            tally = self._tallies.get(client)
            if tally is None or tally.ends_at <= now:
                tally = _Tally(now + _PERIOD)
            if len(tally.wrong) >= _ALLOWED:
                return tally.ends_at - now
            if not right:
                tally.wrong.add(hashlib.sha256(offered).digest())
                self._tallies[client] = tally
        return None


def _client(address: str) -> str:
    """One IPv6 subscriber has a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
