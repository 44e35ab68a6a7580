"""Periodic work that belongs to no repository."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from bot.github.errors import GitHubError
from bot.model.clock import Clock
from bot.model.errors import TryLater
from bot.store.schedule import Schedule

log = structlog.get_logger()

_RETRY = timedelta(minutes=1)
_LOOK_SECONDS = 0.25


@dataclass(frozen=True)
class Chore:
    name: str
    every: timedelta
    run: Callable[[], object]


def do_chores(chores: Sequence[Chore], schedule: Schedule, clock: Clock, stopping: threading.Event) -> None:
    """Does each at once, since a start may follow downtime, and then takes turns with other replicas."""
    owed = set(chores)
    due = dict.fromkeys(chores, clock())
    while not stopping.is_set():
        for chore in chores:
            if due[chore] <= (now := clock()) and not stopping.is_set():
                wait = _attempt(chore, schedule, now, owed=chore in owed)
                due[chore] = now + (wait or chore.every)
                (owed.add if wait else owed.discard)(chore)
        stopping.wait(_LOOK_SECONDS)


def _attempt(chore: Chore, schedule: Schedule, now: datetime, *, owed: bool) -> timedelta | None:
    """How long to wait before trying again, if that is needed."""
    try:
        if schedule.take_turn(chore.name, now, chore.every) or owed:
            chore.run()
    except TryLater as fault:
        log.warning("chore_postponed", chore=chore.name, reason=str(fault))
        return timedelta(seconds=fault.after) if fault.after else min(_RETRY, chore.every)
    except GitHubError as error:
        log.error("chore_failed", chore=chore.name, reason=str(error))
    except Exception:
        log.exception("chore_failed", chore=chore.name)
    return None
