"""Works off the queue in this thread, and keeps count of what could not be done."""

import time
from collections.abc import Callable

from bot.model.errors import TryLater
from bot.model.work import Priority, Retry, Work
from bot.routes.deliveries import TASKS
from bot.routes.serverless import NEEDS_MEMORY, REPLACED_SWEEPS, TAKEN_UP_AGAIN
from bot.store.failures import Failures
from bot.tasks.context import Services
from bot.tasks.runner import Runner

_OUTAGE_SECONDS = 5


class Worker:
    def __init__(self, services: Services, patience: float) -> None:
        """`patience` is how many seconds it may spend waiting, in all."""
        self.ran = 0
        self._services = services
        self._runner = Runner(services, TASKS)
        self._patience = patience
        self._postponed: dict[str, Work] = {}
        self._abandoned: dict[str, Work] = {}

    def finish(self) -> list[Work]:
        """Does what is queued. Returns the work that stays postponed, which is left to a later run."""
        queue = self._services.queue
        self.ran += queue.run_due(self._execute)
        while (waiting := queue.backlog(1)) and self._wait(
            (waiting[0].due_at - self._services.clock()).total_seconds()
        ):
            self.ran += queue.run_due(self._execute)
        left, self._postponed = self._postponed, {}
        self._abandoned |= left
        return list(left.values())

    def persist(self, step: Callable[[], None]) -> None:
        """Repeats a step that meets an outage or a rate limit, for as long as there is patience."""
        while True:
            try:
                return step()
            except TryLater as fault:
                if not self._wait(fault.after or _OUTAGE_SECONDS):
                    raise

    def failures(self) -> list[str]:
        return [f"{one.work.task}: {one.error}" for one in Failures(self._services.db).newest()]

    def undone(self) -> list[str]:
        """A timer that only checks again later is no loss, but the rest of a command is."""
        waiting = [one.work for one in self._services.queue.backlog(1000)]
        timers = [
            one for one in waiting if one.priority is Priority.COMMAND and one.task not in TAKEN_UP_AGAIN
        ]
        names = dict.fromkeys(one.task for one in (*self._abandoned.values(), *timers))
        return [*self.failures(), *(f"{name}: still postponed" for name in names)]

    def _execute(self, work: Work, deaths: int) -> Retry | None:
        if work.task in NEEDS_MEMORY | REPLACED_SWEEPS or work.id in self._abandoned:
            return None
        self._postponed.pop(work.id, None)
        if retry := self._runner(work, deaths):
            self._postponed[work.id] = retry.work
        return retry

    def _wait(self, seconds: float) -> bool:
        seconds = max(0.05, seconds)
        if seconds > self._patience:
            return False
        self._patience -= seconds
        time.sleep(seconds)
        return True
