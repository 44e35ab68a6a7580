"""Handles many deliveries for little more than the price of one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from bot.features.area import On, Together
from bot.github.errors import NotInstalled
from bot.model.errors import TryLater
from bot.model.events import Delivery
from bot.model.work import Priority, Work
from bot.tasks.context import Context

HOLD_SECONDS = 3
"""The longest that a batch puts off work. The status comment is due within five."""
# More may be an outage, which each further event would wait for in turn.
_MOST_FAULTS = 3

Route = Callable[[Context, Delivery], list[tuple[On[Any], Any]]]
"""Gives a delivery's handlers, each with the event as it takes it."""


class Batch(Context):
    """Its events mostly ask for the same work, so all but commands' is run once, when it is released.

    Such work is also stored the first time, for a little later, in case the batch is slow or never ends.
    """

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx.services, ctx.work)
        self._wanted: dict[str, tuple[Work, float]] = {}
        self._gathered: defaultdict[tuple[Together[Any], Hashable], dict[str, Any]] = defaultdict(dict)
        self._faults = 0
        self.obstacle: Exception | None = None
        """A fault that is no event's own: a rate limit, or the loss of access."""

    def handle(self, deliveries: Sequence[Delivery], route: Route) -> set[str]:
        """The ids of those that are handled. The rest met a fault, or came after too many."""
        begun = {one.id for one in deliveries if self._attempt(one.id, partial(self._begin, one, route))}
        # These come last, since what a job calls for depends on its run.
        for (together, _), events in self._gathered.items():
            if not self._attempt(next(iter(events)), partial(together.handle, self, list(events.values()))):
                begun.difference_update(events)
        return begun

    def enqueue(self, work: Work, delay: float = 0) -> None:
        if work.priority >= Priority.COMMAND:
            super().enqueue(work, delay)
            return
        key = f"{work.fingerprint} {work.priority}"
        if key not in self._wanted:
            super().enqueue(work, max(delay, HOLD_SECONDS))
        first, soonest = self._wanted.get(key, (replace(work, delivery=self.work.delivery), delay))
        self._wanted[key] = first, min(delay, soonest)

    def release(self, *, more_follow: bool) -> None:
        """The next batches would ask for the same again, so in a backlog the work waits for several."""
        for work, delay in self._wanted.values():
            self.services.queue.add(work, max(delay, HOLD_SECONDS) if more_follow else delay)

    def _begin(self, delivery: Delivery, route: Route) -> None:
        for on, event in route(self, delivery):
            if on.together:
                self._gathered[on.together, on.together.key(event)][delivery.id] = event
            else:
                on.handle(self, event)

    def _attempt(self, delivery_id: str, step: Callable[[], None]) -> bool:
        if self.obstacle or self._faults >= _MOST_FAULTS:
            return False
        self.work = replace(self.work, delivery=delivery_id)
        try:
            with structlog.contextvars.bound_contextvars(delivery=delivery_id):
                step()
        except Exception as fault:  # The culprit's own task will meet it again, and report it.
            self._faults += 1
            if isinstance(fault, NotInstalled) or (isinstance(fault, TryLater) and fault.after is not None):
                self.obstacle = fault
            return False
        return True
