"""The App's log of webhook deliveries, which GitHub keeps for three days."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.github.credentials import AppCredentials
from bot.github.errors import NotFound
from bot.github.payloads import moment
from bot.model.events import Delivery


@dataclass(frozen=True, slots=True)
class FailedDelivery:
    attempt_id: int
    guid: str
    event: str


class HookLog:
    def __init__(self, app: AppCredentials) -> None:
        self._app = app

    def failed_since(self, since: datetime) -> Iterator[FailedDelivery]:
        """Newest first. One that has since been redelivered is listed too."""
        page: str | None = "/app/hook/deliveries?per_page=100&status=failure"
        while page:
            reply = self._app.send_as_app("GET", page)
            for attempt in reply.json():
                if moment(attempt["delivered_at"]) < since:
                    return
                # Enterprise Server may not know the filter.
                if not 200 <= (attempt["status_code"] or 0) < 300:
                    yield FailedDelivery(attempt["id"], attempt["guid"], attempt["event"])
            page = reply.next_page

    def fetch(self, failed: FailedDelivery) -> Delivery | None:
        """None if GitHub no longer has it."""
        try:
            attempt = self._app.as_app("GET", f"/app/hook/deliveries/{failed.attempt_id}")
        except NotFound:
            return None
        return Delivery(failed.guid, failed.event, json.dumps(attempt["request"]["payload"]).encode())
