"""Gives a status to the pull requests that were open before the bot came, as the budget has room."""

from datetime import datetime, timedelta
from itertools import islice

from bot.model.work import Priority
from bot.store.reports import Reports
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.task import task
from bot.tasks.triage.status import check_status

ACTIVE_FOR = timedelta(days=3)
"""A pull request that has been quiet for longer is left alone."""

_TRIED_AT = Fact("backfill tried", datetime)
_AT_ONCE = 10
_TRIED_AGAIN_AFTER = timedelta(hours=1)
_WAIT_FOR_ROOM_SECONDS = 60


def start_backfill(ctx: Context) -> set[int]:
    """Returns the pull requests that it sees to. The newest need no room: a webhook may have been lost."""
    waiting = _without_status(ctx)
    _check(ctx, waiting[:_AT_ONCE])
    if len(waiting) > _AT_ONCE:
        ctx.enqueue(backfill_statuses.work(ctx.repo))
    return set(waiting)


@task(lock="backfill", priority=Priority.SWEEP, needs_server=True)
def backfill_statuses(ctx: Context) -> None:
    """Queued all at once, they would spend the hour's requests and writes, and live work would have none."""
    if not ctx.github.api.has_room_for_backfill():
        ctx.enqueue(backfill_statuses.work(ctx.repo), _WAIT_FOR_ROOM_SECONDS)
        return
    untried = (number for number in _without_status(ctx) if not _was_tried(ctx, number))
    if numbers := list(islice(untried, _AT_ONCE)):
        _check(ctx, numbers)
        ctx.enqueue(backfill_statuses.work(ctx.repo))


def _without_status(ctx: Context) -> list[int]:
    """The most recently changed first. What shadow mode judged has a report, but no comment."""
    store = Reports(ctx.db, ctx.repo)
    done = store.published_numbers() if ctx.config.status.enabled else store.of_open_pulls()
    return [number for number in ctx.known_pulls.open_numbers(ctx.now() - ACTIVE_FOR) if number not in done]


def _check(ctx: Context, numbers: list[int]) -> None:
    with ctx.db.repeatable(), ctx.db.write():
        for number in numbers:
            _TRIED_AT.put(ctx, number, None, ctx.now())
            ctx.enqueue(check_status.work(ctx.repo, number=number))


def _was_tried(ctx: Context, number: int) -> bool:
    tried_at = _TRIED_AT.get(ctx, number, None)
    return tried_at is not None and ctx.now() - tried_at < _TRIED_AGAIN_AFTER
