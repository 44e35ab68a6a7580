"""Create the core tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "repositories",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("default_branch", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("html_url", sa.Text(), nullable=False),
        sa.Column("clone_url", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("watched_since", sa.DateTime(), nullable=False),
        sa.Column("config_generation", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_repositories")),
    )
    op.create_table(
        "config_files",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("last_good", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "path", name=op.f("pk_config_files")),
    )
    op.create_table(
        "pulls",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("head_sha", sa.Text(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("pull", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_pulls")),
    )
    op.create_index(op.f("ix_pulls_repo_head_sha"), "pulls", ["repo", "head_sha"], unique=False)
    op.create_index(op.f("ix_pulls_repo_is_open"), "pulls", ["repo", "is_open"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deliveries")),
    )
    op.create_index(op.f("ix_deliveries_received_at"), "deliveries", ["received_at"], unique=False)
    op.create_table(
        "commands",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("html_url", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(), nullable=False),
        sa.Column("claimed_by", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "source", "position", name=op.f("pk_commands")),
    )
    op.create_index(
        op.f("ix_commands_repo_author_written_at"), "commands", ["repo", "author", "written_at"], unique=False
    )
    op.create_index(op.f("ix_commands_written_at"), "commands", ["written_at"], unique=False)
    op.create_table(
        "failed_work",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("work", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("failed_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_failed_work")),
    )
    op.create_index(op.f("ix_failed_work_failed_at"), "failed_work", ["failed_at"], unique=False)
    op.create_table(
        "withheld_writes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("withheld_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_withheld_writes")),
    )
    op.create_index(op.f("ix_withheld_writes_withheld_at"), "withheld_writes", ["withheld_at"], unique=False)
    op.create_table(
        "queued_work",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("work", sa.JSON(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("lock", sa.Text(), nullable=True),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("running", sa.Boolean(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queued_work")),
        sa.UniqueConstraint("fingerprint", name=op.f("uq_queued_work_fingerprint")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_queued_work_rank_due_at_id"), "queued_work", ["rank", "due_at", "id"], unique=False
    )
    op.create_index(
        op.f("ix_queued_work_repo_lock_started"), "queued_work", ["repo", "lock", "started"], unique=False
    )
