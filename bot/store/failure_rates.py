"""How often tests fail on trunk, from the stored jobs. A pass takes no space: its job is counted."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import func, select

from bot.model.tests import FailureRate, is_same_test
from bot.store.ci import CiHistory, jobs, runs
from bot.store.database import Database
from bot.triage.failure_rates import failure_rates


class FailureRates:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def since(self, moment: datetime) -> list[FailureRate]:
        """Of every test that has failed since then, the most frequent first."""
        eventful = CiHistory(self._db, self._repo).failed_or_rerun_on_trunk(moment)
        return failure_rates(eventful, self.runs(moment)) if eventful else []

    def of(self, test: str, since: datetime) -> FailureRate | None:
        return next((rate for rate in self.since(since) if is_same_test(rate.test, test)), None)

    def runs(self, moment: datetime, families: Collection[str] | None = None) -> dict[str, int]:
        """By family. A test runs in one of its shards, and a partial rerun's copies keep their times."""
        job = jobs.c
        # For a few families it is quicker to look them up commit by commit than to read the whole period.
        lately = select(runs.c.sha).where(
            runs.c.repo == self._repo, runs.c.on_trunk, runs.c.updated_at >= moment
        )
        chosen = () if families is None else (job.sha.in_(lately.correlate(None)), job.family.in_(families))
        ran = (
            select(job.family, job.run_id, func.min(job.attempt).label("attempt"))
            .join(runs, (runs.c.repo == job.repo) & (runs.c.id == job.run_id))
            .where(job.repo == self._repo, job.completed_at >= moment, runs.c.on_trunk)
            .where(job.conclusion.in_(("success", "failure", "timed_out")), *chosen)
            .group_by(job.family, job.run_id, job.name, job.completed_at)
            .distinct()
            .subquery()
        )
        with self._db.read() as connection:
            counted = connection.execute(select(ran.c.family, func.count()).group_by(ran.c.family))
            return dict(counted.all())
