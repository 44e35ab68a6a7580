"""Webhook handlers: each stores what it was told, and enqueues what may follow from it."""

from collections.abc import Sequence

from bot.model.ci import CheckRun, Job, Run
from bot.model.events import IssueEvent, PullEvent, PushEvent
from bot.store.ci import CiHistory
from bot.store.marks import HonouredIssues
from bot.tasks.context import Context
from bot.tasks.triage import record
from bot.tasks.triage.issues import is_about_ci
from bot.tasks.triage.retrying import retry_trunk_if_due
from bot.tasks.triage.snapshots import is_ignored
from bot.tasks.triage.status import close_status, last_report, refresh_status
from bot.tasks.triage.syncing import is_trunk, ran_as_trunk, save_runs
from bot.tasks.triage.upkeep import digest_trunk_commit, follow_trunk, judge_anew, review_ci_issue

# Jobs that start and pass change only the counts, so their events are taken together.
_ROUTINE_SECONDS = 20
# A fork's workflows are all held for approval within a moment, and each would look like a final result.
_HELD_RUNS_SECONDS = 3


def hear_pull(ctx: Context, event: PullEvent) -> None:
    pull = event.pull
    if event.action == "closed":
        if report := last_report(ctx, pull):
            record.note_merged(ctx, pull, report)
        ctx.enqueue(close_status.work(ctx.repo, number=pull.number))
    elif event.action in ("opened", "reopened", "synchronize", "edited", "ready_for_review"):
        ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number))


def hear_run(ctx: Context, run: Run) -> None:
    history = CiHistory(ctx.db, ctx.repo)
    known = history.run(run.id)
    if known and known.updated_at == run.updated_at and known.awaits_approval != run.awaits_approval:
        # Times have whole seconds and webhooks no order, so only GitHub knows which state is the later.
        run = ctx.github.actions.run(run.id)
    (run,) = save_runs(ctx, [run])
    if ran_as_trunk(ctx, run) and run.finished:
        _digest(ctx, run.sha)
        retry_trunk_if_due(ctx, run)
    _refresh_pulls(ctx, run.sha, _HELD_RUNS_SECONDS if run.awaits_approval else 0)


def hear_job(ctx: Context, job: Job) -> None:
    hear_jobs(ctx, [job])


def hear_jobs(ctx: Context, jobs: Sequence[Job]) -> None:
    """All of one commit."""
    history, sha = CiHistory(ctx.db, ctx.repo), jobs[0].sha
    history.save_jobs(jobs)
    finished = [job for job in jobs if job.finished]
    are_last = finished and not history.is_busy(sha)
    notable = finished if are_last else [job for job in finished if not job.succeeded]
    runs = map(history.run, {job.run_id for job in notable if job.run_id})
    if any(run and ran_as_trunk(ctx, run) for run in runs):
        _digest(ctx, sha)
    _refresh_pulls(ctx, sha, 0 if notable else _ROUTINE_SECONDS)


def hear_check_run(ctx: Context, entry: CheckRun) -> None:
    if not entry.by_actions:
        hear_status(ctx, entry.check)


def hear_status(ctx: Context, check: Job) -> None:
    if not is_ignored(ctx, check):
        CiHistory(ctx.db, ctx.repo).save_check(check, ctx.now())
        _refresh_pulls(ctx, check.sha, 0)


def hear_push(ctx: Context, event: PushEvent) -> None:
    if event.branch == ctx.repository.default_branch and not event.deleted and ctx.config.triage.enabled:
        ctx.enqueue(follow_trunk.work(ctx.repo))
    elif event.forced and event.branch and is_trunk(ctx, event.branch):
        judge_anew(ctx, event.branch)


def hear_issue(ctx: Context, event: IssueEvent) -> None:
    if is_about_ci(event.issue) or event.issue.number in HonouredIssues(ctx.db, ctx.repo).all():
        ctx.enqueue(
            review_ci_issue.work(ctx.repo, issue=event.issue.number, changed_at=event.issue.updated_at)
        )


def _digest(ctx: Context, sha: str) -> None:
    if ctx.config.triage.enabled:
        ctx.enqueue(digest_trunk_commit.work(ctx.repo, sha=sha))


def _refresh_pulls(ctx: Context, sha: str, delay: float) -> None:
    """By head commit, since a fork's run names no pull request."""
    for pull in ctx.known_pulls.with_head(sha):
        ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number), delay)
