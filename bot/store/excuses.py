"""Triage's track record: the flakes it saw, and what became of the causes it excused."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text, select, update

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

FLAKES_REMEMBERED = timedelta(days=14)

flakes = Table(
    "flakes",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Column("signature", Text, nullable=False),
    Column("text", Words, nullable=False),
    Column("job_name", Words, nullable=False),
    Column("html_url", Text),
    Column("pull", Integer),
    Column("seconds", Integer, nullable=False),
    Column("at", Moment, nullable=False),
    Index(None, "repo", "at"),
)

excused_causes = Table(
    "excused_causes",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("signature", Text, primary_key=True),
    Column("text", Words, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("merge_commit", Text, nullable=False),
    Column("merged_at", Moment, nullable=False),
    Column("broke_trunk_at", Text),
    Index(None, "repo", "merged_at"),
)


@dataclass(frozen=True, slots=True)
class ExcusedCause:
    """A cause that was excused on a pull request which was then merged."""

    number: int
    signature: str
    text: str
    verdict: str
    merge_commit: str
    merged_at: datetime
    broke_trunk_at: str | None = None
    """The commit from which trunk kept failing this way: the excuse was wrong."""


class TrackRecord:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add_flakes(self, found: Iterable[tuple[Job, Cause]], pull: int | None, now: datetime) -> None:
        # A partial rerun lists an untouched job again under a new id, with its old times.
        originals = {
            (job.run_id, job.name, job.started_at): (job, cause) for job, cause in reversed(list(found))
        }
        rows = [
            {
                "repo": self._repo,
                "job_id": job.id,
                "signature": cause.signature,
                "text": cause.text,
                "job_name": job.full_name,
                "html_url": job.html_url,
                "pull": pull,
                "seconds": job.seconds,
                "at": job.completed_at or now,
            }
            for job, cause in originals.values()
        ]
        self._add(flakes, rows)

    def add_excused(self, excused: Iterable[ExcusedCause]) -> None:
        self._add(excused_causes, [{"repo": self._repo, **asdict(one)} for one in excused])

    def note_breakage(self, excused: ExcusedCause, sha: str) -> None:
        row = excused_causes.c
        this = (row.repo == self._repo, row.number == excused.number, row.signature == excused.signature)
        with self._db.write() as connection:
            connection.execute(update(excused_causes).where(*this).values(broke_trunk_at=sha))

    def excused_since(self, since: datetime) -> list[ExcusedCause]:
        """Newest first. The share with `broke_trunk_at` is the wrongly-excused rate."""
        row = excused_causes.c
        query = select(*(row[field.name] for field in fields(ExcusedCause)))
        query = query.where(row.repo == self._repo, row.merged_at >= since).order_by(row.merged_at.desc())
        with self._db.read() as connection:
            return [ExcusedCause(*found) for found in connection.execute(query)]

    def _add(self, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            with self._db.write() as connection:
                connection.execute(self._db.insert(table).on_conflict_do_nothing(), rows)
