"""Who commanded what, and how it ended. This record is also what makes a command run once."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Column, ColumnElement, Index, Integer, Table, Text, and_, func, select, update

from bot.model.utterances import Utterance
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

Outcome = Literal["pending", "done", "refused", "failed"]

_HOUR = timedelta(hours=1)

commands = Table(
    "commands",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("author", Text, nullable=False),
    Column("line", Words, nullable=False),
    Column("html_url", Text, nullable=False),
    Column("written_at", Moment, nullable=False, index=True),
    Column("claimed_by", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Words),
    Index(None, "repo", "author", "written_at"),
)


@dataclass(frozen=True, slots=True)
class RecordedCommand:
    position: int
    line: str
    claimed_by: str
    """The comment whose task runs this: its own, or a later one whose webhook came first."""
    outcome: Outcome


class CommandRecord:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def of(self, key: str) -> list[RecordedCommand]:
        query = select(commands).where(commands.c.repo == self._repo, commands.c.source == key)
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(commands.c.position))
            return [RecordedCommand(row.position, row.line, row.claimed_by, row.outcome) for row in rows]

    def add(self, utterance: Utterance, lines: Sequence[str], claimed_by: str) -> list[RecordedCommand]:
        shared = {
            "repo": self._repo,
            "source": utterance.key,
            "number": utterance.thread.number,
            "author": utterance.author,
            "html_url": utterance.html_url,
            "written_at": utterance.written_at,
            "claimed_by": claimed_by,
            "outcome": "pending",
        }
        rows = [{**shared, "position": position, "line": line} for position, line in enumerate(lines)]
        with self._db.write() as connection:
            connection.execute(self._db.insert(commands).on_conflict_do_nothing(), rows)
            return self.of(utterance.key)

    def finish(
        self, utterance: Utterance, position: int, outcome: Outcome, reason: str | None = None
    ) -> None:
        statement = update(commands).where(
            commands.c.repo == self._repo, commands.c.source == utterance.key, commands.c.position == position
        )
        if outcome == "done":  # A task that took the command over may have refused it already.
            statement = statement.where(commands.c.outcome == "pending")
        with self._db.write() as connection:
            connection.execute(statement.values(outcome=outcome, reason=reason))

    def count_finished(self, author: str, since: datetime) -> int:
        query = select(func.count()).where(
            commands.c.repo == self._repo,
            commands.c.author == author,
            commands.c.written_at >= since,
            commands.c.outcome != "pending",
        )
        with self._db.read() as connection:
            return connection.execute(query).scalar_one()

    def busiest_hour(self, utterance: Utterance) -> int:
        """The most finished commands that its author wrote in any one hour that includes `utterance`.

        Commands are not always handled in the order they were written, so later ones count too.
        """
        query = select(commands.c.written_at).where(self._near(utterance), commands.c.outcome != "pending")
        with self._db.read() as connection:
            moments = connection.scalars(query.order_by(commands.c.written_at)).all()
        hour: deque[datetime] = deque()
        most = 0
        for moment in moments:
            hour.append(moment)
            while moment - hour[0] > _HOUR:
                hour.popleft()
            most = max(most, len(hour))
        return most

    def claim_notice(self, utterance: Utterance, position: int, notice: str) -> bool:
        """Whether this is the one command of its author, within an hour either way, to be told `notice`.

        The claim is the command's `reason`, stored before the reply: a run after a crash finds it again.
        """
        near = self._near(utterance)
        this = and_(commands.c.source == utterance.key, commands.c.position == position)
        holders = select(commands.c.source, commands.c.position).where(near, commands.c.reason == notice)
        with self._db.write() as connection:
            if not (held := connection.execute(holders).all()):
                # Workers in other threads may be asking too. Whoever gets these rows second sees the claim.
                rows = select(commands.c.source).where(near).order_by(commands.c.source, commands.c.position)
                connection.execute(rows.with_for_update()).all()
                held = connection.execute(holders).all()
            if held:
                return (utterance.key, position) in map(tuple, held)
            connection.execute(update(commands).where(near, this).values(reason=notice))
            return True

    def _near(self, utterance: Utterance) -> ColumnElement[bool]:
        """Its author's commands from an hour before it to an hour after."""
        return and_(
            commands.c.repo == self._repo,
            commands.c.author == utterance.author,
            commands.c.written_at.between(utterance.written_at - _HOUR, utterance.written_at + _HOUR),
        )


def refuse_pending_commands(db: Database, reason: str, *, after: datetime) -> None:
    """In every repository."""
    pending = update(commands).filter_by(outcome="pending").where(commands.c.written_at > after)
    with db.write() as connection:
        connection.execute(pending.values(outcome="refused", reason=reason))
