"""Create the releases tables."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "pick_requests",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", "number", name=op.f("pk_pick_requests")),
    )
    op.create_index(op.f("ix_pick_requests_updated_at"), "pick_requests", ["updated_at"], unique=False)
    op.create_table(
        "releases",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("checked_at", sa.DateTime(), nullable=False),
        sa.Column("release", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_releases")),
    )
    op.create_index(op.f("ix_releases_checked_at"), "releases", ["checked_at"], unique=False)
