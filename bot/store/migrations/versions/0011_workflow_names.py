"""Name each workflow by its file, and remember which cancelled jobs were checked for a time-out."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "ci_workflows",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "path", name=op.f("pk_ci_workflows")),
    )
    op.add_column("ci_jobs", sa.Column("cancel_checked", sa.Boolean(), nullable=True))
