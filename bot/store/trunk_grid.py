"""Read-only queries for the dashboard's grid of trunk commits against jobs."""

from collections.abc import Collection
from dataclasses import fields

from pydantic import TypeAdapter
from sqlalchemy import Text, cast, select

from bot.model.ci import Job, Run, TrunkCommit
from bot.store.ci_tables import jobs, runs
from bot.store.database import Database
from bot.store.excuses import flakes
from bot.store.job_rows import explained_job, plain_job
from bot.store.trunk import trunk_commits

_RUN = TypeAdapter(Run)
_READ = ("run_id", "id", "workflow", "name", "sha", "status", "conclusion", "attempt", "html_url")


class TrunkGrid:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def commits(self, limit: int, offset: int) -> list[TrunkCommit]:
        """Newest first."""
        commit = trunk_commits.c
        query = select(*(commit[field.name] for field in fields(TrunkCommit))).where(
            commit.repo == self._repo
        )
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(commit.position.desc()).limit(limit).offset(offset))
            return [TrunkCommit(*row) for row in rows]

    def runs(self, shas: Collection[str]) -> list[Run]:
        query = select(runs.c.run).where(runs.c.repo == self._repo, runs.c.sha.in_(shas), runs.c.on_trunk)
        with self._db.read() as connection:
            return [_RUN.validate_python(stored) for stored in connection.scalars(query)]

    def jobs(self, of: Collection[Run]) -> list[Job]:
        """Without times and runners: a page holds thousands, and reading those would double its cost."""
        job, events = jobs.c, {run.id: run.event for run in of}
        query = select(*(job[name] for name in _READ), cast(job.explanation, Text))
        query = query.where(job.repo == self._repo, job.sha.in_({run.sha for run in of}))
        with self._db.read() as connection:
            rows = connection.execute(query).all()
        names = (*_READ, "event")
        own = (((*row[:-1], events[row[0]]), row[-1]) for row in rows if row[0] in events)
        return [
            explained_job(names, values, explanation) if explanation else plain_job(names, values)
            for values, explanation in own
        ]

    def flaky_job_ids(self, among: Collection[int]) -> set[int]:
        if not among:
            return set()
        within = flakes.c.job_id.between(min(among), max(among))
        with self._db.read() as connection:
            return set(connection.scalars(select(flakes.c.job_id).where(flakes.c.repo == self._repo, within)))
