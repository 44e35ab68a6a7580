"""A repository is its id. Whatever is stored or queued under its name follows it to a new one."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from bot.model.errors import TryLater
from bot.model.pulls import Repository
from bot.queue import Queue
from bot.store.database import Database
from bot.store.failures import Failures
from bot.store.repositories import Repositories, Watched

HEARING = frozenset({"handle_batch", "handle_delivery", "hide_repository", "sweep", "follow_rename"})
"""The tasks that only take in what GitHub says, and so carry nobody's order."""


class Renamed(TryLater):
    """The work goes on once it has been moved, with the repository's records, from `former` to `name`."""

    def __init__(self, former: str, name: str, github_id: int | None) -> None:
        super().__init__(f"{former} is now {name}", after=1)
        self.former = former
        self.name = name
        self.github_id = github_id


class Names:
    def __init__(self, db: Database, queue: Queue, now: datetime) -> None:
        self._db = db
        self._queue = queue
        self._now = now
        self._store = Repositories(db)

    def watch(self, name: str, found: Repository) -> Watched:
        """Stores what GitHub answered when it was asked for `name`, or raises `Renamed`."""
        store, known = self._store, self._store.with_id(found.github_id, found.name)
        if known and known.repository.name != found.name and (known.active or name == found.name):
            raise Renamed(known.repository.name, found.name, found.github_id)
        if known and known.repository.name == found.name != name:  # A late webhook had the old name.
            raise Renamed(name, found.name, found.github_id)
        with self._db.write():
            if aside := store.make_way_for(replace(found, name=name)):
                self._move_work(name, aside, but=HEARING)
            watched = store.watch(replace(found, name=name), self._now)
            # GitHub answers under an old name too. Watching both names would run each command twice.
            if found.name != name:
                store.deactivate(name)
        return replace(watched, active=found.name == name)

    def follow(self, former: str, name: str, github_id: int | None) -> None:
        """Waits until none of its work is running, as that would go on writing under the old name."""
        store = self._store
        with self._db.write():
            holder, known = store.get(former), store.with_id(github_id, name)
            if former == name or (holder and holder.repository.github_id != github_id):
                return  # It has its name back, or it has moved and another has taken the name.
            moves = known is not None and known.repository.name == former
            if moves and store.get(name):
                self._move_work(name, store.set_aside(name), but=HEARING)
            if self._move_work(former, name):
                raise TryLater(f"work for {former} is still running", after=1)
            if known and moves:
                store.rename(known, name)
            store.deactivate(former)

    def _move_work(self, old: str, new: str, but: Collection[str] = ()) -> bool:
        """True if some is left behind, because it is running."""
        failures, listed = Failures(self._db), self._queue.take_out(old)
        for queued in listed:
            if not queued.running:
                work = queued.work if queued.work.task in but else replace(queued.work, repo=new)
                self._queue.add(work, (queued.due_at - self._now).total_seconds())
        for failure in failures.newest():
            if failure.work.repo == old and failure.work.task not in but:
                failures.move(failure, new)
        return any(queued.running for queued in listed)
