"""The queue's commits that are being tested. A job's or a check's event names nothing but its commit."""

from dataclasses import asdict, fields

from sqlalchemy import Column, Integer, Table, Text, delete, select

from bot.features.merge_queue.model import QueueCommit
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

queue_commits = Table(
    "queue_commits",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("base", Words, nullable=False),
    Column("seen_at", Moment, nullable=False),
    info={"expires_by": "seen_at"},
)


class QueueCommits:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, commit: QueueCommit) -> None:
        row = self._db.insert(queue_commits).values(repo=self._repo, **asdict(commit))
        with self._db.write() as connection:
            connection.execute(row.on_conflict_do_nothing())

    def get(self, sha: str) -> QueueCommit | None:
        return next(iter(self.where(sha=sha)), None)

    def where(self, **values: object) -> list[QueueCommit]:
        """Oldest first."""
        query = select(*(queue_commits.c[field.name] for field in fields(QueueCommit)))
        with self._db.read() as connection:
            rows = connection.execute(query.filter_by(repo=self._repo, **values).order_by("seen_at"))
            return [QueueCommit(*row) for row in rows]

    def forget(self, sha: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(queue_commits).filter_by(repo=self._repo, sha=sha))
