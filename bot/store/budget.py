"""How much of GitHub's limits each installation has used, for all processes to see."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text, bindparam, delete, func, insert, select

from bot.store.columns import Moment, Serial, metadata
from bot.store.database import Database

allowances = Table(
    "github_allowances",
    metadata,
    Column("account", Text, primary_key=True),
    Column("limit", Integer),
    Column("remaining", Integer),
    Column("resets_at", Moment),
    Column("paused_until", Moment),
)

writes = Table(
    "github_writes",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("account", Text, nullable=False),
    Column("written_at", Moment, nullable=False),
    Index(None, "account", "written_at"),
)

strangers_commands = Table(
    "strangers_commands",
    metadata,
    Column("account", Text, primary_key=True),
    Column("command", Text, primary_key=True),
    Column("author", Text, nullable=False),
    Column("admitted", Boolean, nullable=False),  # If not, it was answered with a refusal.
    Column("at", Moment, nullable=False),
    info={"expires_by": "at"},
)

_ALLOWANCE = select(allowances).where(allowances.c.account == bindparam("account"))
_SINCE = (writes.c.account == bindparam("account"), writes.c.written_at > bindparam("since"))
_COUNT = select(func.count()).where(*_SINCE)
_OLDEST = select(writes.c.written_at).where(*_SINCE).order_by(writes.c.written_at).limit(1)


@dataclass(frozen=True, slots=True)
class Allowance:
    """The hourly requests, as GitHub last told them. None where it has not."""

    account: str
    limit: int | None = None
    remaining: int | None = None
    resets_at: datetime | None = None
    paused_until: datetime | None = None
    """GitHub asked for no requests until then."""


@dataclass(frozen=True, slots=True)
class StrangersCommand:
    author: str
    admitted: bool


class Spending:
    def __init__(self, db: Database) -> None:
        self._db = db

    def allowance(self, account: str) -> Allowance:
        with self._db.read() as connection:
            row = connection.execute(_ALLOWANCE, {"account": account}).first()
        return Allowance(*row) if row else Allowance(account)

    def allowances(self) -> list[Allowance]:
        with self._db.read() as connection:
            return [Allowance(*row) for row in connection.execute(select(allowances).order_by("account"))]

    def note_allowance(self, account: str, limit: int, remaining: int, resets_at: datetime) -> None:
        self._db.upsert(allowances, account=account, limit=limit, remaining=remaining, resets_at=resets_at)

    def pause(self, account: str, until: datetime) -> None:
        self._db.upsert(allowances, account=account, paused_until=until)

    def lock(self, account: str) -> None:
        """Keeps other processes from counting a write until the open transaction ends."""
        statement = self._db.insert(allowances).values(account=account)
        with self._db.write() as connection:
            connection.execute(
                statement.on_conflict_do_update(index_elements=["account"], set_={"account": account})
            )

    def count_writes(self, account: str, since: datetime) -> int:
        with self._db.read() as connection:
            return connection.execute(_COUNT, {"account": account, "since": since}).scalar_one()

    def nth_write(self, account: str, since: datetime, n: int) -> datetime:
        """When the `n`th write after `since` was made, from 1."""
        with self._db.read() as connection:
            found = connection.execute(_OLDEST.offset(n - 1), {"account": account, "since": since})
            moment: datetime = found.scalar_one()
            return moment

    def note_write(self, account: str, now: datetime) -> None:
        outdated = (writes.c.account == account, writes.c.written_at < now - timedelta(hours=2))
        with self._db.write() as connection:
            connection.execute(insert(writes), {"account": account, "written_at": now})
            connection.execute(delete(writes).where(*outdated))

    def strangers_commands(self, account: str, since: datetime) -> dict[str, StrangersCommand]:
        query = select(strangers_commands).filter_by(account=account).where(strangers_commands.c.at > since)
        with self._db.read() as connection:
            return {
                row.command: StrangersCommand(row.author, row.admitted) for row in connection.execute(query)
            }

    def note_strangers_command(
        self, account: str, key: str, command: StrangersCommand, now: datetime
    ) -> None:
        self._db.upsert(strangers_commands, account=account, command=key, **asdict(command), at=now)
