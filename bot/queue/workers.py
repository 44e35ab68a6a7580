"""What both engines share: the threads that run work, and who may have one next."""

import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

import structlog

from bot.model.work import Priority, QueueSummary, Retry, Work
from bot.queue import Execute
from bot.store.database import DatabaseUnavailable

log = structlog.get_logger()

_POLL_SECONDS = 0.2
_LONGEST_HOLD_SECONDS = 2
_PAUSE_AFTER_FAULT_SECONDS = 0.5

Admits = Callable[[str, int], bool]
"""Whether work for this repository, at this priority, may start now."""


@dataclass(frozen=True, eq=False)
class Claim:
    id: int
    work: Work
    crashes: int


def wait_after_crash(crashes: int) -> float:
    """Work that was running beside the culprit must get a run without it, so the waits are scattered."""
    return 0 if crashes < 2 else random.uniform(0, 10 * 2**crashes)


class ThreadedQueue(ABC):
    def __init__(self, rescue_seconds: float) -> None:
        self._rescue_seconds = rescue_seconds
        self._rescue_at = 0.0
        self._held_until = self._let_through_at = 0.0
        self._running: set[Claim] = set()
        self._claiming = threading.Lock()
        self._changed = threading.Event()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._attendance = ExitStack()

    @abstractmethod
    def _attend(self) -> AbstractContextManager[object]:
        """Holds this process's right to run work."""

    @abstractmethod
    def _rescue(self, running: Collection[int]) -> None:
        """Requeues work that is marked as running though nobody runs it. This process runs `running`."""

    @abstractmethod
    def _claim(self, admits: Admits) -> Claim | None: ...

    @abstractmethod
    def _settle(self, claim: Claim, retry: Retry | None) -> None: ...

    @abstractmethod
    def summary(self) -> QueueSummary: ...

    def size(self) -> int:
        return self.summary().queued

    def start(self, execute: Execute, workers: int) -> None:
        self._attendance.enter_context(self._attend())
        self._stopping.clear()
        self._rescue_at = 0
        self._threads = [
            threading.Thread(target=self._work, args=(execute, workers), name=f"worker-{index}", daemon=True)
            for index in range(workers)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        while self._threads:
            self._threads.pop().join()
        self._attendance.close()

    def hold_back(self, seconds: float) -> None:
        now = time.monotonic()
        if now >= self._held_until:
            self._let_through_at = now + _LONGEST_HOLD_SECONDS
        self._held_until = now + seconds

    def lost_workers(self) -> int:
        return 0 if self._stopping.is_set() else sum(not thread.is_alive() for thread in self._threads)

    def run_due(self, execute: Execute) -> int:
        ran = 0
        with self._attend():
            self._rescue(())
            while claim := self._claim(lambda repo, priority: True):
                self._settle(claim, execute(claim.work, claim.crashes))
                ran += 1
        return ran

    def _work(self, execute: Execute, workers: int) -> None:
        while claim := self._wait_for_work(workers):
            try:
                self._settle_patiently(claim, _run(execute, claim))
            except Exception:
                log.exception("work_not_settled", task=claim.work.task, delivery=claim.work.delivery)
            finally:
                self._running.discard(claim)
                self._changed.set()

    def _wait_for_work(self, workers: int) -> Claim | None:
        """None once stopping. One idle thread polls, and the others line up behind it."""
        with self._claiming:
            while not self._stopping.is_set():
                self._changed.clear()
                if claim := self._try_to_claim(workers):
                    self._running.add(claim)
                    return claim
                self._changed.wait(_POLL_SECONDS)
        return None

    def _try_to_claim(self, workers: int) -> Claim | None:
        running = self._running.copy()
        try:
            if time.monotonic() >= self._rescue_at:
                self._rescue([claim.id for claim in running])
                self._rescue_at = time.monotonic() + self._rescue_seconds
            held = time.monotonic() < min(self._held_until, self._let_through_at)
            claim = self._claim(_fair_share([one.work for one in running], workers, commands_only=held))
            if claim and claim.work.priority < Priority.COMMAND:
                self._let_through_at = time.monotonic() + _LONGEST_HOLD_SECONDS
            return claim
        except DatabaseUnavailable as error:
            log.warning("queue_unavailable", reason=str(error.__cause__))
        except Exception:
            log.exception("work_not_claimed")
        self._stopping.wait(_PAUSE_AFTER_FAULT_SECONDS)
        return None

    def _settle_patiently(self, claim: Claim, retry: Retry | None) -> None:
        """Waits out an outage of the database, so that finished work is not run again."""
        while True:
            try:
                return self._settle(claim, retry)
            except DatabaseUnavailable:
                if self._stopping.wait(_PAUSE_AFTER_FAULT_SECONDS):
                    raise


def _run(execute: Execute, claim: Claim) -> Retry | None:
    try:
        return execute(claim.work, claim.crashes)
    except DatabaseUnavailable:
        return Retry(claim.work, _PAUSE_AFTER_FAULT_SECONDS)


def _fair_share(running: Collection[Work], workers: int, *, commands_only: bool) -> Admits:
    """Keeps one thread for commands and one for other repositories, however slow the running work is."""
    background = [work for work in running if work.priority < Priority.COMMAND]

    def admits(repo: str, priority: int) -> bool:
        if sum(work.repo == repo for work in running) >= max(2, workers - 1):
            return False
        return priority >= Priority.COMMAND or (
            not commands_only
            and len(background) < max(1, workers - 1)
            and sum(work.repo == repo for work in background) < max(1, workers - 2)
        )

    return admits
