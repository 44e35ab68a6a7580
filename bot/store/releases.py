"""Pick requests, and each release branch's table and audit as last checked."""

from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, Boolean, Column, ColumnElement, Integer, Table, Text, select

from bot.model.releases import PickRequest, Release
from bot.store.columns import Moment, metadata
from bot.store.database import Database

pick_requests = Table(
    "pick_requests",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("pending", Boolean, nullable=False),
    Column("updated_at", Moment, nullable=False, index=True),
    Column("request", JSON, nullable=False),
)

releases = Table(
    "releases",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("checked_at", Moment, nullable=False, index=True),
    Column("release", JSON, nullable=False),
)

_REQUEST = TypeAdapter(PickRequest)
_RELEASE = TypeAdapter(Release)


class PickRequests:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def save(self, request: PickRequest, now: datetime) -> None:
        self._db.upsert(pick_requests, **self._row(request, now))

    def restore(self, request: PickRequest, now: datetime) -> None:
        """Keeps a request that was read back from GitHub, unless the database knows it."""
        with self._db.write() as connection:
            insert = self._db.insert(pick_requests).values(self._row(request, now))
            connection.execute(insert.on_conflict_do_nothing())

    def get(self, number: int, branch: str) -> PickRequest | None:
        return next(
            iter(self._where(pick_requests.c.number == number, pick_requests.c.branch == branch)), None
        )

    def onto(self, branch: str) -> list[PickRequest]:
        return self._where(pick_requests.c.branch == branch)

    def of(self, number: int) -> list[PickRequest]:
        return self._where(pick_requests.c.number == number)

    def pending(self) -> list[PickRequest]:
        return self._where(pick_requests.c.pending)

    def _row(self, request: PickRequest, now: datetime) -> dict[str, object]:
        return {
            "repo": self._repo,
            "branch": request.branch,
            "number": request.number,
            "pending": request.pending,
            "updated_at": now,
            "request": _REQUEST.dump_python(request, mode="json"),
        }

    def _where(self, *conditions: ColumnElement[bool]) -> list[PickRequest]:
        query = select(pick_requests.c.request).where(pick_requests.c.repo == self._repo, *conditions)
        with self._db.read() as connection:
            stored = connection.scalars(query.order_by(pick_requests.c.number, pick_requests.c.branch))
            return [_REQUEST.validate_python(one) for one in stored]


class Releases:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def save(self, release: Release) -> None:
        stored = _RELEASE.dump_python(release, mode="json")
        self._db.upsert(
            releases, repo=self._repo, branch=release.branch, checked_at=release.checked_at, release=stored
        )

    def get(self, branch: str) -> Release | None:
        query = select(releases.c.release).where(releases.c.repo == self._repo, releases.c.branch == branch)
        with self._db.read() as connection:
            stored = connection.scalar(query)
        return None if stored is None else _RELEASE.validate_python(stored)

    def branches(self) -> list[str]:
        return self._branches()

    def tracked(self) -> list[str]:
        return self._branches(releases.c.release["is_tracked"].as_boolean())

    def with_tip(self, sha: str) -> list[str]:
        return self._branches(releases.c.release["tip"].as_string() == sha)

    def _branches(self, *conditions: ColumnElement[bool]) -> list[str]:
        query = select(releases.c.branch).where(releases.c.repo == self._repo, *conditions)
        with self._db.read() as connection:
            return list(connection.scalars(query.order_by(releases.c.branch)))
