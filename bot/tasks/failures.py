"""Work that gave up: one row in the list, and one notice on its pull request for as long as that stands."""

from collections.abc import Collection
from dataclasses import replace

import structlog

from bot.comments import replies
from bot.comments.text import marker
from bot.github.errors import GitHubError
from bot.model.errors import TryLater
from bot.model.work import Priority
from bot.queue import Queue
from bot.store.database import Database
from bot.store.failures import Failure, Failures
from bot.tasks.context import Context
from bot.tasks.task import task

log = structlog.get_logger()

NOTICE_PREFIX = "gave-up:"
_OUTAGE_SECONDS = 120


@task(lock="notice/{key}", priority=Priority.COMMAND)
def sync_failure_notice(ctx: Context, *, thread: int, key: str) -> None:
    """Outwaits any outage, and never gives up itself: the failure that it tells of is listed already."""
    try:
        if failure := Failures(ctx.db).with_notice(key):
            ctx.reply(thread, key, replies.gave_up(failure.work.task, failure.error))
        elif stale := ctx.github.issues.own_comment(thread, marker(key)):
            ctx.github.issues.delete_comment(stale.id)
    except TryLater as fault:
        raise TryLater(str(fault), fault.after or _OUTAGE_SECONDS) from None
    except GitHubError as error:
        log.warning("notice_refused", reason=str(error))


def give_up(ctx: Context, reason: str) -> None:
    notice = None if ctx.work.number is None else f"{NOTICE_PREFIX}{ctx.work.fingerprint}"
    with ctx.db.write():
        _sync_notice(ctx.services.queue, Failures(ctx.db).add(ctx.work, reason, ctx.now(), notice))


def clear_failure(ctx: Context) -> None:
    """After work has finished. Equal work that gave up earlier has nothing left to do."""
    if failure := Failures(ctx.db).of(ctx.work):
        with ctx.db.write():
            Failures(ctx.db).remove(failure.work.id)
            _sync_notice(ctx.services.queue, failure)


def retry_failed(db: Database, queue: Queue, ids: Collection[str]) -> list[Failure]:
    """Queues failed work again, oldest first, and returns it. An id that is no longer listed is skipped."""
    store, retried = Failures(db), []
    with db.write():
        for failure in reversed(store.newest()):
            if failure.work.id in ids and store.remove(failure.work.id):
                queue.add(replace(failure.work, failures=0, outages=0))
                _sync_notice(queue, failure)
                retried.append(failure)
    return retried


def _sync_notice(queue: Queue, failure: Failure) -> None:
    work = failure.work
    if failure.notice and work.number is not None:
        notice = sync_failure_notice.work(work.repo, thread=work.number, key=failure.notice)
        queue.add(replace(notice, delivery=work.delivery))
