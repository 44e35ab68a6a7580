"""Finds out when an outage is over, and then reruns what it hit on trunk."""

from dataclasses import replace

from bot.features.evidence.model import Outage, Progress, Stage, Want
from bot.features.evidence.policy.outages import FORGOTTEN_AFTER, got_past, hit_on, probe_due_at, probes
from bot.features.evidence.policy.ways import executions
from bot.features.evidence.store import Hits, RecentResults
from bot.features.evidence.tasks.commits import DAY, experiments_of, is_on
from bot.features.evidence.tasks.experiments import want_all
from bot.features.evidence.tasks.outages import note_hits, outages, review_hits
from bot.model.ci import Job, Run
from bot.store.ci import CiHistory
from bot.store.trunk import TrunkCommits
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.snapshots import is_ignored

_COMMITS_WATCHED = 20
_PROBE = "to see whether the outage is over"


@task(lock="outages", needs_server=True)
def watch_outages(ctx: Context) -> None:
    review_hits(ctx)
    for outage in outages(ctx) if is_on(ctx) else ():
        _probe(ctx, outage)
    _rerun_trunk(ctx)


def hear_run(ctx: Context, run: Run) -> None:
    if run.finished and not ctx.settings.serverless and Hits(ctx.db, ctx.repo).unsettled():
        ctx.enqueue(watch_outages.work(ctx.repo))


def note_trunk_hits(ctx: Context) -> None:
    if ctx.settings.serverless:
        return
    results = RecentResults(ctx.db, ctx.repo)
    failed = executions(results.failed_on_trunk(ctx.now() - FORGOTTEN_AFTER))
    hits = [hit for job in failed if not is_ignored(ctx, job) and (hit := hit_on(job))]
    if not hits:
        return
    newest = [commit.sha for commit in TrunkCommits(ctx.db, ctx.repo).latest(_COMMITS_WATCHED)]
    ran = {
        (job.sha, job.full_name)
        for job in results.trunk_jobs(newest, {hit.job.family for hit in hits})
        if got_past(job)
    }

    def is_at_tip(job: Job) -> bool:
        return job.sha in newest and not any(
            (sha, job.full_name) in ran for sha in newest[: newest.index(job.sha)]
        )

    if note_hits(ctx, [replace(hit, at_tip=is_at_tip(hit.job)) for hit in hits]):
        ctx.enqueue(watch_outages.work(ctx.repo))


def _probe(ctx: Context, outage: Outage) -> None:
    if (wait := (probe_due_at(outage) - ctx.now()).total_seconds()) > 0:
        ctx.enqueue(watch_outages.work(ctx.repo), wait)
        return
    if _is_being_probed(ctx, outage):
        return
    for job in probes(outage):
        pull = ctx.known_pulls.get(job.pull) if job.pull else None
        if job.pull and not (pull and pull.is_open and pull.head_sha == job.sha):
            continue
        wanted = Want.again(job, on_head=pull is not None)
        standing = want_all(ctx, [wanted], reason=_reason(outage), pull=pull, despite_outage=True)[wanted]
        if standing.progress is Progress.RUNNING:
            return


def _is_being_probed(ctx: Context, outage: Outage) -> bool:
    history = CiHistory(ctx.db, ctx.repo)
    for probe in experiments_of(ctx).open():
        run = history.run(probe.run_id) if probe.run_id and probe.reason == _reason(outage) else None
        if run and (probe.stage is Stage.PLANNED or run.attempt <= probe.attempt or not run.finished):
            return True
    return False


def _reason(outage: Outage) -> str:
    return f"{_PROBE}: {outage.text}"


def _rerun_trunk(ctx: Context) -> None:
    store = Hits(ctx.db, ctx.repo)
    over = {Want.again(hit.job): hit for hit in store.unsettled() if hit.over_at}
    standings = want_all(ctx, list(over), reason="after an outage") if over else {}
    for wanted, hit in over.items():
        done = standings[wanted].progress in (Progress.DONE, Progress.IMPOSSIBLE)
        if done or (hit.over_at and hit.over_at + DAY < ctx.now()):
            store.save(hit, ctx.now(), settled=True)
