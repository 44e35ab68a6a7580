"""GitHub's reads can trail its writes. Believing such a read would make the bot write a second time.

Before a write, the bot notes what a read should then show. A read that shows something else within
`READ_LAG` postpones the work. When GitHub keeps up, nothing waits and no request is added.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from bot.github.errors import GitHubError
from bot.model.clock import Clock
from bot.model.errors import TryLater
from bot.store.database import Database
from bot.store.recent_writes import RecentWrites

READ_LAG = timedelta(seconds=5)
"""After this long, a read is believed."""
PRESENT, ABSENT = "present", "absent"


def wait_until_shown(changed_at: datetime, now: datetime) -> None:
    """For a change that a read has failed to show. It returns once that can no longer be lag."""
    wait = min(changed_at + READ_LAG - now, READ_LAG)
    if wait > timedelta():
        raise TryLater("GitHub does not show its latest change yet", after=wait.total_seconds())


@dataclass(frozen=True)
class Ledger:
    db: Database
    clock: Clock


@dataclass(frozen=True)
class OwnWrites:
    """One repository's. Without a ledger, as in a one-off command, every read is believed."""

    ledger: Ledger | None
    repo: str

    @contextmanager
    def making(self, expected: Mapping[str, str]) -> Iterator[None]:
        """Surrounds a write, after which each subject should have that value."""
        if self.ledger is None:
            yield
            return
        # Noted first, since the answer may be lost or the process may die.
        store, started = RecentWrites(self.ledger.db, self.repo), self.ledger.clock()
        store.add(expected, started)
        try:
            yield
        except GitHubError:
            store.remove(expected.keys())
            raise
        except TryLater:
            store.add(expected, self.ledger.clock())
            raise
        if self.ledger.clock() - started > timedelta(seconds=1):
            store.add(expected, self.ledger.clock())

    def confirm(self, seen: Mapping[str, str], lists: str = "") -> None:
        """Holds a read against recent writes. A subject that fits the glob `lists` is absent unless seen."""
        if self.ledger is None:
            return
        now = self.ledger.clock()
        for write in RecentWrites(self.ledger.db, self.repo).since(now - READ_LAG):
            covered = write.subject in seen or fnmatchcase(write.subject, lists)
            if covered and seen.get(write.subject, ABSENT) != write.value:
                wait_until_shown(write.written_at, now)
