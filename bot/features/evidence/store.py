"""The experiments that were started, and the jobs that outages hit."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text, delete, func, select

from bot.features.evidence.model import Experiment, Hit, Stage, Want
from bot.model.ci import FAILING, Job
from bot.store.ci import CiHistory
from bot.store.ci_tables import jobs, runs
from bot.store.columns import Moment, metadata
from bot.store.database import Database
from bot.store.excuses import flakes

experiments = Table(
    "experiments",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("shadow", Boolean, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("sha", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("cost", Integer, nullable=False),
    Column("at", Moment, nullable=False, index=True),
    Column("experiment", JSON, nullable=False),
    Index(None, "repo", "sha"),
    Index(None, "repo", "stage"),
    info={"expires_by": "at"},
)

outage_hits = Table(
    "outage_hits",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Column("settled", Boolean, nullable=False),
    Column("at", Moment, nullable=False, index=True),
    Column("hit", JSON, nullable=False),
    info={"expires_by": "at"},
)

_EXPERIMENT = TypeAdapter(Experiment)
_HIT = TypeAdapter(Hit)


class Experiments:
    """What shadow mode only pretended to start is kept apart."""

    def __init__(self, db: Database, repo: str, *, shadow: bool = False) -> None:
        self._db = db
        self._key = {"repo": repo, "shadow": shadow}
        self._ours = experiments.c.repo == repo, experiments.c.shadow == shadow

    def add(self, experiment: Experiment) -> bool:
        """False if another has just added the same one."""
        insert = self._db.insert(experiments).values(self._row(experiment)).on_conflict_do_nothing()
        with self._db.write() as connection:
            return connection.execute(insert.returning(experiments.c.key)).first() is not None

    def update(
        self, key: str, *, asker: str | None = None, wants: Sequence[Want] = (), **changes: Any
    ) -> Experiment | None:
        """Changes only what is named, since askers join while it is being started."""
        query = select(experiments.c.experiment).where(*self._ours, experiments.c.key == key)
        with self._db.write() as connection:
            if (stored := connection.scalar(query.with_for_update())) is None:
                return None
            changed = replace(_EXPERIMENT.validate_python(stored), **changes)
            if asker and asker not in changed.askers:
                changed = replace(changed, askers=(*changed.askers, asker))
            changed = replace(changed, wants=(*changed.wants, *filter(changed.lacks, wants)))
            self._db.upsert(experiments, **self._row(changed))
        return changed

    def remove(self, key: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(experiments).where(*self._ours, experiments.c.key == key))

    def get(self, key: str) -> Experiment | None:
        return next(iter(self._read(experiments.c.key == key)), None)

    def on(self, sha: str) -> list[Experiment]:
        return self._read(experiments.c.sha == sha)

    def open(self) -> list[Experiment]:
        return self._read(experiments.c.stage.in_([Stage.PLANNED, Stage.SENT]))

    def since(self, moment: datetime) -> list[Experiment]:
        return self._read(experiments.c.at > moment)

    def spent(self, since: datetime, stages: Sequence[Stage]) -> int:
        row = experiments.c
        query = select(func.sum(row.cost)).where(*self._ours, row.at > since, row.stage.in_(stages))
        with self._db.read() as connection:
            return connection.scalar(query) or 0

    def _read(self, *conditions: Any) -> list[Experiment]:
        query = select(experiments.c.experiment).where(*self._ours, *conditions)
        with self._db.read() as connection:
            found = connection.scalars(query.order_by(experiments.c.at, experiments.c.key))
            return [_EXPERIMENT.validate_python(stored) for stored in found]

    def _row(self, one: Experiment) -> dict[str, Any]:
        columns = {"key": one.key, "sha": one.sha, "stage": one.stage.value, "cost": one.cost, "at": one.at}
        return {**self._key, **columns, "experiment": _EXPERIMENT.dump_python(one, mode="json")}


class Hits:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, hits: Sequence[Hit], now: datetime) -> None:
        """One that is known stays as it is."""
        with self._db.write() as connection:
            rows = [self._row(hit, now, settled=False) for hit in sorted(hits, key=lambda hit: hit.job.id)]
            connection.execute(self._db.insert(outage_hits).on_conflict_do_nothing(), rows)

    def save(self, hit: Hit, now: datetime, *, settled: bool) -> None:
        """It is `settled` once its cause has gone and nothing is left to do about it."""
        self._db.upsert(outage_hits, **self._row(hit, now, settled))

    def unsettled(self) -> list[Hit]:
        return self._read(~outage_hits.c.settled)

    def recent(self, since: datetime) -> list[Hit]:
        return self._read(outage_hits.c.at >= since)

    def of(self, job_ids: Collection[int]) -> list[Hit]:
        return self._read(outage_hits.c.job_id.in_(job_ids))

    def _read(self, condition: Any) -> list[Hit]:
        query = select(outage_hits.c.hit).where(outage_hits.c.repo == self._repo, condition)
        with self._db.read() as connection:
            return [
                _HIT.validate_python(one) for one in connection.scalars(query.order_by(outage_hits.c.job_id))
            ]

    def _row(self, hit: Hit, now: datetime, settled: bool) -> dict[str, Any]:
        stored = _HIT.dump_python(hit, mode="json", exclude_defaults=True)
        return {"repo": self._repo, "job_id": hit.job.id, "settled": settled, "at": now, "hit": stored}


class RecentResults(CiHistory):
    def failed_on_trunk(self, since: datetime) -> list[Job]:
        return self._jobs(jobs.c.completed_at >= since, jobs.c.conclusion.in_(FAILING), runs.c.on_trunk)

    def started_since(self, since: datetime, families: Collection[str]) -> list[Job]:
        """On any commit."""
        return self._jobs(
            jobs.c.completed_at >= since, jobs.c.started_at >= since, jobs.c.family.in_(families)
        )

    def flaky(self, signatures: Collection[str], since: datetime) -> set[str]:
        """Those of `signatures` that have been seen to flake."""
        seen = flakes.c.repo == self._repo, flakes.c.at >= since, flakes.c.signature.in_(signatures)
        return {row.signature for row in self._rows(select(flakes.c.signature).where(*seen).distinct())}
