"""One unit of queued work."""

import hashlib
import json
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Any


class Priority(IntEnum):
    """Higher runs first, and may spend more of GitHub's budget."""

    SWEEP = 0
    REFRESH = 1
    COMMAND = 2


@dataclass(frozen=True, slots=True)
class Work:
    task: str
    repo: str
    args: dict[str, Any]
    """JSON values."""
    lock: str | None = None
    """Work with the same lock in one repository never overlaps."""
    priority: Priority = Priority.REFRESH
    delivery: str | None = None
    """The webhook that led to this work, for the logs."""
    failures: int = 0
    outages: int = 0
    """How many of the failures were passing faults, which have a longer patience of their own."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def fingerprint(self) -> str:
        """Waiting work with the same fingerprint collapses into one."""
        identity = json.dumps([self.task, self.repo, self.args], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:32]

    @property
    def number(self) -> int | None:
        """The issue or pull request that hears of a refusal or a failure."""
        return self.args.get("number")


@dataclass(frozen=True, slots=True)
class Retry:
    """Run `work` again after `delay` seconds. It keeps its lock meanwhile, so order is kept."""

    work: Work
    delay: float


@dataclass(frozen=True, slots=True)
class QueuedWork:
    work: Work
    due_at: datetime
    running: bool


@dataclass(frozen=True, slots=True)
class QueueSummary:
    queued: int
    """Waiting or running."""
    running: int
    soonest_due_at: datetime | None
    """Of the work that is waiting."""
