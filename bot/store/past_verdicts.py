"""Read-only: what the status comments say of their failed jobs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Text, cast, select

from bot.model.ci import Job
from bot.model.verdicts import Verdict
from bot.store.database import Database
from bot.store.reports import reports


# These mirror the little of a report that is needed. Twenty whole ones would take most of a page's time.
@dataclass(frozen=True, slots=True)
class _Cause:
    signature: str


@dataclass(frozen=True, slots=True)
class _Finding:
    verdict: Verdict
    cause: _Cause | None = None


@dataclass(frozen=True, slots=True)
class _Job:
    name: str
    run_id: int | None = None
    completed_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class _Judged:
    job: _Job
    verdict: Verdict
    findings: tuple[_Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class _Report:
    jobs: tuple[_Judged, ...]


_REPORT = TypeAdapter(_Report)


class PastVerdicts:
    def __init__(self, db: Database, repo: str, numbers: Collection[int]) -> None:
        query = select(cast(reports.c.report, Text)).where(
            reports.c.repo == repo, reports.c.number.in_(numbers)
        )
        with db.read() as connection:
            found = [_REPORT.validate_json(stored) for stored in connection.scalars(query)]
        # Not by id: after a partial rerun, it is the job's copy that has the verdict.
        self._judged = {one.job: one for report in found for one in report.jobs if one.findings}

    def of(self, job: Job, signatures: Collection[str]) -> Verdict | None:
        """On one of these causes, or else on the job. None once a push or a rerun has replaced it."""
        judged = self._judged.get(_Job(job.name, job.run_id, job.completed_at))
        if judged is None or judged.verdict is Verdict.SUPERSEDED:
            return None
        own = (one.verdict for one in judged.findings if one.cause and one.cause.signature in signatures)
        return next(own, judged.verdict)
