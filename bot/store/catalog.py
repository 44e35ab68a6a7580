"""Read-only listings of repositories and pull requests, for the dashboard."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, literal, select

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
    head_sha: str = ""
    base_ref: str = ""


class OpenHead(NamedTuple):
    number: int
    head_sha: str
    base_ref: str
    draft: bool


@dataclass(frozen=True, slots=True)
class Search:
    """Letter case does not count, and nothing in it is a wildcard."""

    words: str = ""
    """Each must be in the title, in any order. A number alone also finds that pull request."""
    author: str = ""


_ANY = Search()
_NEWEST = (pulls.c.updated_at.desc(), pulls.c.number.desc())
_NUMBER = re.compile(r"#?([0-9]{1,9})")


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
        return self.count_pulls(repo, True, _ANY)

    def count_pulls(self, repo: str, is_open: bool, search: Search) -> int:
        with self._db.read() as connection:
            return int(connection.execute(_found(repo, is_open, search, func.count())).scalar_one())

    def open_heads(self, repo: str, search: Search) -> list[OpenHead]:
        """The most recently updated first."""
        query = _found(repo, True, search, *(pulls.c[name] for name in OpenHead._fields)).order_by(*_NEWEST)
        with self._db.read() as connection:
            return list(map(OpenHead._make, connection.execute(query)))

    def pulls(
        self, repo: str, is_open: bool, limit: int, offset: int = 0, search: Search = _ANY
    ) -> list[ListedPull]:
        """The most recently updated first."""
        # Chosen first, so that only these are joined and have their JSON read.
        chosen = _found(repo, is_open, search, pulls.c.number).order_by(*_NEWEST)
        return self.listed(repo, chosen.limit(limit).offset(offset))

    def listed(self, repo: str, chosen: Sequence[int] | Select[Any]) -> list[ListedPull]:
        pull, report = pulls.c, reports.c
        current = (
            (report.repo == pull.repo) & (report.number == pull.number) & (report.head_sha == pull.head_sha)
        )
        query = select(pull.pull, pull.updated_at, report.state, report.counts, pull.head_sha, pull.base_ref)
        query = query.select_from(pulls.outerjoin(reports, current)).order_by(*_NEWEST)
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


def _found(repo: str, is_open: bool, search: Search, *columns: ColumnElement[Any]) -> Select[Any]:
    pull = pulls.c
    query = select(*columns).where(pull.repo == repo, pull.is_open == is_open)
    if author := search.author.strip().removeprefix("@").casefold():
        query = query.where(pull.folded_author == author)
    if words := search.words.casefold().split():
        in_title = and_(*(pull.folded_title.contains(word, autoescape=True) for word in words))
        number = _NUMBER.fullmatch(search.words.strip())
        query = query.where(in_title | (pull.number == int(number[1])) if number else in_title)
    return query
