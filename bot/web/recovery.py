"""Takes the deliveries that GitHub could not make from the App's log. GitHub never sends them again."""

from collections.abc import Callable
from datetime import timedelta

import structlog

from bot.github.credentials import AppCredentials
from bot.github.hook_log import FailedDelivery, HookLog
from bot.metrics import RECOVERED
from bot.model.errors import InputError, TryLater
from bot.model.events import Delivery
from bot.model.work import Work
from bot.routes.deliveries import work_for
from bot.store.deliveries import Deliveries
from bot.store.schedule import Schedule
from bot.tasks.context import Services
from bot.web.intake import record

log = structlog.get_logger()

_READ_UP_TO = "delivery log read"
# A delivery may appear in the log some minutes after its time.
_OVERLAP = timedelta(minutes=10)
# Fetching costs a request each. Beyond this many, the sweep's listings of a hundred are the cheaper way.
_MOST_JOB_EVENTS = 200
_JOB_EVENTS = ("workflow_job", "check_run", "status")


def recover_deliveries(services: Services, stopping: Callable[[], bool] = lambda: False) -> None:
    """Does nothing with a token, which has no such log: the sweep then repairs all."""
    credentials = services.github.credentials
    if not isinstance(credentials, AppCredentials):
        return
    hook_log, schedule, now = HookLog(credentials), Schedule(services.db), services.clock()
    if (read_up_to := schedule.last(_READ_UP_TO)) is None:
        schedule.note(_READ_UP_TO, read_up_to := now)
    missed: dict[str, FailedDelivery] = {}
    for failed in hook_log.failed_since(read_up_to - _OVERLAP):
        if stopping():
            return
        missed[failed.guid] = failed
    faults = []
    for failed in _worth_fetching([*reversed(missed.values())]):
        if stopping():
            return
        if not Deliveries(services.db).seen(failed.guid) and (fault := _recover(services, hook_log, failed)):
            faults.append(fault)
    if faults:
        raise faults[0]  # The log is read from the same place again, so they get another try.
    schedule.note(_READ_UP_TO, now)


def _recover(services: Services, hook_log: HookLog, failed: FailedDelivery) -> Exception | None:
    """Returns a fault that may be this delivery's alone, so that it holds up no other."""
    try:
        delivery = hook_log.fetch(failed)
    except Exception as fault:
        if isinstance(fault, TryLater) and fault.after is not None:
            raise
        log.warning("delivery_not_recovered", delivery=failed.guid, reason=str(fault))
        return fault
    if delivery:
        record(services, [(delivery, _work_or_none(delivery))])
        RECOVERED.inc()
        log.info("delivery_recovered", delivery=delivery.id, kind=delivery.event)
    return None


def _worth_fetching(missed: list[FailedDelivery]) -> list[FailedDelivery]:
    others = [one for one in missed if one.event not in _JOB_EVENTS]
    return missed if len(missed) - len(others) <= _MOST_JOB_EVENTS else others


def _work_or_none(delivery: Delivery) -> list[Work]:
    try:
        return work_for(delivery)
    except InputError as error:
        log.warning("delivery_malformed", delivery=delivery.id, reason=str(error))
        return []
