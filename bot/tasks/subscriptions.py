"""Keeps the `cc` line of issues and pull requests."""

from bot.config.probot import PROBOT
from bot.model.pulls import Issue, Pull
from bot.policy.subscriptions import subscribers, with_cc
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.task import task

_CONSIDERED = Fact("labels considered for cc", bool)
_COPIED = Fact("copied in", list[str])
_BODY_LIMIT = 65_536


@task(lock="description/{number}")
def copy_in_subscribers(ctx: Context, *, number: int, only: str | None = None) -> None:
    source = _listing_issue(ctx)
    listing = ctx.github.issues.find(source) if source else None
    # Read last: GitHub has no conditional edit, so the gap before the write should be short.
    issue = ctx.github.issues.get(number)
    copied = _COPIED.get(ctx, number, None) or []
    # Whoever was taken off the line by hand stays off it.
    names = [
        name
        for name in subscribers(listing.body if listing else "", [only] if only else issue.labels)
        if name not in copied and name.casefold() != f"@{issue.author}".casefold()
    ]
    body = with_cc(issue.body, names)
    if body != issue.body and len(body) <= _BODY_LIMIT:
        ctx.github.issues.update(number, body=body)
    with ctx.db.write():
        _COPIED.put(ctx, number, None, [*copied, *names])
        _CONSIDERED.put(ctx, number, sorted(issue.labels), True)


def copy_in_if_due(ctx: Context, subject: Issue | Pull, added: str | None) -> None:
    """`added` is the label that has just been put on, if one has."""
    if not (subject.labels and _listing_issue(ctx)):
        return
    if ctx.settings.serverless:
        # Nothing tells who was taken off the line, so older labels are not looked at again.
        if added:
            ctx.enqueue(copy_in_subscribers.work(ctx.repo, number=subject.number, only=added))
    elif not _CONSIDERED.get(ctx, subject.number, sorted(subject.labels)):
        ctx.enqueue(copy_in_subscribers.work(ctx.repo, number=subject.number))


def _listing_issue(ctx: Context) -> int | None:
    config = ctx.config.subscriptions
    return (config.issue or ctx.file(PROBOT).tracking_issue) if config.enabled else None
