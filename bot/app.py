"""Wires settings, clock, store, queue and clients into a bot."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from bot.git.mirror import Mirrors
from bot.github.api import Connection
from bot.github.credentials import credentials_from
from bot.github.transport import Transport
from bot.model.clock import Clock, system_clock
from bot.queue.engines import open_queue
from bot.routes.deliveries import TASKS, sweep
from bot.routes.features import STATUS_HOOKS
from bot.settings import Settings
from bot.store.database import Database
from bot.store.migrate import migrate
from bot.store.repositories import Repositories
from bot.store.shadow import WithheldWrites
from bot.tasks.context import Services
from bot.tasks.runner import Runner

log = structlog.get_logger()


class App:
    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        transport = Transport(settings.github_url, clock)
        credentials = credentials_from(settings, transport, clock)
        db = Database(settings.database())
        migrate(db)

        def withhold(repo: str, action: str, content: str = "") -> None:
            WithheldWrites(db).add(repo, action, content, clock())
            log.info("write_withheld", action=action)

        self.services = Services(
            settings=settings,
            clock=clock,
            db=db,
            queue=open_queue(db, clock, settings.takeover_seconds),
            github=Connection(transport, credentials, withhold if settings.shadow else None),
            mirrors=Mirrors(settings.data_dir / "mirrors", withhold if settings.shadow else None),
            status_hooks=STATUS_HOOKS,
        )
        self._runner = Runner(self.services, TASKS)

    def run_due(self) -> int:
        """Runs queued work in this thread until none is due, and returns how much ran."""
        return self.services.queue.run_due(self._runner)

    def enqueue_sweeps(self) -> None:
        for name in Repositories(self.services.db).active_names():
            self.services.queue.add(sweep.work(name))

    @contextmanager
    def working(self) -> Iterator[None]:
        """Runs work and sweeps in the background. On leaving, waits for the work that is running."""
        stopping = threading.Event()
        sweeper = threading.Thread(target=self._sweep_until, args=(stopping,), name="sweeper", daemon=True)
        self.services.queue.start(self._runner, self.services.settings.workers)
        sweeper.start()
        try:
            yield
        finally:
            stopping.set()
            sweeper.join()
            self.services.queue.stop()

    def close(self) -> None:
        self.services.db.close()

    def _sweep_until(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self.enqueue_sweeps()
            except Exception:
                log.exception("sweep_not_enqueued")
            stopping.wait(self.services.settings.sweep_minutes * 60)
