"""Routes for backend checks."""

from bot.commands.backends import backends
from bot.features.area import Area, On
from bot.github.actions import WORKFLOW_RUN
from bot.github.events import PULL_REQUEST, PUSH
from bot.model.ci import Run
from bot.model.events import PullEvent, PushEvent
from bot.model.work import Priority
from bot.tasks.backend_results import in_use, list_runs
from bot.tasks.backend_status import backend_jobs, backend_notices
from bot.tasks.backends import (
    check_merge_base,
    check_trunk_backends,
    note_runs,
    read_trunk_backends,
    sync_backends,
    sync_if_due,
)
from bot.tasks.context import Context, StatusHooks
from bot.tasks.task import task


def hear_pull(ctx: Context, event: PullEvent) -> None:
    if not in_use(ctx):
        return
    if event.action in ("synchronize", "closed", "reopened"):
        ctx.enqueue(sync_backends.work(ctx.repo, number=event.pull.number))
    elif event.pull.is_open:
        sync_if_due(ctx, event.pull)


def hear_push(ctx: Context, event: PushEvent) -> None:
    if event.branch == ctx.repository.default_branch and in_use(ctx) and ctx.config.backends.on_trunk:
        ctx.enqueue(check_trunk_backends.work(ctx.repo, sha=event.after))


def hear_run(ctx: Context, run: Run) -> None:
    if not in_use(ctx):
        return
    note_runs(ctx, [run])
    if run.event == "pull_request" and not run.awaits_approval:
        for pull in ctx.known_pulls.with_head(run.sha):
            sync_if_due(ctx, pull)


@task(lock="sweep/backends", priority=Priority.SWEEP)
def sweep_backends(ctx: Context) -> None:
    config = ctx.config.backends
    if not in_use(ctx):
        return
    note_runs(ctx, list_runs(ctx))
    for pull in ctx.known_pulls.open():
        if ctx.is_active(pull):
            sync_if_due(ctx, pull)
    if config.on_trunk and (tip := ctx.github.contents.ref(f"heads/{ctx.repository.default_branch}")):
        ctx.enqueue(check_trunk_backends.work(ctx.repo, sha=tip))


AREA = Area(
    events=(On(PULL_REQUEST, hear_pull), On(PUSH, hear_push), On(WORKFLOW_RUN, hear_run)),
    commands=(backends,),
    tasks=(sync_backends, check_trunk_backends, check_merge_base, read_trunk_backends),
    sweeps=(sweep_backends,),
    status=StatusHooks(notices=(backend_notices,), extra_jobs=(backend_jobs,)),
)
