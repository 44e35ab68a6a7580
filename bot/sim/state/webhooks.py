"""Signed webhooks: what happened, what waits to be sent, and how each attempt went."""

from __future__ import annotations

import hmac
import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

import httpx

from bot.sim.state.base import LOCK, Json

if TYPE_CHECKING:
    from bot.sim.state.accounts import User
    from bot.sim.state.github import GitHub
    from bot.sim.state.repository import Repository

Receiver = Callable[[bytes, dict[str, str]], int]
"""Takes a delivery's body and headers, and returns the HTTP status."""

_ANSWER_WITHIN_SECONDS = 10


@dataclass(eq=False)
class Event:
    name: str
    payload: Json = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def action(self) -> str | None:
        return self.payload.get("action")


@dataclass(frozen=True)
class Delivery:
    id: int
    event: Event
    at: datetime
    status: int
    """0 when nobody answered."""
    seconds: float
    redelivery: bool


class Webhooks:
    def __init__(self, github: GitHub) -> None:
        self.secret = "simulated-webhook-secret"
        self.url: str | None = None
        self.events: list[Event] = []
        self.pending: list[Event] = []
        self.deliveries: list[Delivery] = []
        self._github = github
        self._receiver: Receiver | None = None
        self._client: httpx.Client | None = None
        self._attempted: set[str] = set()
        self._muted = False
        self._held = False
        self._sending = threading.RLock()
        self._wake = threading.Event()

    def connect(self, target: str | Receiver, secret: str | None = None, *, hold: bool = False) -> None:
        """Send to a URL or a function: as things happen, or with `hold` only on `flush()`."""
        self.secret = secret or self.secret
        self._held = hold
        first = self._receiver is None
        if isinstance(target, str):
            self.url = target
            self._client = self._client or httpx.Client(timeout=_ANSWER_WITHIN_SECONDS, trust_env=False)
        self._receiver = self._post if isinstance(target, str) else target
        if first:
            threading.Thread(target=self._send_as_they_come, name="simulator-webhooks", daemon=True).start()
        self._wake.set()

    def disconnect(self) -> None:
        self._receiver = None
        self._wake.set()
        if self._client:
            self._client.close()
            self._client = None

    def hold(self) -> None:
        """Keep events in `pending`, where a test may reorder, repeat or remove them."""
        with self._sending:
            self._held = True

    def release(self) -> None:
        self._held = False
        self._wake.set()
        self.flush()

    def flush(self) -> int:
        """Deliver all that is pending, held or not, and say how many that was."""
        self._github.agenda.catch_up()
        sent = 0
        while self._send_next(even_if_held=True):
            sent += 1
        return sent

    def drop(self, *events: Event) -> None:
        """Lose these pending events, or all. The delivery log shows them as failed."""
        with LOCK:
            for event in events or list(self.pending):
                self.pending.remove(event)
                self._record(event, 0, 0)

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Change the state with no event at all, as if before the App was installed."""
        was, self._muted = self._muted, True
        try:
            yield
        finally:
            self._muted = was

    def ping(self) -> None:
        self.send("ping", {"zen": "Light one lamp at a time.", "hook_id": self._github.app.id}, None)

    def wants(self, name: str, repository: Repository) -> bool:
        installation = repository.installation
        return not self._muted and (installation is None or name in installation.app.events)

    def send(self, name: str, payload: Json, sender: User | None) -> None:
        if self._muted:
            return
        event = Event(name, self._github.payload(payload | ({"sender": sender} if sender else {})))
        self.events.append(event)
        self.enqueue(event)

    def enqueue(self, event: Event) -> None:
        self.pending.append(event)
        self._wake.set()

    def signed(self, event: Event) -> tuple[bytes, dict[str, str]]:
        body = json.dumps(event.payload).encode()
        return body, {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/simulator",
            "X-GitHub-Event": event.name,
            "X-GitHub-Delivery": event.guid,
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest(),
        }

    def _send_as_they_come(self) -> None:
        while self._receiver:
            # On a clock that runs by itself, nothing else would notice that a step is due.
            self._wake.wait(None if self._held else 0.5)
            self._wake.clear()
            if not self._held:
                self._github.agenda.catch_up()
            while self._send_next(even_if_held=False):
                pass

    def _send_next(self, *, even_if_held: bool) -> bool:
        with self._sending:
            with LOCK:
                receiver = self._receiver
                if receiver is None or not self.pending or (self._held and not even_if_held):
                    return False
                event = self.pending.pop(0)
            started = time.monotonic()
            status = receiver(*self.signed(event))
            with LOCK:
                self._record(event, status, time.monotonic() - started)
            return True

    def _post(self, body: bytes, headers: dict[str, str]) -> int:
        client = self._client
        if client is None or self.url is None:
            return 0
        try:
            return client.post(self.url, content=body, headers=headers).status_code
        except httpx.TransportError:
            return 0

    def _record(self, event: Event, status: int, seconds: float) -> None:
        again = event.guid in self._attempted
        self._attempted.add(event.guid)
        self.deliveries.append(
            Delivery(self._github.next_id(), event, self._github.now(), status, seconds, again)
        )
