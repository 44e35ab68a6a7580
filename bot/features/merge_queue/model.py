"""The commits that GitHub's merge queue tests."""

import re
from dataclasses import dataclass
from datetime import datetime

PREFIX = "gh-readonly-queue"
_BRANCH = re.compile(rf"{PREFIX}/(?P<base>.+)/pr-(?P<number>\d{{1,9}})-[0-9a-f]+")


@dataclass(frozen=True, slots=True)
class QueueCommit:
    """What would land for one pull request, on top of those ahead of it."""

    sha: str
    number: int
    base: str
    seen_at: datetime


def commit_on(branch: str | None, sha: str, now: datetime) -> QueueCommit | None:
    """None unless the branch is one of the queue's."""
    found = _BRANCH.fullmatch(branch or "")
    return QueueCommit(sha, int(found["number"]), found["base"], now) if found else None
