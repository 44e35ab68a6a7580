"""Make pull requests searchable, and create the tables of merge outlooks and of sign-ins."""

import sqlalchemy as sa
from alembic import op

from bot.store.columns import Words

revision = "0020"
down_revision = "0019"

_SEARCHED = ("folded_title", "folded_author", "base_ref")
_ROWS_AT_ONCE = 500


def upgrade() -> None:
    op.create_table(
        "merge_outlooks",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("head_sha", sa.Text(), nullable=True),
        sa.Column("base_ref", sa.Text(), nullable=True),
        sa.Column("doubted_at", sa.DateTime(), nullable=False),
        sa.Column("checked_at", sa.DateTime(), nullable=True),
        sa.Column("outlook", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_merge_outlooks")),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sign_ins")),
    )
    for name in _SEARCHED:
        op.add_column("pulls", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("pulls", sa.Column("draft", sa.Boolean(), nullable=True))
    _fill_pulls()


def _fill_pulls() -> None:
    """In Python, since the databases fold letter case differently, and PostgreSQL refuses some JSON."""
    columns = [sa.column("repo"), sa.column("number"), sa.column("pull", sa.JSON), sa.column("draft")]
    pulls = sa.table("pulls", *columns, *(sa.column(name, Words) for name in _SEARCHED))
    connection, row = op.get_bind(), pulls.c
    keys = connection.execute(sa.select(row.repo, row.number)).all()
    same = (row.repo == sa.bindparam("its_repo")) & (row.number == sa.bindparam("its_number"))
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        some = sa.tuple_(row.repo, row.number).in_(
            [tuple(key) for key in keys[start : start + _ROWS_AT_ONCE]]
        )
        values = [
            {
                "its_repo": repo,
                "its_number": number,
                "folded_title": pull["title"].casefold(),
                "folded_author": pull["author"].casefold(),
                "base_ref": pull["base_ref"],
                "draft": pull["draft"],
            }
            for repo, number, pull in connection.execute(
                sa.select(row.repo, row.number, row.pull).where(some)
            )
        ]
        connection.execute(sa.update(pulls).where(same), values)
