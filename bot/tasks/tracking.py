"""Keeps what is stored of pull requests and configuration in step with GitHub."""

from dataclasses import replace

from bot.model.events import PullEvent, PushEvent
from bot.model.work import Priority
from bot.store.repositories import Repositories
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.status import close_status


def remember_pull(ctx: Context, event: PullEvent) -> None:
    known = ctx.known_pulls.get(event.pull.number)
    if known and known.updated_at == event.pull.updated_at and known != event.pull:
        # Times have whole seconds and webhooks no order, so only GitHub knows which state is the later.
        ctx.pull(event.pull.number)
    else:
        ctx.known_pulls.save(event.pull)


def sync_open_pulls(ctx: Context) -> None:
    still_open = {pull.number: pull for pull in ctx.github.pulls.where("open")}
    known = {pull.number: pull for pull in ctx.known_pulls.open()}
    with ctx.db.write():
        for number, pull in still_open.items():
            if known.get(number) != pull:
                ctx.known_pulls.save(pull)
    for number in known.keys() - still_open.keys():
        # GitHub deletes spam outright.
        closed = ctx.github.pulls.find(number)
        with ctx.db.write():
            ctx.known_pulls.save(closed or replace(known[number], is_open=False))
            if closed:
                ctx.enqueue(close_status.work(ctx.repo, number=number))


@task(priority=Priority.COMMAND)
def hide_repository(ctx: Context) -> None:
    """Needs no request, so neither an outage nor a spent budget keeps a private repository's pages open."""
    Repositories(ctx.db).make_private(ctx.repo)


@task(lock="rename", priority=Priority.COMMAND)
def follow_rename(ctx: Context, *, former: str, github_id: int | None) -> None:
    """Also after a transfer to another owner."""
    ctx.names.follow(former, ctx.repo, github_id)
    if Repositories(ctx.db).get(former) is None:
        ctx.services.mirrors.discard(former)
    ctx.refresh_repository()
    sync_open_pulls(ctx)  # They name the repository that their branch is in.


def outdate_config(ctx: Context, event: PushEvent) -> None:
    if event.branch == ctx.repository.default_branch:
        ctx.refresh_repository()
