"""The last report on each pull request, and what of it has been written to GitHub."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, Boolean, Column, Index, Integer, Table, Text, cast, exists, select

from bot.model.verdicts import Published, Report, State, Verdict
from bot.store.columns import Moment, metadata
from bot.store.database import Database
from bot.store.pulls import pulls

reports = Table(
    "reports",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("head_sha", Text, nullable=False),
    Column("base_ref", Text, nullable=False),
    Column("merge_base", Text),
    Column("state", Text, nullable=False),
    Column("counts", Text, nullable=False),
    Column("has_failures", Boolean, nullable=False),
    Column("changed_at", Moment, nullable=False),
    Column("verified_at", Moment),
    Column("report", JSON, nullable=False),
    # The little of `report` that a page needs of twenty at once.
    Column("failures", JSON(none_as_null=True)),
    Index(None, "repo", "changed_at"),
)

publications = Table(
    "report_publications",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("published", JSON, nullable=False),
)

_REPORT = TypeAdapter(Report)
_PUBLISHED = TypeAdapter(Published)


@dataclass(frozen=True, slots=True)
class StoredReport:
    report: Report
    base_ref: str
    changed_at: datetime
    verified_at: datetime | None
    """When GitHub last confirmed these jobs' states. None if they rest on webhooks alone."""

    @property
    def is_final(self) -> bool:
        return self.verified_at is not None and not self.report.having(Verdict.PENDING)


@dataclass(frozen=True, slots=True)
class ReportSummary:
    number: int
    head_sha: str
    merge_base: str | None
    state: State
    counts: str
    has_failures: bool
    changed_at: datetime
    verified_at: datetime | None


@dataclass(frozen=True, slots=True)
class JudgedFailure:
    """A failed job that no rerun has replaced. It has no id, as a partial rerun's copy gets another."""

    run_id: int | None
    name: str
    completed_at: datetime | None
    verdict: Verdict
    causes: dict[str, Verdict]
    """By signature."""


_FAILURES = TypeAdapter(list[JudgedFailure])


class Reports:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def get(self, number: int) -> StoredReport | None:
        """It may be about an earlier head commit."""
        row = reports.c
        # Pydantic parses the text in two thirds of the time that it takes by way of Python's objects.
        query = select(cast(row.report, Text), row.base_ref, row.changed_at, row.verified_at).where(
            row.repo == self._repo, row.number == number
        )
        with self._db.read() as connection:
            found = connection.execute(query).first()
        if found is None:
            return None
        report, base_ref, changed_at, verified_at = found
        return StoredReport(_REPORT.validate_json(report), base_ref, changed_at, verified_at)

    def save(self, stored: StoredReport, counts: str) -> None:
        report = stored.report
        self._db.upsert(
            reports,
            repo=self._repo,
            number=report.pull.number,
            head_sha=report.pull.head_sha,
            base_ref=stored.base_ref,
            merge_base=report.pull.merge_base,
            state=report.state,
            counts=counts,
            has_failures=bool(report.incidents),
            changed_at=stored.changed_at,
            verified_at=stored.verified_at,
            report=_REPORT.dump_python(report, mode="json", exclude_defaults=True),
            failures=_FAILURES.dump_python(_failures(report), mode="json"),
        )

    def failures(self, numbers: Collection[int]) -> list[JudgedFailure]:
        row = reports.c
        query = select(cast(row.failures, Text)).where(row.repo == self._repo, row.number.in_(numbers))
        with self._db.read() as connection:
            return [
                one for stored in connection.scalars(query) for one in _FAILURES.validate_json(stored or "[]")
            ]

    def of_open_pulls(self) -> dict[int, ReportSummary]:
        """Without parsing any report."""
        same_pull = (pulls.c.repo == reports.c.repo) & (pulls.c.number == reports.c.number)
        query = select(*(reports.c[name] for name in ReportSummary.__slots__)).join(pulls, same_pull)
        with self._db.read() as connection:
            rows = connection.execute(query.where(pulls.c.repo == self._repo, pulls.c.is_open))
            return {row.number: ReportSummary(**{**row._asdict(), "state": State(row.state)}) for row in rows}

    def unfinished_on_closed_pulls(self, since: datetime) -> list[int]:
        """Those that changed after `since`, and were last seen with jobs still running."""
        row = reports.c
        is_closed = exists().where(pulls.c.repo == row.repo, pulls.c.number == row.number, ~pulls.c.is_open)
        query = select(row.number).where(row.repo == self._repo, row.changed_at >= since, is_closed)
        with self._db.read() as connection:
            numbers = connection.scalars(
                query.where((row.state != State.PASSING) | row.verified_at.is_(None))
            ).all()
        return [number for number in numbers if (stored := self.get(number)) and not stored.is_final]

    def published_numbers(self) -> set[int]:
        with self._db.read() as connection:
            return set(connection.scalars(select(publications.c.number).filter_by(repo=self._repo)))

    def published(self, number: int) -> Published:
        this = (publications.c.repo == self._repo, publications.c.number == number)
        with self._db.read() as connection:
            stored = connection.scalar(select(publications.c.published).where(*this))
        return _PUBLISHED.validate_python(stored or {})

    def save_published(self, number: int, published: Published) -> None:
        stored = _PUBLISHED.dump_python(published, mode="json")
        self._db.upsert(publications, repo=self._repo, number=number, published=stored)


def _failures(report: Report) -> list[JudgedFailure]:
    return [
        JudgedFailure(
            judged.job.run_id,
            judged.job.name,
            judged.job.completed_at,
            judged.verdict,
            {one.cause.signature: one.verdict for one in reversed(judged.findings) if one.cause},
        )
        for judged in report.jobs
        if judged.findings and judged.verdict is not Verdict.SUPERSEDED
    ]
