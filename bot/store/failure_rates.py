"""How often tests fail on trunk, from the stored jobs. A pass takes no space: its job is counted."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import func, select

from bot.model.tests import FailureRate, is_same_test
from bot.store.ci import CiHistory
from bot.store.ci_tables import RUN_OF_JOB, jobs, runs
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
        ran = (
            select(job.family, job.run_id, func.min(job.attempt).label("attempt"))
            .join(runs, RUN_OF_JOB)
            .where(job.repo == self._repo, runs.c.on_trunk)
            .where(job.conclusion.in_(("success", "failure", "timed_out")))
            .group_by(job.family, job.run_id, job.name, job.completed_at)
        )
        if families is None:
            ran = ran.where(job.completed_at >= moment)
        else:
            # A few are found sooner commit by commit. Given the time in WHERE, SQLite would read by time.
            lately = select(runs.c.sha).where(
                runs.c.repo == self._repo, runs.c.on_trunk, runs.c.updated_at >= moment
            )
            ran = ran.where(job.sha.in_(lately.correlate(None)), job.family.in_(families))
            ran = ran.having(func.max(job.completed_at) >= moment)
        each = ran.distinct().subquery()
        with self._db.read() as connection:
            counted = connection.execute(select(each.c.family, func.count()).group_by(each.c.family))
            return dict(counted.all())
