"""Makes deliveries durable, many to a commit, since a commit waits for the disk."""

import asyncio
from collections.abc import Sequence

import structlog

from bot.model.events import Delivery
from bot.model.work import Work
from bot.routes.deliveries import batch_of, reads_body
from bot.store.deliveries import Deliveries
from bot.tasks.context import Services

log = structlog.get_logger()

_RUSH = 8
_RUSH_SECONDS = 0.1
_FULL_BATCH = 128
_GATHER_SECONDS = 0.001

Arrival = tuple[Delivery, Sequence[Work]]


def record(services: Services, arrivals: Sequence[Arrival]) -> None:
    """Stores deliveries and their work in one transaction. One that was seen before adds nothing."""
    store, now = Deliveries(services.db), services.clock()
    by_id = {delivery.id: (delivery, work) for delivery, work in reversed(arrivals)}
    with services.db.write():
        unseen = store.note([delivery for delivery, _ in by_id.values()], now)
        fresh = [(delivery, work) for delivery, work in reversed(by_id.values()) if delivery.id in unseen]
        store.keep([(delivery, batch_of(work[0])) for delivery, work in fresh if reads_body(work)], now)
        distinct = {(one.task, one.repo, str(one.args)): one for _, work in fresh for one in work}
        for one in sorted(distinct.values(), key=_locking_order):
            services.queue.add(one)
    if fresh:
        log.info("deliveries_stored", delivery=" ".join(delivery.id for delivery, _ in fresh))


def _locking_order(work: Work) -> tuple[str, ...]:
    """Replicas must lock the work that they share in one order. A delivery's own work keeps its place."""
    return () if work.args else (work.task, work.repo)


class Intake:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._waiting: list[tuple[Arrival, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def accept(self, delivery: Delivery, work: Sequence[Work]) -> None:
        """Returns once the delivery is on disk."""
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append(((delivery, work), stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        await asyncio.shield(stored)

    async def _write(self) -> None:
        while self._waiting:
            await self._gather()
            batch, self._waiting = self._waiting, []
            if len(batch) >= _RUSH:
                # GitHub does not send again what is answered late, while stored work can wait.
                self._services.queue.hold_back(_RUSH_SECONDS)
            try:
                await asyncio.to_thread(record, self._services, [arrival for arrival, _ in batch])
            except Exception as error:
                for _, stored in batch:
                    stored.set_exception(error)
            else:
                for _, stored in batch:
                    stored.set_result(None)

    async def _gather(self) -> None:
        """Waits while more keep coming: a commit costs much the same for one delivery as for many."""
        counted = 0
        while counted < len(self._waiting) < _FULL_BATCH:
            counted = len(self._waiting)
            await asyncio.sleep(_GATHER_SECONDS if counted > 1 else 0)
