"""What people have declared about CI: honoured issues, flaky marks, and requested retries."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, Column, ColumnElement, Index, Integer, Table, Text, delete, func, select, update

from bot.model.pulls import Issue
from bot.model.snapshots import FlakyMark
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

ci_issues = Table(
    "ci_issues",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("issue", JSON, nullable=False),
)

flaky_marks = Table(
    "flaky_marks",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("command", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("signature", Text, nullable=False),
    Column("text", Words, nullable=False),
    Column("by", Text, nullable=False),
    Column("reason", Words, nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("url", Text),
    Column("ended_by", Text),
    Column("ended_with", Text),
    Column("ended_at", Moment),
    Column("cause", JSON(none_as_null=True)),
)

retries = Table(
    "ci_retries",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("command", Text, primary_key=True),
    Column("sha", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("asked_at", Moment, nullable=False),
    Index(None, "repo", "sha"),
)

_MARK = TypeAdapter(FlakyMark)
_ISSUE = TypeAdapter(Issue)


class HonouredIssues:
    """The open `ci: sev`, `UNSTABLE` and `DISABLED` issues that someone with rights stands behind."""

    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def all(self) -> dict[int, Issue]:
        query = select(ci_issues).where(ci_issues.c.repo == self._repo).order_by(ci_issues.c.number)
        with self._db.read() as connection:
            return {row.number: _ISSUE.validate_python(row.issue) for row in connection.execute(query)}

    def save(self, issue: Issue) -> None:
        stored = _ISSUE.dump_python(issue, mode="json")
        self._db.upsert(ci_issues, repo=self._repo, number=issue.number, issue=stored)

    def forget(self, number: int) -> None:
        with self._db.write() as connection:
            connection.execute(
                delete(ci_issues).where(ci_issues.c.repo == self._repo, ci_issues.c.number == number)
            )


@dataclass(frozen=True, slots=True)
class RecordedMark:
    mark: FlakyMark
    number: int
    """The pull request on which it was made."""


class FlakyMarks:
    """Ended and expired marks stay, as the record of who did what. `command` names the command given."""

    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, mark: FlakyMark, number: int, command: str) -> None:
        stored = asdict(mark) | _MARK.dump_python(mark, mode="json", include={"cause"})
        self._db.upsert(flaky_marks, repo=self._repo, command=command, number=number, **stored)

    def end(self, signatures: Collection[str], by: str, command: str, now: datetime) -> None:
        row = flaky_marks.c
        ending = update(flaky_marks).where(
            row.repo == self._repo, row.signature.in_(signatures), _active(now)
        )
        with self._db.write() as connection:
            connection.execute(ending.values(ended_by=by, ended_with=command, ended_at=now))

    def active(self, now: datetime) -> list[RecordedMark]:
        return self._where(_active(now))

    def made_with(self, command: str) -> list[RecordedMark]:
        return self._where(flaky_marks.c.command == command)

    def ended_with(self, command: str) -> list[RecordedMark]:
        return self._where(flaky_marks.c.ended_with == command)

    def _where(self, condition: ColumnElement[bool]) -> list[RecordedMark]:
        query = select(flaky_marks.c.number, *(flaky_marks.c[field.name] for field in fields(FlakyMark)))
        query = query.where(flaky_marks.c.repo == self._repo, condition).order_by(
            flaky_marks.c.expires_at.desc()
        )
        with self._db.read() as connection:
            rows = connection.execute(query).all()
        return [RecordedMark(_MARK.validate_python(row._asdict()), row.number) for row in rows]


class Retries:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def add(self, command: str, sha: str, by: str, now: datetime) -> None:
        self._db.upsert(retries, repo=self._repo, command=command, sha=sha, by=by, asked_at=now)

    def has(self, command: str) -> bool:
        return self._count(retries.c.command == command) > 0

    def spent(self, sha: str, by: str) -> int:
        return self._count((retries.c.sha == sha) & (retries.c.by == by))

    def _count(self, condition: ColumnElement[bool]) -> int:
        with self._db.read() as connection:
            return connection.execute(
                select(func.count()).where(retries.c.repo == self._repo, condition)
            ).scalar_one()


def _active(now: datetime) -> ColumnElement[bool]:
    return flaky_marks.c.ended_at.is_(None) & (flaky_marks.c.expires_at > now)
