"""Pull requests' artifacts and test results, fetched once so that looking at them costs no request."""

from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, BigInteger, Column, ColumnElement, Index, Integer, Table, Text, select

from bot.model.artifacts import RunArtifacts
from bot.store.ci_tables import runs
from bot.store.columns import Moment, metadata
from bot.store.database import Database
from bot.store.pulls import pulls

run_artifacts = Table(
    "run_artifacts",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, nullable=False),
    Column("sha", Text, nullable=False),
    Column("fetched_at", Moment, nullable=False, index=True),
    Column("artifacts", JSON, nullable=False),
    Index(None, "repo", "sha"),
)

_ARTIFACTS = TypeAdapter(RunArtifacts)


class ArtifactStore:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def save(self, sha: str, kept: RunArtifacts, now: datetime) -> None:
        self._db.upsert(
            run_artifacts,
            repo=self._repo,
            run_id=kept.run_id,
            attempt=kept.attempt,
            sha=sha,
            fetched_at=now,
            artifacts=_ARTIFACTS.dump_python(kept, mode="json", exclude_defaults=True),
        )

    def of_run(self, run_id: int) -> RunArtifacts | None:
        return next(iter(self._where(run_artifacts.c.run_id == run_id)), None)

    def of_commit(self, sha: str) -> list[RunArtifacts]:
        return sorted(self._where(run_artifacts.c.sha == sha), key=lambda kept: (kept.workflow, kept.run_id))

    def unfetched_runs(self, since: datetime) -> list[int]:
        """The runs on open pull requests' head commits that moved after `since` and have nothing kept."""
        run, kept = runs.c, run_artifacts.c
        fetched = select(kept.run_id).where(
            kept.repo == run.repo, kept.run_id == run.id, kept.attempt >= run.attempt
        )
        heads = select(pulls.c.head_sha).where(pulls.c.repo == self._repo, pulls.c.is_open)
        query = select(run.id).where(
            run.repo == self._repo, run.sha.in_(heads), run.updated_at >= since, ~fetched.exists()
        )
        with self._db.read() as connection:
            return list(connection.scalars(query))

    def _where(self, condition: ColumnElement[bool]) -> list[RunArtifacts]:
        query = select(run_artifacts.c.artifacts).where(run_artifacts.c.repo == self._repo, condition)
        with self._db.read() as connection:
            return [_ARTIFACTS.validate_python(stored) for stored in connection.scalars(query)]
