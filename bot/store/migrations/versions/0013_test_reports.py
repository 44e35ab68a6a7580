"""Keep a job's JUnit results and skipped steps, and the failure that a flaky mark is about."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("ci_jobs", sa.Column("skipped_steps", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("ci_jobs", sa.Column("report", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("flaky_marks", sa.Column("cause", sa.JSON(none_as_null=True), nullable=True))
