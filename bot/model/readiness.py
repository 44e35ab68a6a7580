"""What keeps a release from shipping, and what its managers have put on record about it."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum


class HoldKind(StrEnum):
    BRANCH = "branch"
    CI = "ci"
    MARKERS = "markers"
    PICK = "pick"
    """Something was asked for, and is not on the branch."""
    AUDIT = "audit"
    """Something is on the branch, and perhaps should not be."""
    CANDIDATE = "candidate"
    """The branch has moved since the last candidate. It holds only publishing, as a new one ends it."""


@dataclass(frozen=True, slots=True)
class Waiver:
    keys: tuple[str, ...]
    """The holds that it lifts."""
    by: str
    reason: str
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Hold:
    kind: HoldKind
    key: str
    """Names this one trouble, so that its waiver covers no other."""
    summary: str
    """Plain text, not yet escaped."""
    names: tuple[str, ...] = ()
    """What `release waive` may call it: `ci`, `#12`, a commit or a path. Empty if it cannot be waived."""
    url: str | None = None
    waiver: Waiver | None = None


@dataclass(frozen=True, slots=True)
class PhaseChange:
    phase: str
    starts: date
    """In UTC."""
    by: str
