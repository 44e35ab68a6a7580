"""Create the tables of tests' flakes and of their issues."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "test_flakes",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("proven", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("flake", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "key", "job_id", name=op.f("pk_test_flakes")),
    )
    op.create_index(op.f("ix_test_flakes_at"), "test_flakes", ["at"])
    op.create_table(
        "flaky_tests",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("closed_at", sa.DateTime(), nullable=True),
        sa.Column("test", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "key", name=op.f("pk_flaky_tests")),
    )
    op.create_index(op.f("ix_flaky_tests_repo_closed_at"), "flaky_tests", ["repo", "closed_at"])
