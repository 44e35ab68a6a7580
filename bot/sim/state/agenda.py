"""What GitHub will do by itself once its clock gets there."""

import heapq
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import count

from bot.sim.state.base import atomic


class Agenda:
    def __init__(self, now: Callable[[], datetime]) -> None:
        self._now = now
        self._steps: list[tuple[datetime, int, Callable[[], object]]] = []
        self._order = count()

    @property
    def soonest(self) -> datetime | None:
        return self._steps[0][0] if self._steps else None

    @atomic
    def add(self, seconds: float, step: Callable[[], object]) -> None:
        heapq.heappush(self._steps, (self._now() + timedelta(seconds=seconds), next(self._order), step))

    @atomic
    def catch_up(self) -> None:
        """Take every step that is due. Each request and each flush of the webhooks does this first."""
        while self._steps and self._steps[0][0] <= self._now():
            heapq.heappop(self._steps)[2]()
