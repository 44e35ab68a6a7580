"""Ties a pull request to the waiting merges, higher in its stack, that would land it."""

from contextlib import suppress

from bot.features.stacks import comments, policy
from bot.github.errors import NotFound
from bot.github.lag import READ_LAG
from bot.model.events import PullEvent, ReviewEvent
from bot.model.merging import Merge
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.policy.ghstack import has_stack_branch
from bot.store.merges import Merges
from bot.tasks.context import Context
from bot.tasks.merging.merge import wake
from bot.tasks.merging.signals import is_worth_a_look, wake_merges
from bot.tasks.merging.waiting import waiting_merges


def wake_merges_above(ctx: Context, event: PullEvent | ReviewEvent) -> None:
    for merge in _merges_above(ctx, event.pull):
        wake(ctx, merge)
        if isinstance(event, ReviewEvent):
            ctx.enqueue(wake_merges.work(ctx.repo, number=merge.number), READ_LAG.total_seconds())


def wake_merges_above_on_report(ctx: Context, pull: Pull, report: Report) -> None:
    for merge in _merges_above(ctx, pull):
        if is_worth_a_look(merge, report):
            wake(ctx, merge)


def stack_notices(ctx: Context, pull: Pull) -> list[Notice]:
    return [comments.waiting_above(merge) for merge in _merges_above(ctx, pull)]


def _merges_above(ctx: Context, pull: Pull) -> list[Merge]:
    if not has_stack_branch(pull):
        return []
    for number in policy.listed_above(pull) if ctx.settings.serverless else ():
        with suppress(NotFound):  # Anyone can put a number into a description.
            waiting_merges(ctx, number)  # It takes them up from their comments.
    return Merges(ctx.db, ctx.repo).above(pull.number)
