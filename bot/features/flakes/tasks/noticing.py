"""Records each test's flakes, and reruns a one-off failure on trunk."""

from datetime import timedelta

from bot.features.evidence.model import Want
from bot.features.evidence.tasks.commits import is_on as evidence_is_on
from bot.features.evidence.tasks.experiments import want_all
from bot.features.flakes import policy
from bot.features.flakes.store import Flakes
from bot.features.flakes.tasks.issues import is_on, review_flaky_tests
from bot.model.ci import Job
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.store.excuses import TrackRecord
from bot.store.trunk_history import trunk_history
from bot.store.viable import ViableRecord
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.triage.history import TrunkHistory

_RERUN_WITHIN = timedelta(days=1)


def note_report(ctx: Context, _pull: Pull, report: Report) -> None:
    if is_on(ctx) and Flakes(ctx.db, ctx.repo).add(policy.flakes_in_report(report, ctx.now())):
        ctx.enqueue(review_flaky_tests.work(ctx.repo))


def note_trunk(ctx: Context) -> None:
    if is_on(ctx) or (evidence_is_on(ctx) and ctx.config.viable_strict.maintained):
        ctx.enqueue(follow_trunk_flakes.work(ctx.repo))


@task(lock="sweep/flakes", priority=Priority.SWEEP, needs_server=True)
def sweep_flakes(ctx: Context) -> None:
    note_trunk(ctx)


@task(lock="trunk-flakes", needs_server=True)
def follow_trunk_flakes(ctx: Context) -> None:
    history = trunk_history(ctx.db, ctx.repo, ctx.now())
    if is_on(ctx):
        # So that the flakes page counts what the issue does.
        TrackRecord(ctx.db, ctx.repo).add_flakes(policy.came_and_went(history), None, ctx.now())
        Flakes(ctx.db, ctx.repo).add(policy.flakes_on_trunk(history, ctx.now()))
        ctx.enqueue(review_flaky_tests.work(ctx.repo))
    wants = [Want.again(job) for job in policy.worth_a_rerun(history) if _matters(ctx, history, job)]
    # The `flakes` key allows these reruns as well as `evidence` does.
    want_all(ctx, wants, reason="a failure on trunk may be a flake", by_hand=is_on(ctx))


def _matters(ctx: Context, history: TrunkHistory, job: Job) -> bool:
    """A rerun is for viable/strict, or to prove a flake."""
    if job.completed_at is None or job.completed_at < ctx.now() - _RERUN_WITHIN:
        return False
    if is_on(ctx) and any(cause.test for cause in job.causes):
        return True
    config, viable = ctx.config.viable_strict, ViableRecord(ctx.db, ctx.repo).get()
    passed_by = viable and viable.sha in history.shas[history.shas.index(job.sha) :]
    run = CiHistory(ctx.db, ctx.repo).run(job.run_id or 0)
    return bool(config.maintained and run and any(map(run.is_of, config.requires)) and not passed_by)
