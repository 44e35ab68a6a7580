"""Create the merging tables."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "merges",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("merge", sa.JSON(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("withdrawn_by", sa.Text(), nullable=True),
        sa.Column("withdrawn_with", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "key", name=op.f("pk_merges")),
    )
    op.create_index(op.f("ix_merges_asked_at"), "merges", ["asked_at"], unique=False)
    op.create_index(op.f("ix_merges_repo_outcome"), "merges", ["repo", "outcome"], unique=False)
    op.create_table(
        "head_sightings",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "sha", "seen_at", name=op.f("pk_head_sightings")),
    )
    op.create_index(op.f("ix_head_sightings_seen_at"), "head_sightings", ["seen_at"], unique=False)
    op.create_table(
        "rebases",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("before", sa.Text(), nullable=False),
        sa.Column("after", sa.Text(), nullable=False),
        sa.Column("onto", sa.Text(), nullable=False),
        sa.Column("keeps_approvals", sa.Boolean(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "key", name=op.f("pk_rebases")),
    )
    op.create_index(op.f("ix_rebases_made_at"), "rebases", ["made_at"], unique=False)
    op.create_table(
        "viable_standings",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("standing", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", name=op.f("pk_viable_standings")),
    )
    op.create_table(
        "reverts",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("commits", sa.JSON(), nullable=False),
        sa.Column("asked_by", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_reverts")),
    )
    op.create_index(op.f("ix_reverts_asked_at"), "reverts", ["asked_at"], unique=False)
