"""Takes part in judging a pull request: starts what would settle its failures, and says so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.features.evidence import comments
from bot.features.evidence.model import Ask, Hit, Inquiry, Progress, Standing, Want
from bot.features.evidence.policy.inquiries import Circumstances, inquiries
from bot.features.evidence.policy.outages import FORGOTTEN_AFTER, hit_on
from bot.features.evidence.policy.rulings import ruled
from bot.features.evidence.policy.trials import TrunkJobs
from bot.features.evidence.policy.ways import executions
from bot.features.evidence.store import Hits, RecentResults
from bot.features.evidence.tasks.bases import rejudged, tested_bases
from bot.features.evidence.tasks.commits import experiments_of, is_on
from bot.features.evidence.tasks.experiments import want_all
from bot.features.evidence.tasks.outages import note_hits
from bot.features.evidence.tasks.probing import note_trunk_hits, watch_outages
from bot.model.ci import Job, Source
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.verdicts import Report, State, Verdict
from bot.model.work import Priority
from bot.store.excuses import FLAKES_REMEMBERED
from bot.store.reports import Reports
from bot.store.trunk import TrunkCommits
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.task import task
from bot.tasks.triage.publishing import style_for
from bot.tasks.triage.reading_logs import read_logs
from bot.tasks.triage.status import refresh_status
from bot.tasks.triage.syncing import HISTORY_COMMITS

_NEIGHBOURS = 12
"""How many commits on either side of a base, and behind trunk's tip, are looked at."""
_LOGS_READ = 20
_DORMANT_AFTER = timedelta(days=3)


@dataclass(frozen=True)
class Asked:
    """What `verify` was asked for on a head commit."""

    at: datetime
    jobs: dict[str, int]
    """By full name, the id that each had then."""


ASKED = Fact("verify", Asked)


def review(ctx: Context, pull: Pull, report: Report) -> Report:
    if not any(one.job.failed and one.job.source is Source.JOB for one in report.jobs):
        return report
    bases = tested_bases(ctx, pull, report)
    report = rejudged(ctx, pull, report, bases)
    if ctx.settings.serverless:
        return report
    hits, asked = _hits(ctx, pull, report), ASKED.get(ctx, pull.number, pull.head_sha)
    if not (hits or asked or is_on(ctx)):
        return report
    found = inquiries(report, _circumstances(ctx, report, bases, hits, asked))
    acted_on = [one for one in found if is_on(ctx) or (asked and one.job.full_name in asked.jobs)]
    standings = _ask(ctx, pull, acted_on, asked)
    notices = (
        *_outage_notices(ctx, pull, found),
        *comments.notices(report.pull, acted_on, standings, _reruns(ctx, report, hits)),
    )
    acting = {one.job for one in acted_on}
    report = ruled(report, found, standings, acting, probing=is_on(ctx) and pull.is_open)
    return replace(report, notices=(*report.notices, *(notices if pull.is_open else ())))


@task(lock="sweep/evidence", priority=Priority.SWEEP, needs_server=True)
def sweep_inquiries(ctx: Context) -> None:
    """The budget may have room again."""
    for summary in Reports(ctx.db, ctx.repo).of_open_pulls().values() if is_on(ctx) else ():
        recent = ctx.now() - summary.changed_at < _DORMANT_AFTER
        if recent and summary.has_failures and summary.state is not State.PASSING:
            ctx.enqueue(refresh_status.work(ctx.repo, number=summary.number))


def _own_jobs(report: Report) -> list[Job]:
    return executions(one.job for one in report.jobs if one.job.source is Source.JOB)


def _hits(ctx: Context, pull: Pull, report: Report) -> list[Hit]:
    """The head's own, and if it has any, the others that may make an outage with them."""
    own = [
        hit
        for job in _own_jobs(report)
        if (hit := hit_on(replace(job, pull=pull.number, author=pull.author)))
    ]
    if not own:
        return []
    if note_hits(ctx, own):
        ctx.enqueue(watch_outages.work(ctx.repo))
    store = Hits(ctx.db, ctx.repo)
    if is_on(ctx) and not all(hit.outage for hit in store.of([one.job.id for one in own])):
        # Trunk's answer may have come with this job's own, and must be heard before anyone is blamed.
        families = {hit.job.family for hit in own}
        failed = RecentResults(ctx.db, ctx.repo).failed_on_trunk(ctx.now() - FORGOTTEN_AFTER)
        read_logs(ctx, [job for job in failed if job.family in families][-_LOGS_READ:])
        note_trunk_hits(ctx)
    return list(
        {hit.job.id: hit for hit in (*store.unsettled(), *store.of([one.job.id for one in own]))}.values()
    )


def _circumstances(
    ctx: Context, report: Report, bases: dict[int | None, str], hits: Sequence[Hit], asked: Asked | None
) -> Circumstances:
    results = RecentResults(ctx.db, ctx.repo)
    failed = [one.job for one in report.jobs if one.findings and one.job.source is Source.JOB]
    commits = [commit.sha for commit in reversed(TrunkCommits(ctx.db, ctx.repo).latest(HISTORY_COMMITS))]
    near = {*bases.values(), *filter(None, [report.pull.merge_base])}
    for at in [commits.index(sha) for sha in near if sha in commits] + [len(commits)] * bool(hits):
        near.update(commits[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1])
    trunk_jobs = results.trunk_jobs(near, {job.family for job in failed})
    signatures = {cause.signature for job in failed for cause in job.causes}
    flaky = results.flaky(signatures, ctx.now() - FLAKES_REMEMBERED)
    trunk = TrunkJobs(trunk_jobs, commits, failed)
    return Circumstances(trunk, bases, flaky, hits, asked.jobs if asked else {}, asked.at if asked else None)


def _ask(ctx: Context, pull: Pull, found: Sequence[Inquiry], asked: Asked | None) -> dict[Want, Standing]:
    wants = {question.want: question.ask for one in found for question in one.questions}
    if not wants:
        return {}
    latest = max(one.job.completed_at or ctx.now() for one in found)
    if not pull.is_open:
        return dict.fromkeys(wants, Standing(Progress.IMPOSSIBLE, "the pull request is closed"))
    # Turning the key on must not spend the budget on every dormant pull request.
    if asked is None and max(latest, pull.updated_at) < ctx.now() - _DORMANT_AFTER:
        return dict.fromkeys(
            wants, Standing(Progress.IMPOSSIBLE, "the failure is old, so it takes a `verify`")
        )
    reason = "to see " + ", and ".join(dict.fromkeys(wants.values()))
    return want_all(ctx, list(wants), reason=reason, pull=pull, by_hand=asked is not None)


def _reruns(ctx: Context, report: Report, hits: Sequence[Hit]) -> Mapping[Job, Ask]:
    """The jobs that the bot is running again on the head commit."""
    if not (running := [one.job for one in report.having(Verdict.PENDING) if one.job.attempt > 1]):
        return {}
    ours = {(one.run_id, one.attempt + 1) for one in experiments_of(ctx).on(report.pull.head_sha)}
    failures = {(job.run_id, job.name): job for job in _own_jobs(report) if job.failed}
    by_id = {hit.job.id: hit for hit in hits}
    reruns = {}
    for job in running:
        if (job.run_id, job.attempt) in ours and (failure := failures.get((job.run_id, job.name))):
            hit = by_id.get(failure.id)
            after_outage = hit and hit.outage and hit.over_at
            reruns[job] = Ask.AFTER_OUTAGE if after_outage else Ask.MACHINE if hit else Ask.FLAKE
    return reruns


def _outage_notices(ctx: Context, pull: Pull, found: Sequence[Inquiry]) -> Iterator[Notice]:
    mention = style_for(ctx, pull).mention
    for key, outage in {one.outage.key: one.outage for one in found if one.outage}.items():
        jobs = sum(one.outage is not None and one.outage.key == key for one in found)
        yield comments.outage_notice(outage, jobs, pull.number, acting=is_on(ctx), mention=mention)
    if not is_on(ctx) and (jobs := sum(one.was_outage for one in found)):
        yield comments.outage_over(jobs, mention)
