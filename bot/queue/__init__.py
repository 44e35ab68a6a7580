"""The work queue's interface."""

from collections.abc import Callable
from typing import Protocol

from bot.model.work import QueuedWork, QueueSummary, Retry, Work

Execute = Callable[[Work, int], Retry | None]
"""Given the work, and how many times in a row a process has died while running it."""


class Queue(Protocol):
    """Durable work, run at least once: by priority, oldest first, one at a time for each lock."""

    def add(self, work: Work, delay: float = 0) -> None:
        """Joins the open transaction, if there is one.

        Equal work that is still waiting collapses into one, due at the earlier time and with the higher
        priority. Work that is already running does not count, so an enqueue during a run causes one more.
        """

    def start(self, execute: Execute, workers: int) -> None:
        """Runs work in the background until `stop`."""

    def stop(self) -> None:
        """Waits for running work. The rest stays queued."""

    def hold_back(self, seconds: float) -> None:
        """Leaves this process's time to webhooks: commands still start, and other work only now and then."""

    def lost_workers(self) -> int:
        """How many background workers have died."""

    def run_due(self, execute: Execute) -> int:
        """Runs work in this thread until none is due, and returns how much ran."""

    def backlog(self, limit: int) -> list[QueuedWork]:
        """Running and waiting work, the soonest due first."""

    def take_out(self, repo: str) -> list[QueuedWork]:
        """Lists a repository's work, oldest first, and removes all that is not running.

        Joins the open transaction. None of what it removed can start before that ends.
        """

    def require_idle(self) -> None:
        """Raises `InputError` if a process is running the work."""

    def clear(self) -> list[Work]:
        """Removes and returns all work, also what a dead process was running. Only for an idle queue."""

    def summary(self) -> QueueSummary: ...

    def size(self) -> int: ...
