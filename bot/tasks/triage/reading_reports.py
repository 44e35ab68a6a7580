"""Reads failed jobs' JUnit artifacts as soon as they fail, since a verdict must not be given without them."""

from collections.abc import Sequence
from dataclasses import replace

from bot.model.ci import Job, Source
from bot.model.tests import ReportedTests
from bot.store.ci import CiHistory
from bot.tasks.artifacts import fetch_for_failed_jobs
from bot.tasks.context import Context
from bot.triage.reported_tests import reports_of


def read_reports(ctx: Context, jobs: Sequence[Job], *, insist: bool = False) -> list[Job]:
    """`jobs`, with their reports. With `insist`, artifacts are looked for again where there were none."""
    if not ctx.config.artifacts.enabled:
        return list(jobs)
    history = CiHistory(ctx.db, ctx.repo)
    failed = (job for job in jobs if job.failed and job.source is Source.JOB and job.runner)
    due = {job.run_id for job in failed if job.report is None or (insist and not job.report.causes)}
    reports: dict[int, ReportedTests] = {}
    for run in filter(None, map(history.run, sorted(filter(None, due)))):
        own = [job for job in history.jobs(run.sha) if job.run_id == run.id]
        # A rerun's job may be heard of before its run is.
        latest = replace(run, attempt=max([run.attempt, *(job.attempt for job in own)]))
        reports |= reports_of(own, fetch_for_failed_jobs(ctx, latest, own))
        for job in own:
            if job.failed and job.report != reports[job.id]:
                history.save_report(job, reports[job.id], ctx.now())
    is_read = (job.source is Source.JOB and job.id in reports for job in jobs)
    return [
        replace(job, report=reports[job.id]) if read else job for job, read in zip(jobs, is_read, strict=True)
    ]
