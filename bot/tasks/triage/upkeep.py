"""Keeps trunk's history and the honoured issues current, and makes up for lost webhooks."""

from datetime import datetime, timedelta

from bot.github.errors import NotFound
from bot.github.lag import wait_until_shown
from bot.model.pulls import Pull
from bot.model.verdicts import State
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.store.marks import HonouredIssues
from bot.store.reports import Reports, ReportSummary
from bot.store.trunk import Syncs, TrunkCommits
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage import issues, record
from bot.tasks.triage.backfill import ACTIVE_FOR, start_backfill
from bot.tasks.triage.reading_logs import read_logs
from bot.tasks.triage.reading_reports import read_reports
from bot.tasks.triage.retrying import retry_trunk_if_due
from bot.tasks.triage.status import check_status, rebuild_status, refresh_status
from bot.tasks.triage.syncing import HISTORY_COMMITS, is_trunk, sync_commit, sync_trunk_commits
from bot.tasks.triage.time_outs import find_time_outs

_BACKFILLED_COMMITS = 20
# An outage fails hundreds of jobs alike. Those that a pull request is compared with are read on demand.
_LOGS_PER_COMMIT = 60
_BYSTANDER_SECONDS = 60


@task(lock="trunk")
def follow_trunk(ctx: Context) -> None:
    _follow(ctx)


def _follow(ctx: Context) -> None:
    store = TrunkCommits(ctx.db, ctx.repo)
    before = [commit.sha for commit in store.latest(HISTORY_COMMITS)]
    sync_trunk_commits(ctx)
    after = {commit.sha for commit in store.latest(HISTORY_COMMITS)}
    if before and before[0] not in after:
        judge_anew(ctx, ctx.repository.default_branch)
    # A job that ended before its commit was known as trunk's has had no place in trunk's history so far.
    early = CiHistory(ctx.db, ctx.repo).trunk_jobs(after.difference(before))
    for sha in sorted({job.sha for job in early if job.succeeded or job.failed}):
        ctx.enqueue(digest_trunk_commit.work(ctx.repo, sha=sha))


def judge_anew(ctx: Context, branch: str) -> None:
    """After a branch was rewritten, when pull requests' merge bases may no longer be on it."""
    summaries = Reports(ctx.db, ctx.repo).of_open_pulls()
    for pull in ctx.known_pulls.open():
        summary = summaries.get(pull.number)
        compared_with = pull.base_ref if is_trunk(ctx, pull.base_ref) else ctx.repository.default_branch
        if summary and summary.has_failures and compared_with == branch:
            ctx.enqueue(rebuild_status.work(ctx.repo, number=pull.number))


@task(lock="trunk/{sha}")
def digest_trunk_commit(ctx: Context, *, sha: str) -> None:
    """Finds the causes of a trunk commit's failures, and tells the pull requests that they may concern."""
    history = CiHistory(ctx.db, ctx.repo)
    find_time_outs(ctx, sha)
    read_logs(ctx, [job for job in history.trunk_jobs([sha]) if job.failed][:_LOGS_PER_COMMIT])
    read_reports(ctx, [job for job in history.trunk_jobs([sha]) if job.failed])
    record.note_trunk_flakes(ctx, history.trunk_jobs([sha]))
    record.find_wrong_excuses(ctx)
    for area in ctx.services.status_hooks:
        for listener in area.on_trunk:
            listener(ctx)
    for summary in Reports(ctx.db, ctx.repo).of_open_pulls().values():
        if summary.has_failures and ctx.now() - summary.changed_at < ACTIVE_FOR:
            delay = 0 if summary.merge_base == sha else _BYSTANDER_SECONDS
            ctx.enqueue(refresh_status.work(ctx.repo, number=summary.number), delay)


@task(lock="trunk/{sha}", priority=Priority.SWEEP)
def backfill_trunk_commit(ctx: Context, *, sha: str) -> None:
    history = CiHistory(ctx.db, ctx.repo)
    before = history.trunk_jobs([sha])
    sync_commit(ctx, sha, thorough=False)
    if history.trunk_jobs([sha]) != before:
        ctx.enqueue(digest_trunk_commit.work(ctx.repo, sha=sha))
    for run in history.runs(sha):
        # Its webhook may have been lost. What ended before the bot came is left as it is.
        if run.updated_at > ctx.watched.since:
            retry_trunk_if_due(ctx, run)
    if _has_ended(ctx, sha):
        Syncs(ctx.db, ctx.repo).note(sha, ctx.now())


@task(lock="ci-issues")
def review_ci_issue(ctx: Context, *, issue: int, changed_at: datetime | None = None) -> None:
    store = HonouredIssues(ctx.db, ctx.repo)
    try:
        found = ctx.github.issues.get(issue)
        if changed_at and found.updated_at < changed_at:
            wait_until_shown(changed_at, ctx.now())
        changed = issues.review(ctx, found, store.all().get(issue))
    except NotFound:
        store.forget(issue)
        changed = True
    if changed:
        refresh_active_pulls(ctx)


@task(lock="ci-issues", priority=Priority.SWEEP)
def sweep_ci(ctx: Context) -> None:
    """On installation, this is also the backfill."""
    issues_changed = issues.sync_issues(ctx)
    if ctx.config.triage.enabled:
        _sweep_trunk(ctx)
    summaries = Reports(ctx.db, ctx.repo).of_open_pulls()
    backfilled = start_backfill(ctx)
    for pull in ctx.known_pulls.open():
        summary = summaries.get(pull.number)
        if pull.number in backfilled:
            continue
        if _is_due(pull, summary, ctx.now()):
            ctx.enqueue(check_status.work(ctx.repo, number=pull.number))
        elif summary and _rests_on_excuses(summary):
            ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number))
    for number in Reports(ctx.db, ctx.repo).unfinished_on_closed_pulls(ctx.now() - ACTIVE_FOR):
        ctx.enqueue(check_status.work(ctx.repo, number=number))
    if issues_changed:
        refresh_active_pulls(ctx)


def refresh_active_pulls(ctx: Context) -> None:
    """After a change that concerns the whole repository."""
    for summary in Reports(ctx.db, ctx.repo).of_open_pulls().values():
        if _rests_on_excuses(summary) or ctx.now() - summary.changed_at < ACTIVE_FOR:
            ctx.enqueue(refresh_status.work(ctx.repo, number=summary.number))


def _sweep_trunk(ctx: Context) -> None:
    _follow(ctx)
    for commit in TrunkCommits(ctx.db, ctx.repo).latest(_BACKFILLED_COMMITS):
        synced_at = Syncs(ctx.db, ctx.repo).last(commit.sha)
        # A commit without runs may only have been read too early.
        recheck = synced_at and synced_at - commit.committed_at < timedelta(minutes=10)
        if synced_at is None or recheck or not _has_ended(ctx, commit.sha):
            ctx.enqueue(backfill_trunk_commit.work(ctx.repo, sha=commit.sha))


def _rests_on_excuses(summary: ReportSummary) -> bool:
    """An excuse can end, and a green check must not outlive it."""
    return summary.state is State.PASSING and summary.has_failures


def _has_ended(ctx: Context, sha: str) -> bool:
    history = CiHistory(ctx.db, ctx.repo)
    return all(run.finished for run in history.runs(sha)) and not history.is_busy(sha)


def _is_due(pull: Pull, summary: ReportSummary | None, now: datetime) -> bool:
    """A quiet pull request is checked at doubling intervals, and a dormant one is left alone."""
    if summary is None or summary.head_sha != pull.head_sha:
        return summary is not None or now - pull.updated_at < ACTIVE_FOR
    if summary.verified_at is None:
        return True
    last_change = max(summary.changed_at, pull.updated_at)
    return now - last_change < ACTIVE_FOR and now - summary.verified_at >= summary.verified_at - last_change
