"""Make the causes of stored jobs searchable by their text and their test."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql, sqlite

from bot.store.columns import Words

revision = "0018"
down_revision = "0017"

_JOBS = sa.table(
    "ci_jobs",
    *(sa.column(name, sa.Text()) for name in ("repo", "sha", "family")),
    *(sa.column(name, sa.JSON()) for name in ("explanation", "report")),
    sa.column("id", sa.BigInteger()),
    sa.column("completed_at", sa.DateTime()),
)
_CAUSES = sa.table(
    "ci_causes",
    *(sa.column(name, sa.Text()) for name in ("repo", "signature", "sha", "family")),
    sa.column("job_id", sa.BigInteger()),
    sa.column("seen_at", sa.DateTime()),
)


def upgrade() -> None:
    texts = op.create_table(
        "cause_texts",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("text", Words(), nullable=False),
        sa.Column("test", Words(), nullable=True),
        sa.Column("words", Words(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "signature", name=op.f("pk_cause_texts")),
    )
    connection = op.get_bind()
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    read = sa.select(_JOBS).where(_JOBS.c.explanation.is_not(None) | _JOBS.c.report.is_not(None))
    for jobs in connection.execute(read.execution_options(yield_per=500)).partitions():
        found = [(job, cause) for job in jobs for cause in _causes(job)]
        if rows := [_text(job, cause) for job, cause in found]:
            connection.execute(insert(texts).on_conflict_do_nothing(), rows)
        if rows := [_sighting(job, cause) for job, cause in found if "retried" in cause and job.completed_at]:
            connection.execute(insert(_CAUSES).on_conflict_do_nothing(), rows)


def _causes(job: Any) -> Iterator[dict[str, Any]]:
    logged, reported = job.explanation or {}, job.report or {}
    for cause in (*logged.get("causes", ()), *reported.get("causes", ())):
        if cause.get("specific", True) or cause.get("report"):
            yield cause
    for test in reported.get("flaky", ()):
        signature = "retried:" + sha256(test.encode(errors="replace")).hexdigest()
        yield {"signature": signature, "text": test, "test": test, "retried": True}


def _text(job: Any, cause: dict[str, Any]) -> dict[str, Any]:
    words = "\n".join(dict.fromkeys((cause["text"], *cause.get("report", ())))).casefold()[:2000]
    return {"repo": job.repo, "words": words} | {key: cause.get(key) for key in ("signature", "text", "test")}


def _sighting(job: Any, cause: dict[str, Any]) -> dict[str, Any]:
    where = {"repo": job.repo, "sha": job.sha, "family": job.family, "job_id": job.id}
    return where | {"signature": cause["signature"], "seen_at": job.completed_at}
