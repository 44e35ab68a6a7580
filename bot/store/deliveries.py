"""Webhooks. The id is what makes a redelivery harmless; the body is kept only until it is handled."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Boolean, Column, Index, LargeBinary, Table, Text, delete, func, insert, select, update

from bot.model.events import Delivery
from bot.store.columns import Moment, Serial, metadata
from bot.store.database import Database

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("event", Text, nullable=False),
    Column("received_at", Moment, nullable=False, index=True),
)

unhandled = Table(
    "unhandled_deliveries",
    metadata,
    Column("position", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("event", Text, nullable=False),
    Column("received_at", Moment, nullable=False),
    Column("batch", Text),  # The repository, while the delivery waits to be handled together with others.
    Column("taken", Boolean, nullable=False, default=False),
    Column("body", LargeBinary, nullable=False),
    Index(None, "batch", "position"),
)


class Deliveries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def note(self, arrived: Sequence[Delivery], now: datetime) -> set[str]:
        """Remembers the ids, and returns those not seen before."""
        rows = [{"id": one.id, "event": one.event, "received_at": now} for one in arrived]
        rows.sort(key=lambda row: str(row["id"]))  # In one order, two replicas cannot deadlock.
        statement = self._db.insert(deliveries).on_conflict_do_nothing().returning(deliveries.c.id)
        with self._db.write() as connection:
            return set(connection.scalars(statement, rows)) if rows else set()

    def keep(self, arrived: Sequence[tuple[Delivery, str | None]], now: datetime) -> None:
        """Stores bodies, each with the batch that it joins, if any."""
        rows = [
            {"id": one.id, "event": one.event, "received_at": now, "batch": batch, "body": one.body}
            for one, batch in arrived
        ]
        if rows:
            with self._db.write() as connection:
                # RETURNING makes this one statement instead of one a row.
                connection.execute(insert(unhandled).returning(unhandled.c.position), rows)

    def seen(self, delivery_id: str) -> bool:
        with self._db.read() as connection:
            return (
                connection.scalar(select(deliveries.c.id).where(deliveries.c.id == delivery_id)) is not None
            )

    def unhandled(self) -> int:
        with self._db.read() as connection:
            return connection.execute(select(func.count()).select_from(unhandled)).scalar_one()

    def get(self, delivery_id: str) -> Delivery | None:
        """None once it has been handled."""
        with self._db.read() as connection:
            row = connection.execute(select(unhandled).where(unhandled.c.id == delivery_id)).first()
        return Delivery(row.id, row.event, row.body) if row else None

    def take(self, batch: str, limit: int) -> list[Delivery]:
        """The batch's oldest. They stay marked as taken until they are forgotten or singled out."""
        oldest = select(unhandled).where(unhandled.c.batch == batch).order_by(unhandled.c.position)
        with self._db.read() as connection:
            taken = [Delivery(row.id, row.event, row.body) for row in connection.execute(oldest.limit(limit))]
        self._update([one.id for one in taken], taken=True)
        return taken

    def taken(self, batch: str, limit: int) -> list[str]:
        """Which of the batch's oldest have been taken before."""
        query = select(unhandled.c.id, unhandled.c.taken).where(unhandled.c.batch == batch)
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(unhandled.c.position).limit(limit))
            return [row.id for row in rows if row.taken]

    def waiting_since(self, batch: str) -> datetime | None:
        """When the batch's oldest arrived."""
        query = select(unhandled.c.received_at).where(unhandled.c.batch == batch)
        with self._db.read() as connection:
            return connection.execute(query.order_by(unhandled.c.position).limit(1)).scalar()

    def put_back(self, ids: Collection[str]) -> None:
        self._update(ids, taken=False)

    def single_out(self, delivery_id: str) -> None:
        self._update([delivery_id], batch=None)

    def forget_bodies(self, ids: Collection[str]) -> None:
        with self._db.write() as connection:
            connection.execute(delete(unhandled).where(unhandled.c.id.in_(ids)))

    def _update(self, ids: Collection[str], **values: object) -> None:
        with self._db.write() as connection:
            connection.execute(update(unhandled).where(unhandled.c.id.in_(ids)).values(values))
