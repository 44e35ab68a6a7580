"""Enters and leaves shadow mode. Nothing that was begun in it is carried out afterwards."""

from datetime import datetime

import structlog

from bot.model.errors import InputError
from bot.queue import Queue
from bot.store.commands import refuse_pending_commands
from bot.store.database import Database
from bot.store.failures import Failures
from bot.store.migrate import changing_schema
from bot.store.shadow import ShadowMode
from bot.tasks.renames import HEARING

log = structlog.get_logger()


def switch_mode(db: Database, queue: Queue, now: datetime, *, shadow: bool) -> None:
    """The mode is the database's, or a process in one mode would take up the other's work."""
    mode = ShadowMode(db)
    if mode.is_on() == shadow:
        return
    with changing_schema(db):
        if mode.is_on() == shadow:  # Another replica has just switched.
            return
        try:
            queue.require_idle()
        except InputError as error:
            raise InputError(f"cannot {'enter' if shadow else 'leave'} shadow mode: {error}") from None
        now = now.replace(microsecond=0)  # It is compared with GitHub's times, which are whole seconds.
        if shadow:
            mode.begin(now)
        else:
            _go_live(db, queue, mode, now)


def _go_live(db: Database, queue: Queue, mode: ShadowMode, now: datetime) -> None:
    """The first sweep asks again for whatever is still due without anyone's command."""
    period, failures = mode.last_period(), Failures(db)
    assert period is not None
    waiting = queue.clear()
    for work in waiting:
        if work.task in HEARING:
            queue.add(work)
    for failure in failures.newest():
        if failure.failed_at >= period.began and failure.work.task not in HEARING:
            failures.remove(failure.work.id)
    refuse_pending_commands(db, "it was given in shadow mode.")
    mode.end(now)
    log.info("went_live", work_dropped=sum(work.task not in HEARING for work in waiting))
