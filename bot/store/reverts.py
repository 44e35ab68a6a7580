"""The reverts that were asked for, and why."""

from collections.abc import Collection, Sequence

from sqlalchemy import JSON, Column, Integer, Table, Text, select

from bot.model.merging import Request
from bot.model.pulls import Pull
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

reverts = Table(
    "reverts",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("head", Words, nullable=False),
    Column("commits", JSON, nullable=False),
    Column("asked_by", Text, nullable=False),
    Column("asked_at", Moment, nullable=False, index=True),
    Column("category", Text, nullable=False),
    Column("reason", Words, nullable=False),
)


class Reverts:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, pull: Pull, commits: Sequence[str], request: Request, category: str, reason: str) -> None:
        self._db.upsert(
            reverts,
            repo=self._repo,
            number=pull.number,
            head=_head(pull),
            commits=list(commits),
            asked_by=request.by,
            asked_at=request.at,
            category=category,
            reason=reason,
        )

    def commits_behind(self, pull: Pull, numbers: Collection[int]) -> tuple[str, ...]:
        """The reverted commits of those pull requests, and of any that came from the branch of `pull`."""
        related = reverts.c.number.in_(numbers) | (reverts.c.head == _head(pull))
        query = select(reverts.c.commits).where(reverts.c.repo == self._repo, related)
        with self._db.read() as connection:
            return tuple(sha for commits in connection.scalars(query) for sha in commits)


def _head(pull: Pull) -> str:
    return f"{pull.head_repo}:{pull.head_ref}"
