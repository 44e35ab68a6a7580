"""An answer in one word, and how long it may be believed."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from bot.features.outlook.model import Head, MergeState, Summary
from bot.model.merging import Hold, Obstacle

_BLOCKED_FOR = timedelta(hours=1)
# Each sweep confirms it, unless GitHub is down or the budget is spent.
_READY_FOR = timedelta(hours=3)

# The first that applies names the state: what the author must do, then a reviewer, then the machines.
_STATES = {
    MergeState.CHANGES_REQUESTED: {Hold.CHANGES_REQUESTED},
    MergeState.FAILING: {Hold.FAILED, Hold.UNTESTED, Hold.REMOVED_FAILURE},
    MergeState.REVIEW: {Hold.APPROVAL, Hold.STALE_APPROVAL, Hold.REQUIRED_REVIEWS},
    MergeState.CI: {Hold.RUNNING, Hold.RUN_APPROVAL, Hold.NOT_STARTED},
    MergeState.UNCHECKED: {Hold.GITHUB},
}


def state_with(obstacles: Iterable[Obstacle]) -> MergeState:
    holds = {obstacle.hold for obstacle in obstacles}
    otherwise = MergeState.BLOCKED if holds else MergeState.READY
    return next((state for state, its in _STATES.items() if holds & its), otherwise)


def shown_state(summary: Summary | None, head: Head, now: datetime) -> MergeState:
    """Of an open pull request. An obstacle that is in doubt stands until the next look; "ready" does not."""
    if head.draft:
        return MergeState.DRAFT
    if summary is None or (summary.head_sha, summary.base_ref) != (head.head_sha, head.base_ref):
        return MergeState.UNCHECKED
    is_sure = not summary.in_doubt and now - summary.checked_at < _READY_FOR
    return MergeState.UNCHECKED if summary.state is MergeState.READY and not is_sure else summary.state


def needs_recheck(summary: Summary, now: datetime) -> bool:
    """A webhook may be lost, and none tells of a change to someone's rights or to a branch's rules."""
    if summary.state is MergeState.BLOCKED:
        return now - summary.checked_at >= _BLOCKED_FOR
    return summary.state in (MergeState.READY, MergeState.UNCHECKED)


def may_collide(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether changes to these paths may conflict. One side's file may be the other's directory."""

    def with_directories(paths: Collection[str]) -> set[str]:
        return {*paths, *(str(parent) for path in paths for parent in PurePosixPath(path).parents)}

    return not (with_directories(ours).isdisjoint(theirs) and with_directories(theirs).isdisjoint(ours))
