"""Find one job's runs without going through every commit."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.create_index(
        op.f("ix_ci_jobs_repo_family_completed_at"), "ci_jobs", ["repo", "family", "completed_at"]
    )
