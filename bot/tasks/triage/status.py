"""Keeps a pull request's report, status comment and check runs up to date.

While CI runs, the report rests on stored webhooks. GitHub confirms it before it is called finished or green.
"""

from dataclasses import replace

from bot.comments.status import MARKER, counts
from bot.model.ci import Source
from bot.model.pulls import Pull
from bot.model.snapshots import Snapshot, Subject
from bot.model.verdicts import Report
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.store.reports import Reports, StoredReport
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage import record
from bot.tasks.triage.publishing import publish
from bot.tasks.triage.reading_logs import SECOND_TRY_SECONDS, awaits_a_log
from bot.tasks.triage.retrying import retry_infrastructure
from bot.tasks.triage.snapshots import build_snapshot, commit_snapshot, find_merge_base
from bot.tasks.triage.syncing import sync_commit, sync_runs
from bot.triage.verdicts import classify

_LOCK = "status/{number}"


@task(lock=_LOCK)
def refresh_status(ctx: Context, *, number: int) -> None:
    """For any feature whose notices or extra jobs have changed. It is cheap when nothing has."""
    _refresh(ctx, ctx.known_pull(number))


@task(lock=_LOCK, priority=Priority.COMMAND)
def rebuild_status(ctx: Context, *, number: int) -> None:
    """Takes nothing on trust, and writes at once."""
    pull = ctx.pull(number)
    report = fresh_report(ctx, pull)
    _keep(ctx, pull, report, verified=True)
    _show(ctx, pull, report, at_once=True, repair=True)


@task(lock=_LOCK)
def close_status(ctx: Context, *, number: int) -> None:
    """Takes the orders out of a closed pull request's comment. One that has no comment gets none."""
    pull = ctx.known_pull(number)
    if _stored(ctx, pull) or pull.is_open:
        _refresh(ctx, pull)
    elif ctx.config.status.enabled and ctx.github.issues.own_comment(number, MARKER):
        report = fresh_report(ctx, pull)
        _keep(ctx, pull, report, verified=True)
        _show(ctx, pull, report, at_once=True, repair=False)


@task(lock=_LOCK, priority=Priority.SWEEP)
def check_status(ctx: Context, *, number: int) -> None:
    """Makes up for lost webhooks. While workflows run, that takes one request."""
    pull = ctx.known_pull(number)
    _refresh(ctx, pull, doubt=all(run.finished for run in sync_runs(ctx, pull.head_sha)))


def fresh_snapshot(ctx: Context, pull: Pull) -> Snapshot:
    """As GitHub has it now. Works from an empty database, and writes nothing to GitHub."""
    sync_commit(ctx, pull.head_sha, thorough=True)
    return build_snapshot(ctx, pull, find_merge_base(ctx, pull), thorough=True)


def fresh_report(ctx: Context, pull: Pull) -> Report:
    return _reviewed(ctx, pull, classify(fresh_snapshot(ctx, pull)))


def judge_commit(ctx: Context, sha: str, base: str | None, *, branch: str | None = None) -> Report:
    """Any commit against a base on `branch`, by default trunk, as GitHub has it now. Writes nothing there."""
    sync_commit(ctx, sha, thorough=True)
    subject = Subject(0, "", sha, base, repo_url=ctx.repository.html_url)
    return classify(commit_snapshot(ctx, subject, branch=branch, thorough=True))


def last_report(ctx: Context, pull: Pull) -> Report | None:
    """The stored report on the pull request's head commit. Takes no request, and may lag behind."""
    stored = _stored(ctx, pull)
    return stored.report if stored else None


def _stored(ctx: Context, pull: Pull) -> StoredReport | None:
    stored = Reports(ctx.db, ctx.repo).get(pull.number)
    same = stored and (stored.report.pull.head_sha, stored.base_ref) == (pull.head_sha, pull.base_ref)
    return stored if same else None


def _refresh(ctx: Context, pull: Pull, *, doubt: bool = False) -> None:
    stored = _stored(ctx, pull)
    if not pull.is_open and (stored is None or stored.is_final):
        # What it said at the end stays, though writing that may have failed. Passing news is outdated.
        if stored and ctx.config.status.enabled:
            lasting = tuple(notice for notice in stored.report.notices if notice.blocking or notice.details)
            publish(ctx, pull, replace(stored.report, notices=lasting), at_once=True, repair=False)
        return
    merge_base = stored.report.pull.merge_base if stored else None
    report = _judge(ctx, pull, merge_base) if stored and not doubt else None
    verified = report is None or _needs_confirming(ctx, report, stored)
    if report is None or verified:
        seen, pull = pull, ctx.pull(pull.number)
        if doubt and stored and stored.report.incidents:
            merge_base = None  # A forced push may have taken it, and its excuses, off the branch.
        if merge_base is None or (seen.head_sha, seen.base_ref) != (pull.head_sha, pull.base_ref):
            merge_base = find_merge_base(ctx, pull)
        sync_commit(ctx, pull.head_sha, thorough=False)
        report = _judge(ctx, pull, merge_base)
    _keep(ctx, pull, report, verified=verified)
    _show(ctx, pull, report, at_once=False, repair=doubt)


def _judge(ctx: Context, pull: Pull, merge_base: str | None) -> Report:
    return _reviewed(ctx, pull, classify(build_snapshot(ctx, pull, merge_base, thorough=False)))


def _reviewed(ctx: Context, pull: Pull, report: Report) -> Report:
    for review in (review for area in ctx.services.status_hooks for review in area.reviews):
        report = review(ctx, pull, report)
    return report


def _needs_confirming(ctx: Context, report: Report, stored: StoredReport | None) -> bool:
    if _is_confirmed(report, stored):
        return False
    pending = [judged.job for judged in report.running]
    if not pending:
        return True
    # Jobs cannot outlive all runs, so a webhook has been lost.
    runs = CiHistory(ctx.db, ctx.repo).runs(report.pull.head_sha)
    ended = {run.id for run in runs if run.finished}
    return len(ended) == len(runs) and any(
        job.source is Source.JOB and job.run_id in ended for job in pending
    )


def _is_confirmed(report: Report, stored: StoredReport | None) -> bool:
    return stored is not None and stored.verified_at is not None and _states(report) == _states(stored.report)


def _states(report: Report) -> set[tuple[object, ...]]:
    jobs = (judged.job for judged in report.jobs if judged.job.source is not Source.RESULT)
    return {(job.source, job.id, job.attempt, job.conclusion) for job in jobs}


def _keep(ctx: Context, pull: Pull, report: Report, *, verified: bool) -> None:
    store, now, stored = Reports(ctx.db, ctx.repo), ctx.now(), _stored(ctx, pull)
    if stored and stored.report == report:
        if verified:
            store.save(replace(stored, verified_at=now), counts(report))
    else:
        earlier = stored.verified_at if stored and _is_confirmed(report, stored) else None
        with ctx.db.write():
            store.save(StoredReport(report, pull.base_ref, now, now if verified else earlier), counts(report))
            record.note_flakes(ctx, report)
            for area in ctx.services.status_hooks:
                for listener in area.on_report:
                    listener(ctx, pull, report)


def _show(ctx: Context, pull: Pull, report: Report, *, at_once: bool, repair: bool) -> None:
    retry_infrastructure(ctx, pull, report)
    again = refresh_status.work(ctx.repo, number=pull.number)
    if awaits_a_log(ctx, pull.head_sha, [judged.job for judged in report.jobs]):
        ctx.enqueue(again, delay=SECOND_TRY_SECONDS)
    if ctx.config.status.enabled and (wait := publish(ctx, pull, report, at_once=at_once, repair=repair)):
        ctx.enqueue(again, delay=wait)
