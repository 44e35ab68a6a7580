"""Reruns chosen jobs. GitHub reruns either one job or all failed ones, and only of a run that has ended."""

from collections import defaultdict
from collections.abc import Iterable

from bot.comments.text import link, text
from bot.config.probot import PROBOT
from bot.github.errors import GitHubError
from bot.model.ci import FAILING, PASSING, Job, Run
from bot.model.errors import Refusal
from bot.model.pulls import Pull
from bot.model.snapshots import Snapshot, Subject
from bot.model.verdicts import Report
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.store.marks import Retries
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.reading_logs import read_logs
from bot.tasks.triage.syncing import ran_as_trunk
from bot.triage.attempts import successors
from bot.triage.verdicts import classify

_WAIT_SECONDS = 30


def request_retry(ctx: Context, pull: Pull, jobs: Iterable[Job], *, key: str, by: str) -> None:
    """`key` names the request, which counts once however often it is made."""
    _request(ctx, pull.number, pull.head_sha, jobs, key, by)


def retry_infrastructure(ctx: Context, pull: Pull, report: Report) -> None:
    """Once for each run of a workflow in `retryable_workflows`, when it has ended."""
    if pull.is_open:
        _retry_faults(ctx, pull.number, report)


def retry_trunk_if_due(ctx: Context, run: Run) -> None:
    if run.conclusion in FAILING and ran_as_trunk(ctx, run) and _is_retryable(ctx, run):
        ctx.enqueue(retry_trunk_run.work(ctx.repo, run_id=run.id))


@task(lock="rerun/{run_id}")
def retry_trunk_run(ctx: Context, *, run_id: int) -> None:
    """Trunk has no report, so this judges just the one run."""
    history, run = CiHistory(ctx.db, ctx.repo), ctx.github.actions.run(run_id)
    if _is_retryable(ctx, run):
        history.save_jobs(ctx.github.actions.jobs(run))
        jobs = read_logs(ctx, [job for job in history.jobs(run.sha) if job.run_id == run.id], insist=True)
        _retry_faults(ctx, None, classify(Snapshot(Subject(0, "", run.sha), tuple(jobs))))


@task(lock="rerun/{run_id}", priority=Priority.COMMAND)
def rerun_jobs(ctx: Context, *, number: int | None, run_id: int, attempt: int, names: list[str]) -> None:
    """Reruns those of the named jobs that have not run again since `attempt`, for whatever reason.

    A run on trunk has no `number`.
    """
    stored = CiHistory(ctx.db, ctx.repo).run(run_id)
    if stored is None or (number is not None and not _is_head(ctx, number, stored.sha)):
        return
    run = ctx.github.actions.run(run_id) if stored.finished else stored
    if not run.finished:
        _enqueue(ctx, number, run_id, attempt, names, delay=_WAIT_SECONDS)
    elif not run.awaits_approval:
        _enqueue(ctx, number, run_id, run.attempt + 1, _rerun(ctx, run, attempt, names), delay=_WAIT_SECONDS)


def _is_head(ctx: Context, number: int, sha: str) -> bool:
    pull = ctx.known_pulls.get(number)
    return pull is not None and pull.is_open and pull.head_sha == sha


def retryable_workflows(ctx: Context) -> tuple[str, ...]:
    own = ctx.config.triage.retryable_workflows
    return ctx.file(PROBOT).retryable_workflows if own is None else own


def _is_retryable(ctx: Context, run: Run) -> bool:
    return run.finished and run.is_among(retryable_workflows(ctx)) and _ran_only_once(ctx, run)


def _ran_only_once(ctx: Context, run: Run) -> bool:
    """Approving a held run starts its second attempt, though nothing ran in the first."""
    if run.attempt != 2:
        return run.attempt == 1
    jobs = CiHistory(ctx.db, ctx.repo).jobs(run.sha)
    if any((job.run_id, job.attempt) == (run.id, 1) for job in jobs):
        return False
    return ctx.github.actions.attempt(run.id, 1).awaits_approval


def _retry_faults(ctx: Context, number: int | None, report: Report) -> None:
    faults = [
        judged.job
        for judged in report.jobs
        if judged.findings and judged.job.failed and all(found.infrastructure for found in judged.findings)
    ]
    for run in CiHistory(ctx.db, ctx.repo).runs(report.pull.head_sha) if faults else ():
        own = [job for job in faults if job.run_id == run.id]
        if own and _is_retryable(ctx, run):
            _request(ctx, number, run.sha, own, f"automatic:{run.id}", by="")


def _request(ctx: Context, number: int | None, sha: str, jobs: Iterable[Job], key: str, by: str) -> None:
    history, retries = CiHistory(ctx.db, ctx.repo), Retries(ctx.db, ctx.repo)
    names: defaultdict[int, list[str]] = defaultdict(list)
    for job in jobs:
        if job.run_id:
            names[job.run_id].append(job.name)
    with ctx.db.write():
        if retries.has(key):
            return
        retries.add(key, sha, by, ctx.now())
        for run in history.runs(sha):
            if run.id in names:
                _enqueue(ctx, number, run.id, run.attempt, names[run.id])


def _rerun(ctx: Context, run: Run, since: int, names: list[str]) -> list[str]:
    """Returns the names that must wait for the next attempt."""
    actions = ctx.github.actions
    jobs = actions.jobs(run)
    replaced = successors(jobs)
    failed = [job for job in jobs if job not in replaced and job.conclusion not in PASSING]
    # A later attempt lists the jobs that it left alone too, with their old times.
    earlier = {(job.name, job.started_at, job.completed_at) for job in jobs if job.attempt <= since}
    untouched = [job for job in failed if (job.name, job.started_at, job.completed_at) in earlier]
    chosen = sorted((job for job in untouched if job.name in names), key=lambda job: names.index(job.name))
    try:
        if not failed and run.attempt <= since and run.workflow in names and run.conclusion not in PASSING:
            with actions.rerunning(run):
                actions.rerun(run.id)
        elif chosen and len(chosen) == len(failed):
            with actions.rerunning(run):
                actions.rerun_failed(run.id)
        elif chosen:
            with actions.rerunning(run):
                actions.rerun_job(chosen[0].id)
            return [job.name for job in chosen[1:]]
    except GitHubError as error:
        workflow = link(text(run.workflow), run.html_url)
        raise Refusal(f"GitHub would not rerun {workflow}: {text(error.message)}") from None
    return []


def _enqueue(
    ctx: Context, number: int | None, run_id: int, attempt: int, names: list[str], delay: float = 0
) -> None:
    if names:
        ctx.enqueue(
            rerun_jobs.work(ctx.repo, number=number, run_id=run_id, attempt=attempt, names=names), delay
        )
