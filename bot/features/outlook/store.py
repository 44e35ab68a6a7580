"""The last outlook of each open pull request, and when something last happened that may change it."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import JSON, Column, ColumnElement, Integer, Table, Text, delete, select, update

from bot.features.outlook.model import MergeState, Outlook, Summary
from bot.model.pulls import Pull
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

merge_outlooks = Table(
    "merge_outlooks",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("state", Text),
    Column("head_sha", Text),
    Column("base_ref", Words),
    Column("doubted_at", Moment, nullable=False),
    Column("checked_at", Moment),
    Column("outlook", JSON(none_as_null=True)),
    info={"expires_by": "doubted_at"},
)

_OUTLOOK = TypeAdapter(Outlook)
_row = merge_outlooks.c


class Outlooks:
    """A row is made by the first doubt, and has no outlook until the first look."""

    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def doubt(self, numbers: Iterable[int], now: datetime) -> None:
        rows = [{"repo": self._repo, "number": number, "doubted_at": now} for number in sorted(numbers)]
        insert = self._db.insert(merge_outlooks)
        upsert = insert.on_conflict_do_update(index_elements=["repo", "number"], set_={"doubted_at": now})
        if rows:
            with self._db.write() as connection:
                connection.execute(upsert, rows)

    def doubted_at(self, number: int) -> datetime | None:
        query = select(_row.doubted_at).filter_by(repo=self._repo, number=number)
        with self._db.read() as connection:
            found: datetime | None = connection.scalar(query)
        return found

    def save(self, pull: Pull, outlook: Outlook, began_at: datetime) -> None:
        """A doubt since the look `began_at` goes on standing."""
        state = outlook.answer.state
        about = {"state": state, "head_sha": pull.head_sha, "base_ref": pull.base_ref, "checked_at": began_at}
        self._set(pull.number, outlook, about)

    def amend(self, number: int, outlook: Outlook, checked_at: datetime) -> None:
        """Unless a later look has replaced the one at `checked_at`."""
        self._set(number, outlook, {}, _row.checked_at == checked_at)

    def forget(self, numbers: Iterable[int]) -> None:
        with self._db.write() as connection:
            connection.execute(
                delete(merge_outlooks).where(_row.repo == self._repo, _row.number.in_(numbers))
            )

    def numbers(self) -> set[int]:
        with self._db.read() as connection:
            return set(connection.scalars(select(_row.number).filter_by(repo=self._repo)))

    def summaries(
        self, among: Iterable[int] | None = None, base_ref: str | None = None
    ) -> dict[int, Summary]:
        """Without parsing any outlook."""
        query = select(
            _row.number,
            _row.state,
            _row.head_sha,
            _row.base_ref,
            _row.checked_at,
            _row.doubted_at >= _row.checked_at,
        )
        query = query.filter_by(repo=self._repo).where(_row.checked_at.is_not(None))
        if base_ref is not None:
            query = query.where(_row.base_ref == base_ref)
        if among is not None:
            query = query.where(_row.number.in_(among))
        with self._db.read() as connection:
            return {
                number: Summary(MergeState(state), sha, base, checked_at, bool(in_doubt))
                for number, state, sha, base, checked_at, in_doubt in connection.execute(query)
            }

    def get(self, number: int) -> Outlook | None:
        return self.of([number]).get(number)

    def of(self, numbers: Iterable[int]) -> dict[int, Outlook]:
        query = select(_row.number, _row.outlook).where(_row.repo == self._repo, _row.number.in_(numbers))
        with self._db.read() as connection:
            rows = connection.execute(query)
            return {number: _OUTLOOK.validate_python(stored) for number, stored in rows if stored}

    def _set(
        self, number: int, outlook: Outlook, values: Mapping[str, object], *only: ColumnElement[bool]
    ) -> None:
        change = update(merge_outlooks).filter_by(repo=self._repo, number=number).where(*only)
        with self._db.write() as connection:
            connection.execute(change.values(outlook=_OUTLOOK.dump_python(outlook, mode="json"), **values))
