"""List equal failures once, void what shadow mode left waiting, and keep former names and strangers."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_failed = sa.table(
    "failed_work", sa.column("work", sa.JSON), *map(sa.column, ("id", "failed_at", "fingerprint", "notice"))
)
_withheld = sa.table("withheld_writes", *map(sa.column, ("repo", "action", "content", "withheld_at")))
_merges = sa.table("merges", *map(sa.column, ("repo", "key", "outcome")))
_picks = sa.table(
    "pick_requests", sa.column("request", sa.JSON), *map(sa.column, ("repo", "branch", "number"))
)
_releases = sa.table("releases", sa.column("repo"), sa.column("branch"))


def upgrade() -> None:
    op.add_column("repositories", sa.Column("former_names", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("failed_work", sa.Column("fingerprint", sa.Text(), nullable=True))
    op.add_column("failed_work", sa.Column("notice", sa.Text(), nullable=True))
    _list_failures_once(op.get_bind())
    op.create_index(op.f("ix_failed_work_fingerprint"), "failed_work", ["fingerprint"], unique=True)
    op.create_table(
        "strangers_commands",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("admitted", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("account", "command", name=op.f("pk_strangers_commands")),
    )
    _void_shadow_commands(op.get_bind())


def _list_failures_once(connection: sa.Connection) -> None:
    """The newest of equal failures stays. A notice that could not be posted is no failure of its own."""
    seen = set()
    for row in connection.execute(sa.select(_failed).order_by(_failed.c.failed_at.desc())).all():
        task, args, this = row.work["task"], row.work["args"], _failed.c.id == row.id
        identity = json.dumps([task, row.work["repo"], args], sort_keys=True)
        fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:32]
        if fingerprint in seen or (task == "report" and args["key"].startswith("gave-up:")):
            connection.execute(sa.delete(_failed).where(this))
        else:
            seen.add(fingerprint)
            notice = None if args.get("number") is None else f"gave-up:{fingerprint}"
            connection.execute(sa.update(_failed).where(this).values(fingerprint=fingerprint, notice=notice))


def _void_shadow_commands(connection: sa.Connection) -> None:
    """Earlier releases did not note the mode, so it is read from what they withheld and what they wrote."""
    if not connection.scalar(sa.text("SELECT count(*) FROM github_writes")):
        # It has never been live, so going live will void everything.
        op.execute(
            "INSERT INTO chores (name, done_at) "
            "SELECT 'shadow mode began', withheld_at FROM withheld_writes ORDER BY id LIMIT 1"
        )
        return

    def was_withheld(repo: str, reply: str) -> bool:
        posted = (_withheld.c.repo == repo) & _withheld.c.action.like("POST issues/%/comments")
        marked = _withheld.c.content.like(f"%<!-- lamplighter:{reply}%")
        return bool(connection.scalar(sa.select(sa.exists().where(posted, marked))))

    for merge in connection.execute(sa.select(_merges).filter_by(outcome="waiting")).all():
        if was_withheld(merge.repo, f"{merge.key} "):
            connection.execute(sa.delete(_merges).filter_by(repo=merge.repo, key=merge.key))
    for pick in connection.execute(sa.select(_picks)).all():
        if was_withheld(pick.repo, f"{pick.request['key']}:"):
            branch = {"repo": pick.repo, "branch": pick.branch}
            connection.execute(sa.delete(_picks).filter_by(**branch, number=pick.number))
            connection.execute(sa.delete(_releases).filter_by(**branch))
