"""Find a commit's unfinished jobs without reading its finished ones."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index(op.f("ix_ci_jobs_repo_sha_progress"), "ci_jobs", ["repo", "sha", "progress"])
