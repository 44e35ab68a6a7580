"""Find failed jobs, and their verdicts, without reading all the others."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

_REPORTS = sa.table(
    "reports",
    sa.column("repo", sa.Text()),
    sa.column("number", sa.Integer()),
    sa.column("has_failures", sa.Boolean()),
    *(sa.column(name, sa.JSON()) for name in ("report", "failures")),
)


def upgrade() -> None:
    failed = sa.text("conclusion IN ('failure', 'startup_failure', 'timed_out')")
    columns = ["repo", "sha", "family", "run_id", "conclusion"]
    op.create_index("ix_ci_jobs_failed", "ci_jobs", columns, sqlite_where=failed, postgresql_where=failed)
    for name in ("signature", "family"):
        op.create_index(op.f(f"ix_ci_causes_repo_{name}_seen_at"), "ci_causes", ["repo", name, "seen_at"])
    op.add_column("reports", sa.Column("failures", sa.JSON(none_as_null=True), nullable=True))
    connection, row = op.get_bind(), _REPORTS.c
    for repo, number in connection.execute(sa.select(row.repo, row.number).where(row.has_failures)).all():
        this = row.repo == repo, row.number == number
        jobs = connection.execute(sa.select(row.report).where(*this)).scalar_one()["jobs"]
        failures = [_failure(one) for one in jobs if one.get("findings") and one["verdict"] != "superseded"]
        connection.execute(sa.update(_REPORTS).where(*this).values(failures=failures))


def _failure(judged: dict[str, Any]) -> dict[str, Any]:
    named = (one for one in reversed(judged["findings"]) if one.get("cause"))
    job = {key: judged["job"].get(key) for key in ("run_id", "name", "completed_at")}
    return job | {
        "verdict": judged["verdict"],
        "causes": {one["cause"]["signature"]: one["verdict"] for one in named},
    }
