"""The repositories that the bot serves, and their configuration files."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from itertools import count

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Integer,
    Table,
    Text,
    bindparam,
    select,
    update,
)

from bot.model.pulls import Repository
from bot.store.columns import Moment, Words, metadata
from bot.store.copying import all_tables
from bot.store.database import Database

repositories = Table(
    "repositories",
    metadata,
    Column("name", Text, primary_key=True),
    Column("default_branch", Text, nullable=False),
    Column("private", Boolean, nullable=False),
    Column("html_url", Text, nullable=False),
    Column("clone_url", Text, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("watched_since", Moment, nullable=False),
    Column("config_generation", Integer, nullable=False),
    Column("github_id", BigInteger),
    Column("former_names", JSON(none_as_null=True)),
)

config_files = Table(
    "config_files",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("last_good", Words, nullable=False),
    Column("error", Words),
)

# Built once, since every task asks.
_REPOSITORY = select(repositories).filter_by(name=bindparam("name"))
_FILE = select(config_files).filter_by(repo=bindparam("repo"), path=bindparam("path"))


@dataclass(frozen=True, slots=True)
class Watched:
    repository: Repository
    active: bool
    """False while the bot has no access to it."""
    since: datetime
    """Comments older than this were meant for whoever served the repository before."""
    config_generation: int
    """Grows whenever the default branch may have moved, which outdates the stored files."""


@dataclass(frozen=True, slots=True)
class StoredFile:
    generation: int
    last_good: str
    error: str | None


class Repositories:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str) -> Watched | None:
        with self._db.read() as connection:
            row = connection.execute(_REPOSITORY, {"name": name}).first()
        if row is None:
            return None
        repository = Repository(**{field.name: getattr(row, field.name) for field in fields(Repository)})
        return Watched(repository, row.active, row.watched_since, row.config_generation)

    def active_names(self) -> list[str]:
        query = select(repositories.c.name).where(repositories.c.active).order_by(repositories.c.name)
        with self._db.read() as connection:
            return list(connection.scalars(query))

    def watch(self, repository: Repository, now: datetime) -> Watched:
        with self._db.write() as connection:
            # Locked, so that only one replica finds the name's former holder.
            connection.execute(_REPOSITORY.with_for_update(), {"name": repository.name})
            known = self.get(repository.name)
            if known and _may_be_another(known.repository, repository):
                self._set_aside(connection, repository.name)
                known = None
            since = known.since if known and known.active else now
            generation = known.config_generation + 1 if known else 0
            self._db.upsert(
                repositories,
                **asdict(repository),
                active=True,
                watched_since=since,
                config_generation=generation,
            )
        return Watched(repository, True, since, generation)

    def formerly_named(self, name: str, github_id: int | None) -> bool:
        """Whether that repository had `name` before the one that has it now."""
        row = repositories.c
        query = select(row.name).where(row.github_id == github_id, row.github_id.is_not(None))
        with self._db.read() as connection:
            names = set(connection.scalars(query))
        return name not in names and any(one.startswith(f"{name}~") for one in names)

    def deactivate(self, name: str) -> None:
        self._set(name, active=False)

    def make_private(self, name: str) -> None:
        self._set(name, private=True)

    def file(self, repo: str, path: str) -> StoredFile | None:
        with self._db.read() as connection:
            row = connection.execute(_FILE, {"repo": repo, "path": path}).first()
        return StoredFile(row.generation, row.last_good, row.error) if row else None

    def save_file(self, repo: str, path: str, file: StoredFile) -> None:
        self._db.upsert(config_files, repo=repo, path=path, **asdict(file))

    def config_errors(self, repo: str) -> list[str]:
        query = select(config_files.c.error).where(
            config_files.c.repo == repo, config_files.c.error.is_not(None)
        )
        with self._db.read() as connection:
            return list(connection.scalars(query.order_by(config_files.c.path)))

    def _set_aside(self, connection: Connection, name: str) -> None:
        """Keeps all that is stored for `name` under a name that GitHub never gives, closed to the public."""
        aside = next(free for n in count(1) if self.get(free := f"{name}~{n}") is None)
        connection.execute(update(repositories).filter_by(name=name).values(name=aside, active=False))
        for table in all_tables():
            if "repo" in table.primary_key.columns:
                connection.execute(update(table).filter_by(repo=name).values(repo=aside))

    def _set(self, name: str, **values: bool) -> None:
        with self._db.write() as connection:
            connection.execute(update(repositories).where(repositories.c.name == name).values(values))


def _may_be_another(stored: Repository, found: Repository) -> bool:
    if stored.github_id is None or found.github_id is None:
        # Without ids there is no telling, and private history must not be opened on a guess.
        return stored.private and not found.private
    return stored.github_id != found.github_id
