"""The tables of runs, jobs, their causes and other systems' checks."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text, literal_column

from bot.model.ci import FAILING
from bot.store.columns import Moment, Words, metadata

runs = Table(
    "ci_runs",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("sha", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("on_trunk", Boolean, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("progress", Integer, nullable=False),
    Column("updated_at", Moment, nullable=False, index=True),
    Column("run", JSON, nullable=False),
    Index(None, "repo", "sha"),
)

jobs = Table(
    "ci_jobs",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Column("sha", Text, nullable=False),
    Column("workflow", Words, nullable=False),
    Column("name", Words, nullable=False),
    Column("family", Words, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("progress", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("conclusion", Text),
    Column("html_url", Text),
    Column("runner", Words),
    Column("failed_step", Words),
    Column("created_at", Moment),
    Column("started_at", Moment),
    Column("completed_at", Moment),
    Column("explanation", JSON(none_as_null=True)),
    Column("log_misses", Integer, nullable=False),
    Column("log_missed_at", Moment),
    Column("cancel_checked", Boolean),
    Column("skipped_steps", JSON(none_as_null=True)),
    Column("report", JSON(none_as_null=True)),
    Index(None, "repo", "sha", "family"),
    Index(None, "repo", "sha", "progress"),
    Index(None, "repo", "completed_at"),
)

RUN_OF_JOB = (runs.c.repo == jobs.c.repo) & (runs.c.id == jobs.c.run_id)

# With its values spelled out, since only then does SQLite see that the index of failed jobs serves a query.
HAS_FAILED = jobs.c.conclusion.in_([literal_column(f"'{conclusion}'") for conclusion in sorted(FAILING)])
Index(
    "ix_ci_jobs_failed",
    *(jobs.c[name] for name in ("repo", "sha", "family", "run_id", "conclusion")),
    sqlite_where=HAS_FAILED,
    postgresql_where=HAS_FAILED,
)

# Where each cause has been seen. The causes themselves are in their job's explanation.
causes = Table(
    "ci_causes",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("signature", Text, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Column("family", Words, nullable=False),
    Column("seen_at", Moment, nullable=False, index=True),
    Index(None, "repo", "signature", "seen_at"),
    Index(None, "repo", "family", "seen_at"),
)

# What each of those causes said when it was first seen, so that it is found by its text or its test.
cause_texts = Table(
    "cause_texts",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("signature", Text, primary_key=True),
    Column("text", Words, nullable=False),
    Column("test", Words),
    # In folded case, which the two databases would not agree on.
    Column("words", Words, nullable=False),
)

checks = Table(
    "ci_checks",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("system", Words, primary_key=True),
    Column("name", Words, primary_key=True),
    Column("id", BigInteger, nullable=False),
    Column("progress", Integer, nullable=False),
    Column("seen_at", Moment, nullable=False, index=True),
    Column("job", JSON, nullable=False),
)

RETRIED = "retried:"
"""Starts the signature under which a test is filed that failed and then passed within one job."""
