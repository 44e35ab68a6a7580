"""An outlook, and what it rests on."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol


class MergeState(StrEnum):
    """What stands most in the way of a merge."""

    READY = "ready"
    MERGING = "merging"
    """Someone has asked for the merge, and it waits."""
    REVIEW = "waiting_for_review"
    CHANGES_REQUESTED = "changes_requested"
    FAILING = "failing"
    CI = "waiting_for_ci"
    CONFLICT = "conflict"
    BLOCKED = "blocked"
    STACKED = "stacked"
    """Nothing of its own is amiss, but it lands only with those beneath it."""
    DRAFT = "draft"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, slots=True)
class Answer:
    state: MergeState
    refusal: str | None = None
    """Why `merge` would not even wait. Markdown, as are the waits."""
    waits_for: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Basis:
    """What an answer was given for. When any of it has changed, the answer is in doubt."""

    pull_updated_at: datetime
    report: str
    """A digest, as is `terms`."""
    terms: str
    """The rules, the configuration and the sevs."""
    base_tip: str | None = None
    """None where no merge was tried."""
    paths: tuple[str, ...] = ()
    """Where a change on the base branch may begin or end a conflict. Empty means anywhere."""


@dataclass(frozen=True, slots=True)
class Outlook:
    answer: Answer
    basis: Basis
    merge_is_on: bool


@dataclass(frozen=True, slots=True)
class Summary:
    """Enough of a stored outlook to list and count by."""

    state: MergeState
    head_sha: str
    base_ref: str
    checked_at: datetime
    in_doubt: bool


class Head(Protocol):
    """An open pull request as it is now, in whichever shape it was read."""

    @property
    def number(self) -> int: ...
    @property
    def head_sha(self) -> str: ...
    @property
    def base_ref(self) -> str: ...
    @property
    def draft(self) -> bool: ...
