"""Create the tables of incidents and their culprits."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "incidents",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("incident", sa.JSON(), nullable=False),
        sa.Column("posted", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("repo", "key", name=op.f("pk_incidents")),
    )
    op.create_index(op.f("ix_incidents_repo_ended_at"), "incidents", ["repo", "ended_at"])
    op.create_table(
        "incident_blames",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("reverted_at", sa.DateTime(), nullable=True),
        sa.Column("settled_at", sa.DateTime(), nullable=True),
        sa.Column("blame", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "sha", name=op.f("pk_incident_blames")),
    )
