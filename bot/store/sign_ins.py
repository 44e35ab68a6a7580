"""Who is signed in to the dashboard. Every replica reads this, so signing out holds on all of them."""

from datetime import datetime

from sqlalchemy import Column, Table, Text, delete, select

from bot.store.columns import Moment, metadata
from bot.store.database import Database

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires_at", Moment, nullable=False),
    info={"expires_by": "expires_at"},
)


class SignIns:
    """By a digest of the cookie, so that a backup signs nobody in."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, digest: str, expires_at: datetime) -> None:
        self._db.upsert(sign_ins, digest=digest, expires_at=expires_at)

    def holds(self, digest: str, now: datetime) -> bool:
        query = select(sign_ins.c.digest).where(sign_ins.c.digest == digest, sign_ins.c.expires_at > now)
        with self._db.read() as connection:
            return connection.scalar(query) is not None

    def end(self, digest: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(sign_ins).filter_by(digest=digest))
