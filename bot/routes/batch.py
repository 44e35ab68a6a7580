"""Handles many deliveries for little more than the price of one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import structlog

from bot.model.events import Delivery
from bot.model.work import Priority, Work
from bot.routes.area import On, Together
from bot.tasks.context import Context

HOLD_SECONDS = 3
"""The longest that a batch puts off work. The status comment is due within five."""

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
        self._suspects: list[str] = []

    def handle(self, deliveries: Sequence[Delivery], route: Route) -> tuple[set[str], list[str]]:
        """The ids of those that are handled, and of those that met a fault. The rest were not reached.

        It stops at a fault, which may be an outage that each of the others would wait for in turn.
        """
        begun = set()
        for delivery in deliveries:
            with self._answering_for([delivery.id]):
                self._begin(delivery, route)
                begun.add(delivery.id)
            if delivery.id not in begun:
                break
        # These come last, since what a job calls for depends on its run.
        for group, events in list(self._gathered.items()):
            with self._answering_for(list(events)):
                group[0].handle(self, list(events.values()))
                del self._gathered[group]
            if group in self._gathered:
                break
        return begun.difference(*self._gathered.values()), self._suspects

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

    @contextmanager
    def _answering_for(self, ids: list[str]) -> Iterator[None]:
        self.work = replace(self.work, delivery=ids[0])
        try:
            with structlog.contextvars.bound_contextvars(delivery=ids[0]):
                yield
        except Exception:  # The culprit's own task will meet the fault again, and report it.
            self._suspects += ids
