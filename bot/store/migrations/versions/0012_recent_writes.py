"""Remember the latest writes to GitHub, so that a read that lags behind them is noticed."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "recent_writes",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "subject", name=op.f("pk_recent_writes")),
    )
    op.create_index(op.f("ix_recent_writes_repo_written_at"), "recent_writes", ["repo", "written_at"])
