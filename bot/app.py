"""Wires settings, clock, store, queue and clients into a bot."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import structlog

from bot.git.mirror import Mirrors
from bot.github.api import Connection
from bot.github.budget import Budget
from bot.github.credentials import credentials_from
from bot.github.lag import Ledger
from bot.github.transport import Transport
from bot.logs import configure_logs
from bot.model.clock import Clock, system_clock
from bot.queue.engines import open_queue
from bot.routes.deliveries import TASKS, sweep
from bot.routes.features import STATUS_HOOKS
from bot.settings import Settings
from bot.store.database import Database
from bot.store.migrate import migrate
from bot.store.repositories import Repositories
from bot.store.retention import prune
from bot.store.schedule import Schedule
from bot.store.shadow import WithheldWrites
from bot.tasks.chores import Chore, do_chores
from bot.tasks.context import Services
from bot.tasks.runner import Runner
from bot.tasks.shadow import switch_mode
from bot.web.recovery import recover_deliveries

log = structlog.get_logger()

_RECOVER_EVERY = timedelta(minutes=2)
_PAUSE_BETWEEN_DELETIONS = 0.01


class App:
    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        if not structlog.is_configured():  # By default it prints local variables, to standard output.
            configure_logs("text", logging.WARNING)
        transport = Transport(settings.github_url, clock)
        credentials = credentials_from(settings, transport, clock)
        db = Database(settings.database())
        migrate(db)
        budget = Budget(db, clock, settings.content_per_minute, settings.content_per_hour)

        def withhold(repo: str, action: str, content: str = "") -> None:
            WithheldWrites(db).add(repo, action, content, clock())
            log.info("write_withheld", action=action)

        self.services = Services(
            settings=settings,
            clock=clock,
            db=db,
            queue=open_queue(db, clock, settings.takeover_seconds),
            github=Connection(
                transport,
                credentials,
                withhold if settings.shadow else None,
                budget=budget,
                ledger=None if settings.shadow else Ledger(db, clock),
            ),
            mirrors=Mirrors(
                settings.data_dir / "mirrors",
                withhold if settings.shadow else None,
                credentials.renew,
                at_once=max(1, (settings.workers - 1) // 2),
            ),
            status_hooks=STATUS_HOOKS,
        )
        switch_mode(db, self.services.queue, clock(), shadow=settings.shadow)
        self._runner = Runner(self.services, TASKS)
        self._stopping = threading.Event()

    def run_due(self) -> int:
        """Runs queued work in this thread until none is due, and returns how much ran."""
        return self.services.queue.run_due(self._runner)

    def enqueue_sweeps(self) -> None:
        for name in Repositories(self.services.db).active_names():
            self.services.queue.add(sweep.work(name))

    def recover_deliveries(self) -> None:
        recover_deliveries(self.services, self._stopping.is_set)

    def prune(self) -> None:
        services, deleted = self.services, 0
        for rows in prune(services.db, services.clock(), services.settings.retention_days):
            deleted += rows
            if self._stopping.wait(_PAUSE_BETWEEN_DELETIONS):
                break
        log.info("pruned", rows=deleted)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Runs work and chores in the background. On leaving, waits for the work that is running."""
        self.services.queue.start(self._runner, self.services.settings.workers)
        self._stopping.clear()
        chores = threading.Thread(target=self._do_chores, name="chores", daemon=True)
        chores.start()
        try:
            yield
        finally:
            self._stopping.set()
            self.services.queue.stop()
            chores.join()

    def close(self) -> None:
        self.services.db.close()

    def _do_chores(self) -> None:
        every = timedelta(minutes=self.services.settings.sweep_minutes)
        chores = [
            Chore("sweep", every, self.enqueue_sweeps),
            Chore("recover deliveries", min(every, _RECOVER_EVERY), self.recover_deliveries),
            Chore("prune", timedelta(hours=6), self.prune),
        ]
        do_chores(chores, Schedule(self.services.db), self.services.clock, self._stopping)
