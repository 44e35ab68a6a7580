"""Finds a pull request's waiting merges, also when the database is newer than they are."""

from bot.comments.merge_state import state_in
from bot.store.merges import Merges, Waiting
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.merging.readiness import merging_is_on

_RECOVERED = Fact("merges-recovered", bool)


def waiting_merges(ctx: Context, number: int) -> list[Waiting]:
    if merging_is_on(ctx):
        _RECOVERED.recall(ctx, number, ctx.watched.since, lambda: _recover(ctx, number))
    return Merges(ctx.db, ctx.repo).waiting(number)


def _recover(ctx: Context, number: int) -> bool:
    for comment in ctx.github.issues.comments(number):
        # Anyone with write access can edit our comments, so they count only if nothing else remains.
        predates_database = ctx.settings.serverless or comment.updated_at <= ctx.watched.since
        merge = state_in(comment.body) if comment.author == ctx.github.login and predates_database else None
        if merge and merge.number == number:
            Merges(ctx.db, ctx.repo).add(merge)
    return True
