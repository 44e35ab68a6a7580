"""How any feature asks for a job's result.

Ask on every pass: it takes no request until something must be started, and nothing is started twice. A want
is not stored, so one that is no longer repeated lapses. The result comes back as an ordinary job.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from bot.comments.text import count
from bot.features.evidence.model import TRUNK, Experiment, Progress, Stage, Standing, Want
from bot.features.evidence.policy.ways import CutShort, Join, PushTag, Rerun, allowance, way_to, ways_beside
from bot.features.evidence.tasks.commits import (
    DAY,
    experiments_of,
    is_on,
    read_commit,
    runs_started_by,
)
from bot.features.evidence.tasks.outages import outages
from bot.features.evidence.tasks.starting import cut_short, start_experiment
from bot.model.pulls import Pull
from bot.tasks.context import Context


def want(
    ctx: Context,
    sha: str,
    workflow: str,
    name: str,
    *,
    reason: str,
    since: datetime | None = None,
    after: int = 0,
    by_hand: bool = False,
) -> Standing:
    """A result of this job on this trunk commit. `reason` is plain text, for the operations page."""
    wanted = Want(sha, workflow, name, since, after)
    return want_all(ctx, [wanted], reason=reason, by_hand=by_hand)[wanted]


def want_all(
    ctx: Context,
    wants: Sequence[Want],
    *,
    reason: str,
    pull: Pull | None = None,
    by_hand: bool = False,
    despite_outage: bool = False,
) -> dict[Want, Standing]:
    """Jobs of one run that are asked for together may share a rerun.

    Unless someone asked `by_hand`, it takes the `evidence` key. What only `pull` wants stops when that closes
    or moves.
    """
    if ctx.settings.serverless or not (by_hand or is_on(ctx)):
        return dict.fromkeys(wants, Standing(Progress.IMPOSSIBLE, "experiments are not turned on"))
    asker = f"{pull.number}@{pull.head_sha}" if pull else TRUNK
    places = {(one.sha, one.run_id is None) for one in wants}
    commits = {(sha, as_trunk): read_commit(ctx, sha, as_trunk=as_trunk) for sha, as_trunk in places}
    standings: dict[Want, Standing] = {}
    to_start: defaultdict[Rerun | PushTag, list[Want]] = defaultdict(list)
    for one in dict.fromkeys(wants):
        match way_to(one, commits[one.sha, one.run_id is None]):
            case Standing() as standing:
                standings[one] = standing
            case Join(experiment, url):
                if asker not in experiment.askers or experiment.lacks(one):
                    experiments_of(ctx).update(experiment.key, asker=asker, wants=[one])
                standings[one] = Standing(Progress.RUNNING, url=url)
            case CutShort(experiment, run):
                ctx.enqueue(cut_short.work(ctx.repo, key=experiment.key, run_id=run.id))
                standings[one] = Standing(Progress.WAITING, "its workflow is being stopped", run.html_url)
            case way:
                to_start[way].append(one)
    doubled = [one for one in wants if one.side_by_side > 1]
    lasting = outages(ctx) if to_start or doubled else ()
    hit = {(job.workflow, job.name) for outage in lasting for job in outage.jobs}
    for way, asked in to_start.items():
        standings |= dict.fromkeys(asked, Standing(Progress.WAITING, "an outage would fail it"))
        if served := [one for one in asked if despite_outage or (one.workflow, one.name) not in hit]:
            standings |= dict.fromkeys(served, plan(ctx, way, served[0].sha, served, reason, asker))
    for one in doubled:
        if standings[one].progress.is_coming and (one.workflow, one.name) not in hit:
            for beside in ways_beside(one, read_commit(ctx, one.sha, as_trunk=True))[:1]:
                plan(ctx, beside, one.sha, [one], reason, asker)
    return standings


def plan(
    ctx: Context, way: Rerun | PushTag, sha: str, wants: Sequence[Want], reason: str, asker: str
) -> Standing:
    store, now, config = experiments_of(ctx), ctx.now(), ctx.config.evidence
    run = way.run if isinstance(way, Rerun) else None
    tag = None if run else config.tag_for(sha)
    cost = runs_started_by(ctx, tag) if tag else 1
    spent = store.spent(now - DAY, (Stage.PLANNED, Stage.SENT, Stage.ENDED))
    if spent + cost > allowance(config.runs_per_day, for_trunk=asker == TRUNK):
        return Standing(
            Progress.OVER_BUDGET, f"the day's budget of {count(config.runs_per_day, 'run')} is spent"
        )
    run_id, attempt = (run.id, run.attempt) if run else (None, 0)
    experiment = Experiment(way.key, sha, tuple(wants), reason, (asker,), now, cost, run_id, attempt, tag)
    with ctx.db.write():
        if store.add(experiment):
            ctx.enqueue(start_experiment.work(ctx.repo, key=way.key))
        else:
            store.update(way.key, asker=asker, wants=wants)
    return Standing(Progress.RUNNING, url=run.html_url if run else None)
