"""Incidents and their culprits. Each column of JSON has one task that writes it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Index,
    Table,
    Text,
    delete,
    func,
    select,
    update,
)

from bot.features.incidents.model import Blame, Incident, Kind, Posted
from bot.features.incidents.policy.culprit import FlakeRecord
from bot.store.ci_tables import RUN_OF_JOB, causes, jobs, runs
from bot.store.columns import Moment, metadata
from bot.store.database import Database
from bot.store.excuses import flakes
from bot.store.pulls import pulls
from bot.store.shadow import LIVE_COPY

incidents = Table(
    "incidents",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("confirmed", Boolean, nullable=False),
    Column("since", Moment, nullable=False),
    Column("ended_at", Moment),
    Column("incident", JSON, nullable=False),
    Column("posted", JSON(none_as_null=True)),
    Index(None, "repo", "ended_at"),
    info={"expires_by": "ended_at"},
)

blames = Table(
    "incident_blames",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("reverted_at", Moment),
    Column("settled_at", Moment),
    Column("blame", JSON, nullable=False),
    info={"expires_by": "settled_at"},
)

_INCIDENT, _POSTED, _BLAME = TypeAdapter(Incident), TypeAdapter(Posted), TypeAdapter(Blame)


@dataclass(frozen=True, slots=True)
class Stored:
    incident: Incident
    posted: Posted


class Incidents:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def get(self, key: str) -> Stored | None:
        return next(iter(self._read(self._where(incidents.c.key == key))), None)

    def ongoing(self) -> list[Stored]:
        """Oldest first, with those that may yet be flakes."""
        query = self._where(incidents.c.ended_at.is_(None))
        return self._read(query.order_by(incidents.c.since, incidents.c.key))

    def ended(self, limit: int, offset: int = 0) -> list[Stored]:
        """The latest to end first."""
        query = self._where(incidents.c.ended_at.is_not(None)).order_by(incidents.c.ended_at.desc())
        return self._read(query.order_by(incidents.c.key).limit(limit).offset(offset))

    def save(self, incident: Incident) -> None:
        columns = {
            name: getattr(incident, name) for name in ("key", "kind", "confirmed", "since", "ended_at")
        }
        stored = _INCIDENT.dump_python(incident, mode="json", exclude_defaults=True)
        self._db.upsert(incidents, repo=self._repo, incident=stored, **columns)

    def save_posted(self, key: str, posted: Posted) -> None:
        with self._db.write() as connection:
            this = update(incidents).filter_by(repo=self._repo, key=key)
            connection.execute(this.values(posted=_POSTED.dump_python(posted, mode="json")))

    def remove(self, key: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(incidents).filter_by(repo=self._repo, key=key))

    def heads_showing(self, signatures: Collection[str]) -> dict[int, str]:
        """The open pull requests on whose head some attempt has failed with one of these."""
        on_head = (pulls.c.repo == causes.c.repo) & (pulls.c.head_sha == causes.c.sha)
        query = select(pulls.c.number, pulls.c.head_sha).join(causes, on_head).distinct()
        query = query.where(causes.c.repo == self._repo, causes.c.signature.in_(signatures), pulls.c.is_open)
        with self._db.read() as connection:
            return {row.number: row.head_sha for row in connection.execute(query)}

    def record_on_pulls(self, signature: str, family: str, since: datetime) -> FlakeRecord:
        """On how many commits off trunk the job has flaked that way, and on how many it has passed."""
        of_flake = (jobs.c.repo == flakes.c.repo) & (jobs.c.id == flakes.c.job_id)
        flaked = select(jobs.c.family, jobs.c.sha).select_from(flakes.outerjoin(jobs, of_flake)).distinct()
        flaked = flaked.where(flakes.c.repo == self._repo, flakes.c.at >= since, flakes.c.pull.is_not(None))
        passed = select(func.count(jobs.c.sha.distinct())).select_from(jobs.join(runs, RUN_OF_JOB))
        passed = passed.where(
            jobs.c.repo == self._repo, jobs.c.family == family, jobs.c.completed_at >= since
        )
        with self._db.read() as connection:
            families = connection.scalars(flaked.where(flakes.c.signature == signature)).all()
            passes = connection.scalar(passed.where(jobs.c.conclusion == "success", ~runs.c.on_trunk))
        # A flake in another job tells that the test can flake, though not how often it does in this one.
        seen = max(families.count(family), min(len(families), 1))
        return FlakeRecord(seen, max(seen, passes or 0))

    def _where(self, condition: ColumnElement[bool]) -> Any:
        return select(incidents.c.incident, incidents.c.posted).where(
            incidents.c.repo == self._repo, condition
        )

    def _read(self, query: Any) -> list[Stored]:
        with self._db.read() as connection:
            return [
                Stored(_INCIDENT.validate_python(row.incident), _POSTED.validate_python(row.posted or {}))
                for row in connection.execute(query)
            ]


class Blames:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def get(self, sha: str | None) -> Blame | None:
        return next(iter(self._read(blames.c.sha == sha)), None)

    def unsettled(self) -> list[Blame]:
        return self._read(blames.c.settled_at.is_(None))

    def reverts_since(self, moment: datetime) -> int:
        return len(self._read(blames.c.reverted_at > moment))

    def save(self, blame: Blame, now: datetime) -> None:
        self._db.upsert(
            blames,
            repo=self._repo,
            sha=blame.sha,
            reverted_at=blame.reverted_at,
            settled_at=now if blame.settled else None,
            blame=_BLAME.dump_python(blame, mode="json"),
        )

    def _read(self, condition: ColumnElement[bool]) -> list[Blame]:
        query = select(blames.c.blame).where(blames.c.repo == self._repo, condition).order_by(blames.c.sha)
        with self._db.read() as connection:
            return [_BLAME.validate_python(stored) for stored in connection.scalars(query)]


def count_incidents(db: Database) -> dict[tuple[Kind, bool], int]:
    """In all repositories, by kind and by whether they have ended."""
    ended = incidents.c.ended_at.is_not(None)
    query = select(incidents.c.kind, ended, func.count()).where(incidents.c.confirmed)
    query = query.where(~incidents.c.repo.endswith(LIVE_COPY))
    with db.read() as connection:
        rows = connection.execute(query.group_by(incidents.c.kind, ended))
        return {(Kind(kind), bool(has_ended)): total for kind, has_ended, total in rows}
