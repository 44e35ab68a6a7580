"""Read-only listings of repositories and pull requests, for the dashboard."""

from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, func, literal, select

from bot.model.pulls import Repository
from bot.store.columns import Words
from bot.store.database import Database
from bot.store.pulls import pulls
from bot.store.reports import reports
from bot.store.repositories import repositories


@dataclass(frozen=True, slots=True)
class ListedPull:
    number: int
    title: str
    author: str
    is_open: bool
    draft: bool
    merged: bool
    updated_at: datetime
    ci: str | None
    """None unless its head commit has a report."""
    counts: str | None


class Catalog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def repositories(self, *, with_private: bool) -> list[Repository]:
        return self._repositories(with_private)

    def repository(self, name: str, *, with_private: bool) -> Repository | None:
        """Letter case does not count, as on GitHub."""
        named = func.lower(repositories.c.name) == literal(name.lower(), Words)
        return next(iter(self._repositories(with_private, named)), None)

    def count_open_pulls(self, repo: str) -> int:
        with self._db.read() as connection:
            query = select(func.count()).where(pulls.c.repo == repo, pulls.c.is_open)
            return connection.execute(query).scalar_one()

    def pulls(self, repo: str, is_open: bool, limit: int, offset: int = 0) -> list[ListedPull]:
        """The most recently updated first."""
        pull, report = pulls.c, reports.c
        newest = (pull.updated_at.desc(), pull.number.desc())
        # Chosen first, so that only these are joined and have their JSON read.
        chosen = select(pull.number).where(pull.repo == repo, pull.is_open == is_open)
        chosen = chosen.order_by(*newest).limit(limit).offset(offset)
        current = (
            (report.repo == pull.repo) & (report.number == pull.number) & (report.head_sha == pull.head_sha)
        )
        query = select(pull.pull, pull.updated_at, report.state, report.counts)
        query = query.select_from(pulls.outerjoin(reports, current)).order_by(*newest)
        with self._db.read() as connection:
            rows = connection.execute(query.where(pull.repo == repo, pull.number.in_(chosen))).all()
        facts = ("number", "title", "author", "is_open", "draft", "merged")
        return [ListedPull(*(stored[fact] for fact in facts), *rest) for stored, *rest in rows]

    def _repositories(self, with_private: bool, *conditions: ColumnElement[bool]) -> list[Repository]:
        row = repositories.c
        query = select(*(row[field.name] for field in fields(Repository))).where(*conditions)
        if not with_private:
            # One that the bot can no longer reach may have been made private since.
            query = query.where(~row.private, row.active)
        with self._db.read() as connection:
            return [Repository(*found) for found in connection.execute(query.order_by(row.name))]
