"""Create the backends tables."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "backend_runs",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("run", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("figures", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("results", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "request", name=op.f("pk_backend_runs")),
    )
    op.create_index(op.f("ix_backend_runs_asked_at"), "backend_runs", ["asked_at"], unique=False)
    op.create_index(
        op.f("ix_backend_runs_repo_number_asked_at"),
        "backend_runs",
        ["repo", "number", "asked_at"],
        unique=False,
    )
    op.create_index(op.f("ix_backend_runs_repo_sha"), "backend_runs", ["repo", "sha"], unique=False)
