"""How each repository's viable/strict stood when it was last checked."""

from pydantic import TypeAdapter
from sqlalchemy import JSON, Column, Table, Text, delete, select

from bot.model.merging import ViableStanding
from bot.store.columns import metadata
from bot.store.database import Database

viable_standings = Table(
    "viable_standings",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("standing", JSON, nullable=False),
)

_STANDING = TypeAdapter(ViableStanding)


class ViableRecord:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def get(self) -> ViableStanding | None:
        """None where the bot does not keep the branch."""
        with self._db.read() as connection:
            stored = connection.scalar(select(viable_standings.c.standing).filter_by(repo=self._repo))
        return _STANDING.validate_python(stored) if stored else None

    def save(self, standing: ViableStanding) -> None:
        stored = _STANDING.dump_python(standing, mode="json")
        self._db.upsert(viable_standings, repo=self._repo, standing=stored)

    def forget(self) -> None:
        with self._db.write() as connection:
            connection.execute(delete(viable_standings).filter_by(repo=self._repo))
