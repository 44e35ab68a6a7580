"""What wakes a waiting merge, and what the status comment says of one."""

from bot.comments import merging as wording
from bot.github.lag import READ_LAG
from bot.model.events import PullEvent, ReviewEvent
from bot.model.merging import Merge
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.verdicts import Report, State, Verdict
from bot.model.work import Priority
from bot.store.merges import Merges
from bot.tasks.context import Context
from bot.tasks.merging.merge import wake
from bot.tasks.merging.waiting import waiting_merges
from bot.tasks.task import task


def wake_on_change(ctx: Context, event: PullEvent | ReviewEvent) -> None:
    for waiting in waiting_merges(ctx, event.pull.number):
        wake(ctx, waiting.merge)
        if isinstance(event, ReviewEvent):
            ctx.enqueue(wake_merges.work(ctx.repo, number=event.pull.number), READ_LAG.total_seconds())


@task()
def wake_merges(ctx: Context, *, number: int) -> None:
    """A second look, since the first may have come before GitHub's reads showed the change."""
    for waiting in Merges(ctx.db, ctx.repo).waiting(number):
        wake(ctx, waiting.merge)


def wake_on_report(ctx: Context, pull: Pull, report: Report) -> None:
    for waiting in Merges(ctx.db, ctx.repo).waiting(pull.number):
        if is_worth_a_look(waiting.merge, report):
            wake(ctx, waiting.merge)


def is_worth_a_look(merge: Merge, report: Report) -> bool:
    """A look costs dozens of requests, so jobs that end while others run are worth one only as news."""
    news = report.state is State.FAILING and not merge.failure_announced
    return bool(news or merge.force_reason or not report.having(Verdict.PENDING))


def merge_notices(ctx: Context, pull: Pull) -> list[Notice]:
    waiting = waiting_merges(ctx, pull.number)
    return [wording.notice(one.merge) for one in waiting if one.merge.waits_for and not one.withdrawn_by]


@task(lock="sweep/merges", priority=Priority.SWEEP)
def wake_waiting_merges(ctx: Context) -> None:
    stored = {waiting.merge.number for waiting in Merges(ctx.db, ctx.repo).waiting()}
    for number in sorted(stored | {pull.number for pull in ctx.known_pulls.open()}):
        for waiting in waiting_merges(ctx, number):
            wake(ctx, waiting.merge)
