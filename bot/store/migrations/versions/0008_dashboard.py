"""Create the dashboard's tables."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "run_artifacts",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("fetched_at", sa.DateTime(), nullable=False),
        sa.Column("artifacts", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "run_id", name=op.f("pk_run_artifacts")),
    )
    op.create_index(op.f("ix_run_artifacts_fetched_at"), "run_artifacts", ["fetched_at"], unique=False)
    op.create_index(op.f("ix_run_artifacts_repo_sha"), "run_artifacts", ["repo", "sha"], unique=False)
