"""Webhooks as they arrived. The id is what makes a redelivery harmless."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Column, LargeBinary, Table, Text, select

from bot.model.events import Delivery
from bot.store.columns import Moment, metadata
from bot.store.database import Database

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("event", Text, nullable=False),
    Column("received_at", Moment, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
)


class Deliveries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def record(self, batch: Sequence[Delivery], now: datetime) -> set[str]:
        """Stores those not seen before, and returns their ids."""
        rows = [{"id": one.id, "event": one.event, "received_at": now, "body": one.body} for one in batch]
        statement = self._db.insert(deliveries).on_conflict_do_nothing().returning(deliveries.c.id)
        with self._db.write() as connection:
            return set(connection.scalars(statement, rows))

    def get(self, delivery_id: str) -> Delivery:
        with self._db.read() as connection:
            row = connection.execute(select(deliveries).where(deliveries.c.id == delivery_id)).one()
        return Delivery(row.id, row.event, row.body)
