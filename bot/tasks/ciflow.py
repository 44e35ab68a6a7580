"""Keeps `ciflow/x/NUMBER` tags on approved head commits, and cancels the runs that nobody needs."""

from collections.abc import Iterator, Mapping

from bot.comments.lifecycle import ciflow_waits
from bot.config.probot import PROBOT
from bot.github.errors import GitHubError
from bot.model.ci import Run
from bot.model.events import PullEvent
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.ciflow import TagPlan, is_unwanted, own_tags, plan_tags, tagged_pull, wanted_tags
from bot.tasks.approval import commit_is_approved
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status

_HELD = Fact("held tags", list[str])


@task(lock="ciflow/{number}", priority=Priority.COMMAND)
def sync_ciflow(ctx: Context, *, number: int) -> None:
    pull, tags = ctx.pull(number), _tags(ctx)
    plan = plan_tags(pull, _listed(ctx), tags)
    held = _held(ctx, pull, plan)
    for tag in plan.delete:
        ctx.github.contents.delete_ref(f"tags/{tag}")
    for tag in () if held else plan.move:
        if tag in tags:
            ctx.github.contents.move_ref(f"tags/{tag}", pull.head_sha, force=True)
        else:
            ctx.github.contents.create_ref(f"tags/{tag}", pull.head_sha)
    if held != _HELD.get(ctx, number, _basis(pull)):
        with ctx.db.write():
            _HELD.put(ctx, number, _basis(pull), held)
            ctx.enqueue(refresh_status.work(ctx.repo, number=number))


@task(lock="cancel/{number}")
def cancel_unwanted_runs(ctx: Context, *, number: int) -> None:
    known = ctx.known_pull(number)
    tags = [f"{label}/{number}" for label in known.labels if label.startswith("ciflow/")]
    runs = [
        run for name in (known.head_ref, *tags) for run in ctx.github.actions.runs(branch=name, limit=100)
    ]
    if all(run.finished for run in runs):
        return
    # Read after the runs, so that a newer push's runs are never judged by an older head.
    pull = ctx.pull(number)
    for run in runs:
        if is_unwanted(run, pull, _other_heads(ctx, pull, run)):
            cancel_run(ctx, run.id)


def cancel_run(ctx: Context, run_id: int) -> None:
    try:
        ctx.github.actions.cancel(run_id)
    except GitHubError as error:
        if error.status != 409:  # It has just finished.
            raise


@task(lock="sweep/ciflow", priority=Priority.SWEEP)
def sweep_ciflow(ctx: Context) -> None:
    if not (listed := _listed(ctx)):
        return
    tags = _tags(ctx)
    open_pulls = {pull.number: pull for pull in ctx.known_pulls.open()}
    astray = {
        number
        for number, pull in open_pulls.items()
        if (ctx.is_active(pull) or _HELD.get(ctx, number, _basis(pull)))
        and plan_tags(pull, listed, tags) != TagPlan()
    }
    tagged = {number for tag in tags if (number := tagged_pull(tag)) and own_tags(number, listed, tags)}
    # Only pull requests that the bot has seen: it does not clear out what was there before it.
    closed = {number for number in tagged - open_pulls.keys() if ctx.known_pulls.get(number)}
    for number in sorted(astray | closed):
        ctx.enqueue(sync_ciflow.work(ctx.repo, number=number))
    for number in sorted(closed) if _cancels(ctx) else ():
        ctx.enqueue(cancel_unwanted_runs.work(ctx.repo, number=number))


def follow_pull(ctx: Context, event: PullEvent) -> None:
    pull, listed = event.pull, _listed(ctx)
    relabelled = (event.label or "").casefold() in map(str.casefold, listed)
    moved = event.action in ("opened", "reopened", "synchronize") and wanted_tags(pull, listed)
    if relabelled or moved or (event.action == "closed" and listed):
        ctx.enqueue(sync_ciflow.work(ctx.repo, number=pull.number))
    if event.action in ("synchronize", "closed") and _cancels(ctx):
        ctx.enqueue(cancel_unwanted_runs.work(ctx.repo, number=pull.number))


def follow_run(ctx: Context, run: Run) -> None:
    """Approval has no webhook of its own: a held run simply starts."""
    if run.event == "pull_request" and not run.awaits_approval:
        for pull in ctx.known_pulls.with_head(run.sha):
            if wanted_tags(pull, _listed(ctx)) and _HELD.get(ctx, pull.number, _basis(pull)) != []:
                ctx.enqueue(sync_ciflow.work(ctx.repo, number=pull.number))
    number = tagged_pull(run.branch)
    tagged = ctx.known_pulls.get(number) if number else None
    if tagged and _cancels(ctx) and is_unwanted(run, tagged, ()):
        ctx.enqueue(cancel_unwanted_runs.work(ctx.repo, number=tagged.number))


def ciflow_notices(ctx: Context, pull: Pull) -> Iterator[Notice]:
    listed = _listed(ctx)
    if wanted_tags(pull, listed):
        held = _HELD.recall(
            ctx, pull.number, _basis(pull), lambda: _held(ctx, pull, plan_tags(pull, listed, _tags(ctx)))
        )
        if held:
            yield ciflow_waits([tag.rpartition("/")[0] for tag in held], pull.head_sha)


def _listed(ctx: Context) -> list[str]:
    config = ctx.config.ciflow
    return [*ctx.file(PROBOT).ciflow_push_tags, *config.push_tags] if config.enabled else []


def _cancels(ctx: Context) -> bool:
    return ctx.config.ciflow.enabled and ctx.config.ciflow.cancel_superseded


def _tags(ctx: Context) -> Mapping[str, str]:
    return {name.removeprefix("tags/"): sha for name, sha in ctx.github.contents.refs("tags/ciflow").items()}


def _held(ctx: Context, pull: Pull, plan: TagPlan) -> list[str]:
    return list(plan.move) if plan.move and not commit_is_approved(ctx, pull) else []


def _basis(pull: Pull) -> object:
    return (
        pull.head_sha,
        pull.is_open,
        sorted(label for label in pull.labels if label.lower().startswith("ciflow/")),
    )


def _other_heads(ctx: Context, pull: Pull, run: Run) -> list[str]:
    """One branch can be the head of several pull requests."""
    return [
        other.head_sha
        for other in ctx.known_pulls.with_head(run.sha)
        if other.is_open and other.number != pull.number
    ]
