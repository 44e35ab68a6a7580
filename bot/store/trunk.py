"""The default branch's commits in order, and when each part of history was last read from GitHub."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Index, Integer, Select, Table, Text, delete, func, select

from bot.model.ci import TrunkCommit
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

trunk_commits = Table(
    "trunk_commits",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("title", Words, nullable=False),
    Column("author", Text, nullable=False),
    Column("committed_at", Moment, nullable=False),
    Column("pull", Integer),
    Index(None, "repo", "position"),
    Index(None, "repo", "pull"),
)

syncs = Table(
    "ci_syncs",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("synced_at", Moment, nullable=False, index=True),
)


class TrunkCommits:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def follow(self, chain: Sequence[TrunkCommit], *, whole: bool = False) -> None:
        """Makes history end in `chain`, newest first. Commits that a force push took away are forgotten.

        A `whole` chain reaches back to the first commit.
        """
        row, ours = trunk_commits.c, trunk_commits.c.repo == self._repo
        with self._db.write() as connection:
            found = select(row.sha, row.position).where(ours, row.sha.in_([commit.sha for commit in chain]))
            known = {stored.sha: stored.position for stored in connection.execute(found)}
            fresh = next((at for at, commit in enumerate(chain) if commit.sha in known), len(chain))
            if fresh < len(chain):
                last = known[chain[fresh].sha]
                connection.execute(delete(trunk_commits).where(ours, row.position > last))
            elif whole:
                last = 0
                connection.execute(delete(trunk_commits).where(ours))
            else:
                last = connection.scalar(select(func.max(row.position)).where(ours)) or 0
            for position, commit in enumerate(reversed(chain[:fresh]), last + 1):
                self._db.upsert(trunk_commits, repo=self._repo, position=position, **asdict(commit))

    def latest(self, limit: int) -> list[TrunkCommit]:
        """Newest first."""
        return self._read(self._ours().order_by(trunk_commits.c.position.desc()).limit(limit))

    def landings(self, number: int) -> list[TrunkCommit]:
        return self._read(self._ours().where(trunk_commits.c.pull == number))

    def _ours(self) -> Select[Any]:
        columns = (trunk_commits.c[field.name] for field in fields(TrunkCommit))
        return select(*columns).where(trunk_commits.c.repo == self._repo)

    def _read(self, query: Select[Any]) -> list[TrunkCommit]:
        with self._db.read() as connection:
            return [TrunkCommit(**row._asdict()) for row in connection.execute(query)]


class Syncs:
    """A subject is `SHA`, `SHA/` for just its runs, `SHA/WORKFLOW`, or a name such as `issues`."""

    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def last(self, subject: str) -> datetime | None:
        query = select(syncs.c.synced_at).where(syncs.c.repo == self._repo, syncs.c.subject == subject)
        with self._db.read() as connection:
            synced_at: datetime | None = connection.scalar(query)
        return synced_at

    def note(self, subject: str, now: datetime) -> None:
        self._db.upsert(syncs, repo=self._repo, subject=subject, synced_at=now)

    def forget(self, subject: str) -> None:
        with self._db.write() as connection:
            connection.execute(delete(syncs).filter_by(repo=self._repo, subject=subject))
