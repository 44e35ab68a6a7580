"""Merges that wait or have ended, and what is known of pull requests' head commits."""

from dataclasses import asdict, dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, Boolean, Column, ColumnElement, Index, Integer, Table, Text, select, update

from bot.model.merging import Merge, Rebase, Request
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

merges = Table(
    "merges",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("asked_at", Moment, nullable=False, index=True),
    Column("merge", JSON, nullable=False),
    Column("outcome", Text, nullable=False),
    # Commands write these two and the merge's task writes the others, so neither undoes the other's work.
    Column("withdrawn_by", Text),
    Column("withdrawn_with", Text),
    Index(None, "repo", "outcome"),
)

head_sightings = Table(
    "head_sightings",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("seen_at", Moment, primary_key=True, index=True),
)

rebases = Table(
    "rebases",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("before", Text, nullable=False),
    Column("after", Text, nullable=False),
    Column("onto", Words, nullable=False),
    Column("keeps_approvals", Boolean, nullable=False),
    Column("made_at", Moment, nullable=False, index=True),
)

_MERGE = TypeAdapter(Merge)
_WAITING = "waiting"


@dataclass(frozen=True, slots=True)
class Waiting:
    merge: Merge
    withdrawn_by: str | None
    """Who cancelled or replaced it. It waits on until its task has said so."""


class Merges:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, merge: Merge) -> None:
        row = self._db.insert(merges).values(
            repo=self._repo,
            key=merge.request.key,
            number=merge.number,
            asked_at=merge.request.at,
            merge=_MERGE.dump_python(merge, mode="json"),
            outcome=_WAITING,
        )
        with self._db.write() as connection:
            connection.execute(row.on_conflict_do_nothing())

    def knows(self, key: str) -> bool:
        """Whether that command has already started or withdrawn a merge."""
        either = (merges.c.key == key) | (merges.c.withdrawn_with == key)
        with self._db.read() as connection:
            return (
                connection.scalar(select(merges.c.key).where(merges.c.repo == self._repo, either)) is not None
            )

    def is_replaced(self, key: str) -> bool:
        """Whether the command that withdrew this merge asked for another."""
        withdrawal = select(merges.c.withdrawn_with).filter_by(repo=self._repo, key=key)
        with self._db.read() as connection:
            successor = select(merges.c.key).filter_by(repo=self._repo, key=connection.scalar(withdrawal))
            return connection.scalar(successor) is not None

    def get(self, key: str) -> Waiting | None:
        """None once it has ended."""
        return next(iter(self._waiting(merges.c.key == key)), None)

    def waiting(self, number: int | None = None) -> list[Waiting]:
        """Of one pull request or of all, oldest first."""
        return self._waiting() if number is None else self._waiting(merges.c.number == number)

    def above(self, number: int) -> list[Merge]:
        """Those that are still wanted, higher in a pull request's stack, and would land it."""
        wanted = (one.merge for one in self.waiting() if not one.withdrawn_by)
        return [merge for merge in wanted if any(one.number == number for one in merge.beneath or ())]

    def save(self, merge: Merge) -> None:
        self._set(merge.request.key, merge=_MERGE.dump_python(merge, mode="json"))

    def withdraw(self, key: str, request: Request) -> None:
        self._set(key, withdrawn_by=request.by, withdrawn_with=request.key)

    def end(self, key: str, *, merged: bool) -> None:
        self._set(key, outcome="merged" if merged else "cancelled")

    def _waiting(self, *conditions: ColumnElement[bool]) -> list[Waiting]:
        query = select(merges).where(merges.c.repo == self._repo, merges.c.outcome == _WAITING, *conditions)
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(merges.c.asked_at))
            return [Waiting(_MERGE.validate_python(row.merge), row.withdrawn_by) for row in rows]

    def _set(self, key: str, **values: object) -> None:
        with self._db.write() as connection:
            connection.execute(update(merges).filter_by(repo=self._repo, key=key).values(values))


class Heads:
    """One pull request's head commits: when each was seen, and which are our own rebases."""

    def __init__(self, db: Database, repo: str, number: int) -> None:
        self._db = db
        self._pull = {"repo": repo, "number": number}

    def saw(self, sha: str, at: datetime) -> None:
        row = self._db.insert(head_sightings).values(**self._pull, sha=sha, seen_at=at)
        with self._db.write() as connection:
            connection.execute(row.on_conflict_do_nothing())

    def sightings(self, sha: str) -> list[datetime]:
        query = select(head_sightings.c.seen_at).filter_by(**self._pull, sha=sha)
        with self._db.read() as connection:
            return list(connection.scalars(query))

    def save_rebase(self, key: str, rebase: Rebase, now: datetime) -> None:
        self._db.upsert(rebases, **self._pull, key=key, **asdict(rebase), made_at=now)

    def rebases(self) -> dict[str, Rebase]:
        """By the command that asked for each."""
        with self._db.read() as connection:
            rows = connection.execute(select(rebases).filter_by(**self._pull))
            return {row.key: Rebase(row.before, row.after, row.onto, row.keeps_approvals) for row in rows}

    def same_change(self, sha: str) -> set[str]:
        """`sha`, and the commits from which nothing but our own rebases led to it."""
        origins = {one.after: one.before for one in self.rebases().values() if one.keeps_approvals}
        found = {sha}
        while sha in origins:
            sha = origins.pop(sha)
            found.add(sha)
        return found
