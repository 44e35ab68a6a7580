"""Create the triage tables."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "ci_runs",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("on_trunk", sa.Boolean(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Integer(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("run", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "id", name=op.f("pk_ci_runs")),
    )
    op.create_index(op.f("ix_ci_runs_repo_sha"), "ci_runs", ["repo", "sha"], unique=False)
    op.create_index(op.f("ix_ci_runs_updated_at"), "ci_runs", ["updated_at"], unique=False)
    op.create_table(
        "ci_jobs",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("conclusion", sa.Text(), nullable=True),
        sa.Column("html_url", sa.Text(), nullable=True),
        sa.Column("runner", sa.Text(), nullable=True),
        sa.Column("failed_step", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=True),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("completed_at", sa.DateTime(), nullable=True),
        sa.Column("explanation", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("log_misses", sa.Integer(), nullable=False),
        sa.Column("log_missed_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "id", name=op.f("pk_ci_jobs")),
    )
    op.create_index(op.f("ix_ci_jobs_repo_completed_at"), "ci_jobs", ["repo", "completed_at"], unique=False)
    op.create_index(op.f("ix_ci_jobs_repo_sha_family"), "ci_jobs", ["repo", "sha", "family"], unique=False)
    op.create_table(
        "ci_causes",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "signature", "sha", "job_id", name=op.f("pk_ci_causes")),
    )
    op.create_index(op.f("ix_ci_causes_seen_at"), "ci_causes", ["seen_at"], unique=False)
    op.create_table(
        "ci_checks",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("progress", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("job", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "sha", "system", "name", name=op.f("pk_ci_checks")),
    )
    op.create_index(op.f("ix_ci_checks_seen_at"), "ci_checks", ["seen_at"], unique=False)
    op.create_table(
        "trunk_commits",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("committed_at", sa.DateTime(), nullable=False),
        sa.Column("pull", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "sha", name=op.f("pk_trunk_commits")),
    )
    op.create_index(
        op.f("ix_trunk_commits_repo_position"), "trunk_commits", ["repo", "position"], unique=False
    )
    op.create_index(op.f("ix_trunk_commits_repo_pull"), "trunk_commits", ["repo", "pull"], unique=False)
    op.create_table(
        "ci_syncs",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("synced_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "subject", name=op.f("pk_ci_syncs")),
    )
    op.create_index(op.f("ix_ci_syncs_synced_at"), "ci_syncs", ["synced_at"], unique=False)
    op.create_table(
        "reports",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("head_sha", sa.Text(), nullable=False),
        sa.Column("base_ref", sa.Text(), nullable=False),
        sa.Column("merge_base", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("counts", sa.Text(), nullable=False),
        sa.Column("has_failures", sa.Boolean(), nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("verified_at", sa.DateTime(), nullable=True),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_reports")),
    )
    op.create_index(op.f("ix_reports_repo_changed_at"), "reports", ["repo", "changed_at"], unique=False)
    op.create_table(
        "report_publications",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("published", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_report_publications")),
    )
    op.create_table(
        "ci_issues",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("issue", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_ci_issues")),
    )
    op.create_table(
        "flaky_marks",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("ended_by", sa.Text(), nullable=True),
        sa.Column("ended_with", sa.Text(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "command", name=op.f("pk_flaky_marks")),
    )
    op.create_table(
        "ci_retries",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "command", name=op.f("pk_ci_retries")),
    )
    op.create_index(op.f("ix_ci_retries_repo_sha"), "ci_retries", ["repo", "sha"], unique=False)
    op.create_table(
        "flakes",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("job_name", sa.Text(), nullable=False),
        sa.Column("html_url", sa.Text(), nullable=True),
        sa.Column("pull", sa.Integer(), nullable=True),
        sa.Column("seconds", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "job_id", name=op.f("pk_flakes")),
    )
    op.create_index(op.f("ix_flakes_repo_at"), "flakes", ["repo", "at"], unique=False)
    op.create_table(
        "excused_causes",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("merge_commit", sa.Text(), nullable=False),
        sa.Column("merged_at", sa.DateTime(), nullable=False),
        sa.Column("broke_trunk_at", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "number", "signature", name=op.f("pk_excused_causes")),
    )
    op.create_index(
        op.f("ix_excused_causes_repo_merged_at"), "excused_causes", ["repo", "merged_at"], unique=False
    )
