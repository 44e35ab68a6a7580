"""The repositories that the bot serves, and their configuration files."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from itertools import count, product

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Integer,
    Table,
    Text,
    bindparam,
    func,
    select,
    update,
)

from bot.model.pulls import Repository
from bot.store.columns import Moment, Words, metadata
from bot.store.copying import all_tables
from bot.store.database import Database
from bot.store.deliveries import unhandled
from bot.store.reverts import reverts
from bot.store.shadow import LIVE_COPY, withheld_writes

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
    former_names: tuple[str, ...] = ()
    """Older comments and commit messages link to it by these."""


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
        return Watched(
            repository, row.active, row.watched_since, row.config_generation, tuple(row.former_names or ())
        )

    def active_names(self) -> list[str]:
        query = select(repositories.c.name).where(repositories.c.active).order_by(repositories.c.name)
        with self._db.read() as connection:
            return list(connection.scalars(query))

    def with_id(self, github_id: int | None, preferring: str = "") -> Watched | None:
        """Release 0.1.0 stored a renamed repository under both names, and then the one in use counts."""
        row = repositories.c
        query = select(row.name).where(row.github_id == github_id, row.github_id.is_not(None))
        in_use = row.active.desc(), (row.name == preferring).desc(), row.watched_since.desc()
        with self._db.read() as connection:
            name = connection.scalar(query.order_by(*in_use))
        return self.get(name) if name else None

    def renamed_from(self, former: str) -> Watched | None:
        """The repository that last had this name, unless one has it now."""
        renamed = filter(None, map(self.get, () if self.get(former) else self.active_names()))
        return next((one for one in renamed if former in one.former_names), None)

    def watch(self, repository: Repository, now: datetime) -> Watched:
        with self._db.write():
            self.make_way_for(repository)
            known = self.get(repository.name)
            since = known.since if known and known.active else now
            generation = known.config_generation + 1 if known else 0
            self._db.upsert(
                repositories,
                **asdict(repository),
                active=True,
                watched_since=since,
                config_generation=generation,
            )
        return Watched(repository, True, since, generation, known.former_names if known else ())

    def make_way_for(self, repository: Repository) -> str | None:
        """Sets aside another repository that is stored under its name, and returns where that is now."""
        with self._db.write() as connection:
            # Locked, so that only one replica finds the name's former holder.
            connection.execute(_REPOSITORY.with_for_update(), {"name": repository.name})
            known = self.get(repository.name)
            is_taken = known and _may_be_another(known.repository, repository)
            return self.set_aside(repository.name) if is_taken else None

    def set_aside(self, name: str) -> str:
        """Keeps all that is stored for `name` under a name that GitHub never gives, closed to the public."""
        with self._db.write():
            aside = next(free for n in count(1) if self.get(free := f"{name}~{n}") is None)
            self._move(name, aside)
            self.deactivate(aside)
        return aside

    def rename(self, known: Watched, name: str) -> None:
        """Takes all that is stored for it to `name`, which must be free. Its `since` stays."""
        stored_as = known.repository.name
        former = stored_as.partition("~")[0]
        names = [one for one in dict.fromkeys([*known.former_names, former]) if one != name]
        with self._db.write() as connection:
            self._move(stored_as, name)
            connection.execute(update(unhandled).filter_by(batch=stored_as).values(batch=name))
            ours = reverts.c.repo.in_([name, name + LIVE_COPY])
            own_branch = ours & reverts.c.head.startswith(f"{former}:", autoescape=True)
            renamed_branch = func.replace(reverts.c.head, f"{former}:", f"{name}:")
            connection.execute(update(reverts).where(own_branch).values(head=renamed_branch))
            self._set(name, active=True, former_names=names)

    def formerly_named(self, name: str, github_id: int | None) -> bool:
        """Whether that repository had `name`, and is now stored under another."""
        known = self.with_id(github_id)
        if known is None or known.repository.name == name:
            return False
        return name in known.former_names or known.repository.name.startswith(f"{name}~")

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

    def _move(self, old: str, new: str) -> None:
        keyed = [table for table in all_tables() if "repo" in table.primary_key.columns]
        with self._db.write() as connection:
            connection.execute(update(repositories).filter_by(name=old).values(name=new))
            for table, copy in product([*keyed, withheld_writes], ("", LIVE_COPY)):
                connection.execute(update(table).filter_by(repo=old + copy).values(repo=new + copy))

    def _set(self, name: str, **values: object) -> None:
        with self._db.write() as connection:
            connection.execute(update(repositories).where(repositories.c.name == name).values(values))


def _may_be_another(stored: Repository, found: Repository) -> bool:
    if stored.github_id is None or found.github_id is None:
        # Without ids there is no telling, and private history must not be opened on a guess.
        return stored.private and not found.private
    return stored.github_id != found.github_id
