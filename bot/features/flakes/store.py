"""The flakes of each test, and the tests that have an issue."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Table, Text, distinct, func, select

from bot.features.flakes.model import Flake, FlakyTest, key_of
from bot.model.tests import identity, is_same_test
from bot.store.ci_tables import causes
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database
from bot.store.trunk import trunk_commits

test_flakes = Table(
    "test_flakes",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Column("test", Words, nullable=False),
    Column("sha", Text, nullable=False),
    Column("proven", Boolean, nullable=False),
    Column("at", Moment, nullable=False, index=True),
    Column("flake", JSON, nullable=False),
    info={"expires_by": "at"},
)

flaky_tests = Table(
    "flaky_tests",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("closed_at", Moment),
    Column("test", JSON, nullable=False),
    Index(None, "repo", "closed_at"),
    info={"expires_by": "closed_at"},
)

_FLAKE = TypeAdapter(Flake)
_TEST = TypeAdapter(FlakyTest)
_FLAKES_READ = 300


class Flakes:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, flakes: Iterable[Flake]) -> bool:
        """Whether any is new, or newly proven."""
        row, is_news = test_flakes.c, False
        if not (given := sorted(flakes, key=lambda one: (one.test, one.job_id))):
            return False
        with self._db.write() as connection:
            names = sorted(connection.scalars(select(row.test).where(row.repo == self._repo).distinct()))
            for seen in given:
                flake = replace(seen, test=_first_spelling(seen.test, names))
                state = {"proven": flake.proven, "flake": _FLAKE.dump_python(flake, mode="json")}
                fixed = {"job_id": flake.job_id, "test": flake.test, "sha": flake.sha, "at": flake.at}
                insert = self._db.insert(test_flakes)
                insert = insert.values(repo=self._repo, key=key_of(flake.test), **fixed, **state)
                upsert = insert.on_conflict_do_update(
                    index_elements=["repo", "key", "job_id"],
                    set_=state,
                    where=insert.excluded.proven & ~row.proven,
                )
                is_news |= connection.execute(upsert.returning(row.job_id)).first() is not None
        return is_news

    def of(self, test: str, since: datetime) -> list[Flake]:
        """Oldest first."""
        row = test_flakes.c
        query = select(row.flake).where(row.repo == self._repo, row.key == key_of(test), row.at >= since)
        with self._db.read() as connection:
            found = connection.scalars(query.order_by(row.at.desc(), row.job_id.desc()).limit(_FLAKES_READ))
            return [_FLAKE.validate_python(stored) for stored in found][::-1]

    def tests(self, since: datetime, commits: int = 1) -> list[str]:
        """Those that flaked on at least that many commits, the most first."""
        row, struck = test_flakes.c, func.count(distinct(test_flakes.c.sha))
        query = select(row.test).where(row.repo == self._repo, row.at >= since).group_by(row.test)
        with self._db.read() as connection:
            return list(connection.scalars(query.having(struck >= commits).order_by(struck.desc(), row.test)))

    def first_commit(self, signatures: Collection[str]) -> str | None:
        """The oldest trunk commit on record that failed in one of these ways."""
        commit = trunk_commits.c
        query = select(commit.sha).join(causes, (causes.c.repo == commit.repo) & (causes.c.sha == commit.sha))
        query = query.where(commit.repo == self._repo, causes.c.signature.in_(signatures))
        with self._db.read() as connection:
            first: str | None = connection.scalar(query.order_by(commit.position).limit(1))
        return first


def _first_spelling(test: str, names: list[str]) -> str:
    """A log and a report spell one test differently. A short name that fits several tests stays as it is."""
    fitting = [name for name in names if is_same_test(name, test)]
    exact = [name for name in fitting if identity(name) == identity(test)]
    if exact or len(fitting) == 1:
        return (exact or fitting)[0]
    names.append(test)
    return test


class FlakyTests:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def save(self, test: FlakyTest) -> None:
        stored, closed_at = _TEST.dump_python(test, mode="json"), None if test.is_open else test.since
        self._db.upsert(flaky_tests, repo=self._repo, key=key_of(test.test), closed_at=closed_at, test=stored)

    def all(self, *, only_open: bool = False) -> dict[str, FlakyTest]:
        """By test, the newest issue first."""
        query = select(flaky_tests.c.test).where(flaky_tests.c.repo == self._repo)
        with self._db.read() as connection:
            stored = connection.scalars(
                query.where(flaky_tests.c.closed_at.is_(None)) if only_open else query
            )
            found = [_TEST.validate_python(one) for one in stored]
        return {one.test: one for one in sorted(found, key=lambda one: -one.number)}
