"""Enters and leaves shadow mode. Nothing begun in it is carried out later, and no live work is lost in it."""

from datetime import datetime

import structlog

from bot.model.errors import InputError
from bot.model.work import QueuedWork
from bot.queue import Queue
from bot.store.commands import refuse_pending_commands
from bot.store.database import Database
from bot.store.failures import Failure, Failures
from bot.store.migrate import changing_schema
from bot.store.shadow import ShadowMode
from bot.store.shelf import Shelf
from bot.tasks.renames import HEARING

log = structlog.get_logger()


def switch_mode(db: Database, queue: Queue, now: datetime, *, shadow: bool) -> None:
    """The mode is the database's, or a process in one mode would take up the other's work."""
    mode = ShadowMode(db)
    if mode.is_on() == shadow and not mode.unnoted_since():
        return
    with changing_schema(db):
        if since := mode.unnoted_since():
            mode.forget_orders_after(since)
            mode.begin(since)
            Shelf(db).put(_take_failures(db, until=since))
        if mode.is_on() == shadow:  # Another replica may have just switched.
            return
        try:
            queue.require_idle()
        except InputError as error:
            raise InputError(f"cannot {'enter' if shadow else 'leave'} shadow mode: {error}") from None
        if shadow:
            Shelf(db).put([*_take_queued(queue, now), *_take_failures(db)])
            mode.begin(now)
        else:
            _go_live(db, queue, mode, now)


def _go_live(db: Database, queue: Queue, mode: ShadowMode, now: datetime) -> None:
    """The first sweep asks again for whatever is still due without anyone's command."""
    period = mode.last_period()
    assert period is not None
    dropped, shelved = [*_take_queued(queue, now), *_take_failures(db)], Shelf(db).take()
    for one in shelved:
        if isinstance(one, Failure):
            Failures(db).add(one.work, one.error, one.failed_at, one.notice)
        else:
            queue.add(one.work, max(0, (one.due_at - now).total_seconds()))
    refuse_pending_commands(db, "it was given in shadow mode.", after=period.began)
    mode.end(now)
    log.info("went_live", work_dropped=len(dropped), work_restored=len(shelved))


def _take_queued(queue: Queue, now: datetime) -> list[QueuedWork]:
    """Oldest first. What only takes in GitHub's news stays, as both modes need it."""
    due, taken = {one.work.id: one.due_at for one in queue.backlog(queue.size())}, []
    for work in queue.clear():
        if work.task in HEARING:
            queue.add(work)
        else:
            taken.append(QueuedWork(work, due.get(work.id, now), running=False))
    return taken


def _take_failures(db: Database, until: datetime | None = None) -> list[Failure]:
    failures = Failures(db)
    listed = (one for one in failures.newest() if until is None or one.failed_at <= until)
    return [one for one in listed if one.work.task not in HEARING and failures.remove(one.work.id)]
