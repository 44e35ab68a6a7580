"""What wakes the incidents' tasks."""

from bot.features.incidents.store import Blames, Incidents
from bot.features.incidents.tasks.culprits import follow_culprits
from bot.features.incidents.tasks.tracking import announce_incident, is_tracking, track_incidents
from bot.model.events import IssueEvent, PullEvent, ReviewEvent
from bot.model.pulls import Pull
from bot.model.verdicts import Report, Verdict
from bot.model.work import Priority
from bot.tasks.context import Context
from bot.tasks.task import task

# Pull requests that fail alike come in bursts, and each would edit the issue.
_PULLS_SECONDS = 120


def on_trunk(ctx: Context) -> None:
    if is_tracking(ctx):
        ctx.enqueue(track_incidents.work(ctx.repo))


def on_report(ctx: Context, pull: Pull, report: Report) -> None:
    ongoing = Incidents(ctx.db, ctx.repo).ongoing()
    if any(report.incidents or pull.number in one.incident.pulls for one in ongoing):
        ctx.enqueue(track_incidents.work(ctx.repo), _PULLS_SECONDS)
    if not report.having(Verdict.PENDING):
        _wake_for_revert(ctx, pull)


def on_pull(ctx: Context, event: PullEvent | ReviewEvent) -> None:
    _wake_for_revert(ctx, event.pull)


def on_issue(ctx: Context, event: IssueEvent) -> None:
    for one in Incidents(ctx.db, ctx.repo).ongoing():
        if one.posted.number == event.issue.number and one.posted.dismissed == event.issue.is_open:
            ctx.enqueue(announce_incident.work(ctx.repo, key=one.incident.key))
            ctx.enqueue(track_incidents.work(ctx.repo))
    if event.action in ("closed", "unlabeled") and Blames(ctx.db, ctx.repo).unsettled():
        follow_culprits(ctx)


@task(lock="sweep/incidents", priority=Priority.SWEEP, needs_server=True)
def sweep_incidents(ctx: Context) -> None:
    on_trunk(ctx)
    # In shadow mode no issue is ever found, so each sweep would record its opening again.
    for one in () if ctx.settings.shadow else Incidents(ctx.db, ctx.repo).ongoing():
        if one.incident.confirmed:
            ctx.enqueue(announce_incident.work(ctx.repo, key=one.incident.key))
    follow_culprits(ctx)


def _wake_for_revert(ctx: Context, pull: Pull) -> None:
    if any(pull.number in (one.pull, one.revert) for one in Blames(ctx.db, ctx.repo).unsettled()):
        follow_culprits(ctx)
