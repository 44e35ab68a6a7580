"""Makes deliveries durable, many to a commit, since a commit waits for the disk."""

import asyncio
from collections.abc import Sequence

from bot.model.events import Delivery
from bot.model.work import Work
from bot.store.deliveries import Deliveries
from bot.tasks.context import Services

Arrival = tuple[Delivery, Sequence[Work]]


def record(services: Services, arrivals: Sequence[Arrival]) -> None:
    """Stores deliveries and their work in one transaction. One that was seen before adds nothing."""
    with services.db.write():
        fresh = Deliveries(services.db).record([delivery for delivery, _ in arrivals], services.clock())
        for delivery, work in arrivals:
            if delivery.id in fresh:
                fresh.remove(delivery.id)
                for one in work:
                    services.queue.add(one)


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
            batch, self._waiting = self._waiting, []
            try:
                await asyncio.to_thread(record, self._services, [arrival for arrival, _ in batch])
            except Exception as error:
                for _, stored in batch:
                    stored.set_exception(error)
            else:
                for _, stored in batch:
                    stored.set_result(None)
