"""Keeps triage's track record: flakes, and excused causes that went on to break trunk."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.pulls import Pull
from bot.model.snapshots import Snapshot, Subject
from bot.model.verdicts import Report, Verdict
from bot.store.ci import CiHistory
from bot.store.excuses import ExcusedCause, TrackRecord
from bot.store.trunk import TrunkCommits
from bot.tasks.context import Context
from bot.tasks.triage.syncing import HISTORY_COMMITS
from bot.triage.attempts import recoveries
from bot.triage.trunk import Trunk

_WATCHED_FOR = timedelta(days=7)


def note_flakes(ctx: Context, report: Report) -> None:
    # A partial rerun lists an untouched job again under a new id, and it must not count again.
    originals = {
        _run_of(judged.job): judged.job for judged in sorted(report.jobs, key=lambda one: -one.job.id)
    }
    excused = [
        (
            originals[_run_of(judged.job)],
            judged.findings[0].cause or _described(judged.findings[0].evidence.text),
        )
        for judged in report.having(Verdict.FLAKY)
    ]
    recovered = _recovered(judged.job for judged in report.jobs)
    TrackRecord(ctx.db, ctx.repo).add_flakes([*excused, *recovered], report.pull.number, ctx.now())


def note_trunk_flakes(ctx: Context, jobs: Iterable[Job]) -> None:
    TrackRecord(ctx.db, ctx.repo).add_flakes(_recovered(jobs), None, ctx.now())


def note_merged(ctx: Context, pull: Pull, report: Report) -> None:
    if pull.merge_commit:
        TrackRecord(ctx.db, ctx.repo).add_excused(
            ExcusedCause(
                pull.number, cause.signature, cause.text, found.verdict, pull.merge_commit, ctx.now()
            )
            for judged in report.jobs
            for found in judged.findings
            if judged.verdict.excused and (cause := found.cause) and cause.specific
        )


def find_wrong_excuses(ctx: Context) -> None:
    record, history = TrackRecord(ctx.db, ctx.repo), CiHistory(ctx.db, ctx.repo)
    watched = [one for one in record.excused_since(ctx.now() - _WATCHED_FOR) if not one.broke_trunk_at]
    if not watched:
        return
    shas = [commit.sha for commit in reversed(TrunkCommits(ctx.db, ctx.repo).latest(HISTORY_COMMITS))]
    jobs = history.trunk_jobs(shas, history.families_failing({one.signature for one in watched}, shas))
    trunk = Trunk(Snapshot(Subject(0, "", ""), (), tuple(jobs), trunk_commits=tuple(shas)))
    for excused in watched:
        if sha := trunk.broke_with(excused.signature, excused.merge_commit):
            record.note_breakage(excused, sha)


def _recovered(jobs: Iterable[Job]) -> Iterator[tuple[Job, Cause]]:
    for job in recoveries(jobs):
        yield job, next(iter(job.causes), None) or _described("failed without a legible log")


def _run_of(job: Job) -> object:
    return job.run_id, job.name, job.conclusion, job.started_at, job.completed_at


def _described(text: str) -> Cause:
    return Cause(0, text, signature=text, kind="runner", specific=False)
