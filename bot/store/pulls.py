"""Pull requests as last seen. A fork's runs name no pull request, so they are found here by head commit."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, Boolean, Column, Index, Integer, Select, Table, Text, bindparam, select

from bot.model.pulls import Pull
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

pulls = Table(
    "pulls",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("head_sha", Text, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("pull", JSON, nullable=False),
    # Copies from `pull`, so that a search need not read every description.
    Column("folded_title", Words),
    Column("folded_author", Words),
    Column("base_ref", Words),
    Column("draft", Boolean),
    Index(None, "repo", "head_sha"),
    Index(None, "repo", "is_open"),
)

_PULL = TypeAdapter(Pull)

# Built once: every job's webhook asks, and building a statement costs more than running it.
_ALL = select(pulls.c.pull).where(pulls.c.repo == bindparam("repo")).order_by(pulls.c.number)
_BY_NUMBER = _ALL.where(pulls.c.number == bindparam("number"))
_BY_HEAD = _ALL.where(pulls.c.head_sha == bindparam("sha"))
_OPEN = _ALL.where(pulls.c.is_open)


class PullIndex:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def save(self, pull: Pull) -> None:
        """Keeps `pull`, unless a later state of it is already stored."""
        state = {
            "head_sha": pull.head_sha,
            "is_open": pull.is_open,
            "updated_at": pull.updated_at,
            "pull": _PULL.dump_python(pull, mode="json"),
            "folded_title": pull.title.casefold(),
            "folded_author": pull.author.casefold(),
            "base_ref": pull.base_ref,
            "draft": pull.draft,
        }
        insert = self._db.insert(pulls).values(repo=self._repo, number=pull.number, **state)
        with self._db.write() as connection:
            connection.execute(
                insert.on_conflict_do_update(
                    index_elements=["repo", "number"], set_=state, where=pulls.c.updated_at <= pull.updated_at
                )
            )

    def get(self, number: int) -> Pull | None:
        return next(iter(self._read(_BY_NUMBER, number=number)), None)

    def latest(self, listed: Iterable[Pull]) -> list[Pull]:
        """Each as a webhook has told of it, where GitHub's listing is still behind that."""
        pairs = ((pull, self.get(pull.number)) for pull in listed)
        return [known if known and known.updated_at > pull.updated_at else pull for pull, known in pairs]

    def with_head(self, sha: str) -> list[Pull]:
        return self._read(_BY_HEAD, sha=sha)

    def open(self) -> list[Pull]:
        return self._read(_OPEN)

    def open_numbers(self, changed_since: datetime) -> list[int]:
        """The most recently changed first."""
        row = pulls.c
        query = select(row.number).where(row.repo == self._repo, row.is_open, row.updated_at > changed_since)
        with self._db.read() as connection:
            return list(connection.scalars(query.order_by(row.updated_at.desc(), row.number.desc())))

    def _read(self, query: Select[Any], **values: object) -> list[Pull]:
        with self._db.read() as connection:
            found = connection.scalars(query, {"repo": self._repo, **values})
            return [_PULL.validate_python(stored) for stored in found]
