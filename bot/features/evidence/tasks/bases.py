"""Judges each run against the base that it really tested. A default checkout merges in trunk's tip."""

from dataclasses import replace

from bot.features.evidence.comments import tested_on
from bot.features.evidence.policy.bases import against_tested_base, tip_when_started
from bot.model.ci import Run, Source
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.store.ci import CiHistory
from bot.store.trunk import TrunkCommits
from bot.tasks.context import Context
from bot.tasks.triage.snapshots import commit_snapshot
from bot.tasks.triage.syncing import HISTORY_COMMITS
from bot.tasks.workflow_files import workflow_file
from bot.triage.verdicts import classify


def tested_bases(ctx: Context, pull: Pull, report: Report) -> dict[int | None, str]:
    """By run with a failure, where that is not the merge base."""
    if pull.base_ref != ctx.repository.default_branch or not ctx.config.triage.enabled:
        return {}
    commits = TrunkCommits(ctx.db, ctx.repo).latest(HISTORY_COMMITS)
    shas = [commit.sha for commit in commits]
    if report.pull.merge_base in shas:
        commits = commits[: shas.index(report.pull.merge_base)]
    history = CiHistory(ctx.db, ctx.repo)
    failing = {one.job.run_id for one in report.jobs if one.findings and one.job.source is Source.JOB}
    runs = [run for run in history.runs(pull.head_sha) if run.id in failing and run.event == "pull_request"]
    bases: dict[int | None, str] = {}
    for run in runs:
        earlier = [commit for commit in commits if commit.committed_at <= run.created_at]
        if earlier and (file := workflow_file(ctx, run.path)) and file.tests_the_merge:
            pushes = {one.sha: first for one in earlier[:5] if (first := _first_push(ctx, one.sha))}
            if tip := tip_when_started(run, earlier, pushes):
                bases[run.id] = tip
    return bases


def rejudged(ctx: Context, pull: Pull, report: Report, bases: dict[int | None, str]) -> Report:
    for base in sorted(set(bases.values())):
        subject = replace(report.pull, merge_base=base)
        other = classify(commit_snapshot(ctx, subject, branch=pull.base_ref, description=pull.body))
        theirs = {
            one.job.id: against_tested_base(one)
            for one in other.jobs
            if one.job.source is Source.JOB and bases.get(one.job.run_id) == base
        }
        jobs = (theirs.get(one.job.id, one) if one.job.source is Source.JOB else one for one in report.jobs)
        notice = tested_on(report.pull, base, sorted({one.job.workflow for one in theirs.values()}))
        report = replace(report, jobs=tuple(jobs), notices=(*report.notices, notice))
    return report


def _first_push(ctx: Context, sha: str) -> Run | None:
    runs = CiHistory(ctx.db, ctx.repo).runs(sha)
    return next(
        (run for run in runs if (run.event, run.branch) == ("push", ctx.repository.default_branch)), None
    )
