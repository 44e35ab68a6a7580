"""A flake, and the test that keeps having them."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from bot.model.causes import Cause
from bot.model.ci import TrunkCommit
from bot.model.tests import identity


@dataclass(frozen=True, slots=True)
class Flake:
    """One failure of a test that was not the commit's fault."""

    test: str
    job_id: int
    job_name: str
    family: str
    sha: str
    at: datetime
    seconds: int
    url: str | None
    cause: Cause
    proven: bool
    """It passed on a rerun. Otherwise it came and went on trunk, or was only taken for a known flake."""
    pull: int | None = None
    author: str | None = None
    """With `pull`, None on trunk."""


@dataclass(frozen=True, slots=True)
class FlakyTest:
    """A test that has an issue. It keeps that one for good."""

    test: str
    number: int
    url: str
    is_open: bool
    since: datetime
    """When its issue last opened or closed."""
    opened_at: datetime
    known: tuple[Cause, ...] = ()
    """The failures that its quarantine excuses. Empty outside quarantine."""
    quarantined_by: str | None = None
    """None where the setting did it."""
    released_by: str | None = None
    """Who ended its quarantine, which the setting then does not start again."""
    news: str = ""
    """A digest of what the issue says, without the count of passes."""
    written_at: datetime | None = None

    @property
    def in_quarantine(self) -> bool:
        return bool(self.known)


@dataclass(frozen=True, slots=True)
class Figures:
    """What an issue tells."""

    flakes: tuple[Flake, ...]
    """Oldest first."""
    trunk_runs: int
    trunk_failures: int
    passes: int
    """In a row on trunk, since it last failed anywhere."""
    first_commit: TrunkCommit | None
    owners: tuple[str, ...]


def key_of(test: str) -> str:
    return f"flaky-test:{hashlib.sha256(identity(test).encode(errors='replace')).hexdigest()[:24]}"
