"""Starts each planned experiment once, follows it to its end, and removes its tag."""

import re
from dataclasses import replace
from datetime import timedelta

from bot.features.evidence.model import TRUNK, Experiment, Stage
from bot.features.evidence.policy.ways import STARTS_WITHIN, PushTag, Rerun, has_served, way_to, ways_beside
from bot.features.evidence.tasks.commits import DAY, experiments_of, read_commit
from bot.github.errors import GitHubError
from bot.github.lag import READ_LAG
from bot.model.ci import CANCELLED, PASSING, Run
from bot.model.errors import TryLater
from bot.model.events import PullEvent
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.tasks.ciflow import cancel_run
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status
from bot.tasks.triage.syncing import save_runs, sync_commit
from bot.tasks.triage.upkeep import digest_trunk_commit

# A rerun checks the tag out again, so it stays while further questions about the commit are likely.
_TAG_KEPT = timedelta(hours=6)
_SOMEONE_WAS_FIRST = re.compile("already running|not finished|current attempt", re.IGNORECASE)


# One lock for all, so that replicas cannot overspend together.
@task(lock="experiments", needs_server=True)
def start_experiment(ctx: Context, *, key: str) -> None:
    store = experiments_of(ctx)
    if (experiment := store.get(key)) is None or not experiment.is_open:
        return
    if _is_abandoned(ctx, experiment) or not _is_still_needed(ctx, experiment):
        # After a lost answer, what made it needless may be its own first try.
        if experiment.stage is Stage.PLANNED:
            store.remove(key)
        wake_askers(ctx, experiment)
        return
    spent = store.spent(ctx.now() - DAY, (Stage.SENT, Stage.ENDED))
    if experiment.stage is Stage.PLANNED and spent + experiment.cost > ctx.config.evidence.runs_per_day:
        store.remove(key)
        wake_askers(ctx, experiment)
        return
    if refusal := _obstacle(ctx, experiment):
        _refuse(ctx, experiment, refusal)
        return
    with ctx.db.write():
        store.update(key, stage=Stage.SENT, at=ctx.now())
        ctx.enqueue(follow_experiment.work(ctx.repo, key=key), STARTS_WITHIN.total_seconds())
    _send(ctx, experiment)


@task(lock="experiments", needs_server=True)
def follow_experiment(ctx: Context, *, key: str) -> None:
    """Makes up for lost webhooks, and ends an experiment that is over or that nobody needs."""
    store, history = experiments_of(ctx), CiHistory(ctx.db, ctx.repo)
    if (experiment := store.get(key)) is None or experiment.stage is not Stage.SENT:
        return
    before = history.jobs(experiment.sha)
    sync_commit(ctx, experiment.sha, thorough=False)
    runs = _runs_of(experiment, history.runs(experiment.sha))
    going, abandoned = [run for run in runs if not run.finished], _is_abandoned(ctx, experiment)
    if not runs and ctx.now() < experiment.at + STARTS_WITHIN:
        return
    # A cancelled rerun would take the place of trunk's result, so that one is left to finish.
    if abandoned and (experiment.tag or _is_on_head(experiment)):
        for run in going:
            cancel_run(ctx, run.id)
    if not runs or history.jobs(experiment.sha) != before:
        wake_askers(ctx, experiment)
    quiet = all(run.finished and run.updated_at + _TAG_KEPT <= ctx.now() for run in runs)
    if experiment.tag and (abandoned or quiet):
        ctx.github.contents.delete_ref(f"tags/{experiment.tag}")
        store.update(key, stage=Stage.ENDED)
    elif not experiment.tag and not going:
        store.update(key, stage=Stage.ENDED)


@task(lock="experiments", needs_server=True)
def cut_short(ctx: Context, *, key: str, run_id: int) -> None:
    """Cancels the rest of a tag's run, so that the job that it was pushed for can run again."""
    experiment, history = experiments_of(ctx).get(key), CiHistory(ctx.db, ctx.repo)
    run = ctx.github.actions.run(run_id)
    save_runs(ctx, [run])
    if experiment and run.finished:
        wake_askers(ctx, experiment)
    elif experiment and has_served(experiment, run, history.jobs(run.sha)):
        cancel_run(ctx, run.id)


@task(lock="sweep/experiments", priority=Priority.SWEEP, needs_server=True)
def sweep_experiments(ctx: Context) -> None:
    history = CiHistory(ctx.db, ctx.repo)
    for one in experiments_of(ctx).open():
        runs = _runs_of(one, history.runs(one.sha))
        resting = runs and all(run.finished for run in runs)
        if one.stage is Stage.PLANNED:
            ctx.enqueue(start_experiment.work(ctx.repo, key=one.key))
        elif not (one.tag and resting and ctx.now() < max(run.updated_at for run in runs) + _TAG_KEPT):
            ctx.enqueue(follow_experiment.work(ctx.repo, key=one.key))


def stop_for_pull(ctx: Context, event: PullEvent) -> None:
    if event.action in ("closed", "synchronize") and not ctx.settings.serverless:
        for one in experiments_of(ctx).open():
            if event.pull.number in one.pulls:
                ctx.enqueue(follow_experiment.work(ctx.repo, key=one.key))


def wake_askers(ctx: Context, experiment: Experiment) -> None:
    delay = READ_LAG.total_seconds()
    for number in experiment.pulls:
        ctx.enqueue(refresh_status.work(ctx.repo, number=number), delay)
    if not _is_on_head(experiment):
        ctx.enqueue(digest_trunk_commit.work(ctx.repo, sha=experiment.sha), delay)


def is_on_trunk(ctx: Context, sha: str) -> bool:
    """A tag runs the commit's code with secrets, so GitHub is asked each time."""
    return ctx.github.contents.merge_base(ctx.repository.default_branch, sha) == sha


def _is_on_head(experiment: Experiment) -> bool:
    return any(one.run_id for one in experiment.wants)


def _is_abandoned(ctx: Context, experiment: Experiment) -> bool:
    heads = {
        f"{pull.number}@{pull.head_sha}" for pull in map(ctx.known_pull, experiment.pulls) if pull.is_open
    }
    return not (heads | {TRUNK}) & set(experiment.askers)


def _is_still_needed(ctx: Context, experiment: Experiment) -> bool:
    """By what GitHub says now: the plan rested on webhooks, which may be late or lost."""
    if experiment.run_id:
        save_runs(ctx, [ctx.github.actions.run(experiment.run_id)])
    sync_commit(ctx, experiment.sha, thorough=False)
    commit = read_commit(ctx, experiment.sha, as_trunk=not _is_on_head(experiment))
    others = [one for one in commit.experiments if one.key != experiment.key]
    commit = replace(commit, experiments=others)
    ways = (way for one in experiment.wants for way in (way_to(one, commit), *ways_beside(one, commit)))
    return not experiment.wants or any(
        isinstance(way, Rerun | PushTag) and way.key == experiment.key for way in ways
    )


def _obstacle(ctx: Context, experiment: Experiment) -> str | None:
    if experiment.tag is None:
        return None
    if not is_on_trunk(ctx, experiment.sha):
        return f"that commit is not on {ctx.repository.default_branch}"
    if experiment.stage is Stage.PLANNED and ctx.github.contents.ref(f"tags/{experiment.tag}"):
        return "someone else has already pushed the evidence tag"
    return None


def _send(ctx: Context, experiment: Experiment) -> None:
    try:
        if experiment.tag is None:
            _rerun(ctx, experiment)
        elif experiment.stage is Stage.PLANNED or not ctx.github.contents.ref(f"tags/{experiment.tag}"):
            ctx.github.contents.create_ref(f"tags/{experiment.tag}", experiment.sha)
    except GitHubError as error:
        if _SOMEONE_WAS_FIRST.search(error.message):
            raise TryLater("the run was started again meanwhile") from None
        _refuse(ctx, experiment, f"GitHub refused: {error.message}")
    if ctx.settings.shadow:
        _refuse(ctx, experiment, "shadow mode starts nothing")


def _rerun(ctx: Context, experiment: Experiment) -> None:
    """GitHub reruns one job or all that failed. Whatever is left out is asked for again afterwards."""
    actions, history = ctx.github.actions, CiHistory(ctx.db, ctx.repo)
    run = history.run(experiment.run_id or 0)
    assert run is not None
    history.save_jobs(actions.jobs(run))  # No webhook tells of the copies that an earlier rerun made.
    latest = {job.name: job for job in history.jobs(run.sha) if job.run_id == run.id}
    wanted = [latest[one.name] for one in experiment.wants if one.name in latest]
    # A failure may have cancelled the rest of its matrix, and a pull request needs those jobs to run too.
    beside_the_point = PASSING | CANCELLED if _is_on_head(experiment) else PASSING
    failed = [job for job in latest.values() if job.conclusion not in beside_the_point]
    served = [job for job in wanted if job in failed]
    with actions.rerunning(run):
        if served and len(served) * 2 > len(failed):
            actions.rerun_failed(run.id)
        else:
            actions.rerun_job(wanted[0].id)


def _refuse(ctx: Context, experiment: Experiment, refusal: str) -> None:
    experiments_of(ctx).update(experiment.key, stage=Stage.REFUSED, refusal=refusal)
    wake_askers(ctx, experiment)


def _runs_of(experiment: Experiment, runs: list[Run]) -> list[Run]:
    if experiment.tag:
        return [run for run in runs if run.branch == experiment.tag]
    return [run for run in runs if run.id == experiment.run_id and run.attempt > experiment.attempt]
