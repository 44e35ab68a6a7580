"""Reruns chosen jobs. GitHub reruns either one job or all failed ones, and only of a run that has ended."""

from collections import defaultdict
from collections.abc import Iterable

from bot.comments.text import link, text
from bot.config.probot import PROBOT
from bot.github.errors import GitHubError
from bot.model.ci import PASSING, Job, Run
from bot.model.errors import Refusal
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.store.marks import Retries
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.triage.attempts import successors

_WAIT_SECONDS = 30


def request_retry(ctx: Context, pull: Pull, jobs: Iterable[Job], *, key: str, by: str) -> None:
    """`key` names the request, which counts once however often it is made."""
    history, retries = CiHistory(ctx.db, ctx.repo), Retries(ctx.db, ctx.repo)
    names: defaultdict[int, list[str]] = defaultdict(list)
    for job in jobs:
        if job.run_id:
            names[job.run_id].append(job.name)
    with ctx.db.write():
        if retries.has(key):
            return
        retries.add(key, pull.head_sha, by, ctx.now())
        for run in history.runs(pull.head_sha):
            if run.id in names:
                _enqueue(ctx, pull.number, run.id, run.attempt, names[run.id])


def retry_infrastructure(ctx: Context, pull: Pull, report: Report) -> None:
    """Once for each run of a workflow in `retryable_workflows`, when it has ended."""
    faults = [
        judged.job
        for judged in report.jobs
        if judged.findings and judged.job.failed and all(found.infrastructure for found in judged.findings)
    ]
    if not faults or not pull.is_open:
        return
    retryable = tuple(name.casefold() for name in ctx.file(PROBOT).retryable_workflows)
    for run in CiHistory(ctx.db, ctx.repo).runs(pull.head_sha):
        own = [job for job in faults if job.run_id == run.id]
        if own and run.finished and run.attempt == 1 and run.workflow.casefold().startswith(retryable):
            request_retry(ctx, pull, own, key=f"automatic:{run.id}", by="")


@task(lock="rerun/{run_id}", priority=Priority.COMMAND)
def rerun_jobs(ctx: Context, *, number: int, run_id: int, attempt: int, names: list[str]) -> None:
    """Reruns those of the named jobs that have not run again since `attempt`, for whatever reason."""
    stored, pull = CiHistory(ctx.db, ctx.repo).run(run_id), ctx.known_pulls.get(number)
    if stored is None or pull is None or not pull.is_open or pull.head_sha != stored.sha:
        return
    run = ctx.github.actions.run(run_id) if stored.finished else stored
    if not run.finished:
        _enqueue(ctx, number, run_id, attempt, names, delay=_WAIT_SECONDS)
    elif not run.awaits_approval:
        _enqueue(ctx, number, run_id, run.attempt + 1, _rerun(ctx, run, attempt, names), delay=_WAIT_SECONDS)


def _rerun(ctx: Context, run: Run, since: int, names: list[str]) -> list[str]:
    """Returns the names that must wait for the next attempt."""
    jobs = ctx.github.actions.jobs(run)
    replaced = successors(jobs)
    failed = [job for job in jobs if job not in replaced and job.conclusion not in PASSING]
    # A later attempt lists the jobs that it left alone too, with their old times.
    earlier = {(job.name, job.started_at, job.completed_at) for job in jobs if job.attempt <= since}
    untouched = [job for job in failed if (job.name, job.started_at, job.completed_at) in earlier]
    chosen = sorted((job for job in untouched if job.name in names), key=lambda job: names.index(job.name))
    try:
        if not failed and run.attempt <= since and run.workflow in names and run.conclusion not in PASSING:
            ctx.github.actions.rerun(run.id)
        elif chosen and len(chosen) == len(failed):
            ctx.github.actions.rerun_failed(run.id)
        elif chosen:
            ctx.github.actions.rerun_job(chosen[0].id)
            return [job.name for job in chosen[1:]]
    except GitHubError as error:
        workflow = link(text(run.workflow), run.html_url)
        raise Refusal(f"GitHub would not rerun {workflow}: {text(error.message)}") from None
    return []


def _enqueue(
    ctx: Context, number: int, run_id: int, attempt: int, names: list[str], delay: float = 0
) -> None:
    if names:
        ctx.enqueue(
            rerun_jobs.work(ctx.repo, number=number, run_id=run_id, attempt=attempt, names=names), delay
        )
