"""Runs one piece of work, and decides what becomes of it when it does not finish."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import structlog

from bot.comments import replies
from bot.github.errors import GitHubError, NotInstalled
from bot.metrics import WORK, WORK_SECONDS
from bot.model.errors import DISK_FULL, DISK_FULL_SECONDS, Refusal, TryLater, is_disk_full
from bot.model.work import Priority, Retry, Work
from bot.redaction import redact
from bot.store.failures import Failures
from bot.store.repositories import Repositories
from bot.tasks.context import Context, Services
from bot.tasks.failures import NOTICE_PREFIX, clear_failure, give_up, sync_failure_notice
from bot.tasks.renames import Renamed
from bot.tasks.task import Task, task
from bot.tasks.tracking import follow_rename

log = structlog.get_logger()

# Seconds to wait after each failure. An outage gets about two hours; a fault of ours, two more tries.
_PASSING_FAULT_WAITS = (2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 1800, 1800)
_OWN_FAULT_WAITS = (2, 10)
_CRASH_LIMIT = 5

_Ending = tuple[Literal["done", "refused", "postponed", "retried", "gave_up"], Retry | None]


@task(priority=Priority.COMMAND)
def report(ctx: Context, *, thread: int, key: str, body: str) -> None:
    """A reply as work of its own, so that it is retried. It has no `number`: its failure is not reported."""
    if key.startswith(NOTICE_PREFIX):  # Queued by release 0.1.0, and perhaps outdated by now.
        ctx.enqueue(sync_failure_notice.work(ctx.repo, thread=thread, key=key))
    else:
        ctx.reply(thread, key, body)


class Runner:
    def __init__(self, services: Services, tasks: Mapping[str, Task[Any]]) -> None:
        self._services = services
        self._tasks = tasks

    def __call__(self, work: Work, crashes: int = 0) -> Retry | None:
        started = time.monotonic()
        with structlog.contextvars.bound_contextvars(task=work.task, repo=work.repo, delivery=work.delivery):
            outcome, retry = self._run(Context(self._services, work), crashes)
            seconds = time.monotonic() - started
            log.info("work_ran", outcome=outcome, number=work.number, seconds=round(seconds, 3))
        WORK.labels(work.task, outcome).inc()
        WORK_SECONDS.labels(work.task).observe(seconds)
        return retry

    def _run(self, ctx: Context, crashes: int) -> _Ending:
        work = ctx.work
        if crashes >= _CRASH_LIMIT:
            return self._give_up(ctx, f"the bot's process died {crashes} times while running it")
        try:
            self._tasks[work.task].perform(ctx, work.args)
        except Refusal as refusal:
            self._refuse(ctx, refusal)
            return "refused", None
        except Renamed as renamed:
            return self._follow(ctx, renamed)
        except TryLater as fault:
            if fault.after is None:
                return self._retry(ctx, str(fault), passing=True)
            return self._postpone(ctx, str(fault), fault.after)
        except NotInstalled as error:
            return self._let_go(ctx, error)
        except GitHubError as error:
            return self._retry(ctx, str(error), passing=False)
        except Exception as error:
            if is_disk_full(error):
                return self._postpone(ctx, DISK_FULL, DISK_FULL_SECONDS)
            log.exception("work_crashed")
            return self._retry(ctx, replies.describe_fault(error), passing=False)
        clear_failure(ctx)
        return "done", None

    def _postpone(self, ctx: Context, reason: str, seconds: float) -> _Ending:
        log.info("work_postponed", reason=reason, wait=round(seconds))
        if ctx.work.priority is not Priority.SWEEP or ctx.settings.serverless:
            return "postponed", Retry(ctx.work, seconds)
        # Queued anew, so that it collapses with what each further sweep asks for meanwhile.
        self._services.queue.add(ctx.work, seconds)
        return "postponed", None

    def _follow(self, ctx: Context, renamed: Renamed) -> _Ending:
        ctx.enqueue(follow_rename.work(renamed.name, former=renamed.former, github_id=renamed.github_id))
        return self._postpone(ctx, str(renamed), renamed.after or 0)

    def _let_go(self, ctx: Context, error: NotInstalled) -> _Ending:
        store = Repositories(ctx.db)
        if moved := store.renamed_from(ctx.repo):
            return self._follow(ctx, Renamed(ctx.repo, moved.repository.name, moved.repository.github_id))
        store.deactivate(ctx.repo)
        log.warning("access_lost", reason=str(error))
        if ctx.work.priority > Priority.SWEEP:  # Nobody asked for a sweep, so nothing is lost with it.
            Failures(ctx.db).add(ctx.work, str(error), ctx.now())
        return "gave_up", None

    def _refuse(self, ctx: Context, refusal: Refusal) -> None:
        if ctx.work.number is None:
            Failures(ctx.db).add(ctx.work, str(refusal), ctx.now())
        else:
            key = f"refusal:{ctx.work.id}"
            ctx.enqueue(report.work(ctx.repo, thread=ctx.work.number, key=key, body=redact(str(refusal))))
            clear_failure(ctx)

    def _retry(self, ctx: Context, reason: str, *, passing: bool) -> _Ending:
        work = ctx.work
        left = (
            _PASSING_FAULT_WAITS[work.outages :]
            if passing
            else _OWN_FAULT_WAITS[work.failures - work.outages :]
        )
        if not left:
            return self._give_up(ctx, redact(reason))
        log.warning("work_failed", reason=reason, failures=work.failures + 1, wait=left[0])
        again = replace(work, failures=work.failures + 1, outages=work.outages + passing)
        return "retried", Retry(again, left[0])

    def _give_up(self, ctx: Context, reason: str) -> _Ending:
        log.error("work_gave_up", reason=reason)
        give_up(ctx, reason)
        return "gave_up", None
