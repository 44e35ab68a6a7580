"""Create the tables of experiments and outages."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "experiments",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("shadow", sa.Boolean(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("cost", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("experiment", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "shadow", "key", name=op.f("pk_experiments")),
    )
    op.create_index(op.f("ix_experiments_at"), "experiments", ["at"])
    op.create_index(op.f("ix_experiments_repo_sha"), "experiments", ["repo", "sha"])
    op.create_index(op.f("ix_experiments_repo_stage"), "experiments", ["repo", "stage"])
    op.create_table(
        "outage_hits",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("hit", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "job_id", name=op.f("pk_outage_hits")),
    )
    op.create_index(op.f("ix_outage_hits_at"), "outage_hits", ["at"])
