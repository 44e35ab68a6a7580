"""Makes an incident's issue say what is stored, and links status comments to it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from bot.features.incidents import comments
from bot.features.incidents.model import LABEL, Incident, Kind, Posted
from bot.features.incidents.policy.cases import fails_with
from bot.features.incidents.store import Blames, Incidents
from bot.model.notices import Notice
from bot.model.pulls import Issue, Pull
from bot.store.ci import CiHistory
from bot.tasks.context import Context
from bot.tasks.own_issues import OwnIssue
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status

LOCK = "incidents"


@task(lock=LOCK, needs_server=True)
def publish_incident(ctx: Context, *, key: str) -> None:
    store = Incidents(ctx.db, ctx.repo)
    if (stored := store.get(key)) is None or not stored.incident.confirmed:
        return
    incident, posted, own = stored.incident, stored.posted, OwnIssue(ctx, LABEL, f"incident:{key}")
    body = comments.body(incident, Blames(ctx.db, ctx.repo).get(incident.culprit))
    if issue := _issue(ctx, own, incident, posted, body):
        own.update(issue, body)
        if incident.ending:
            own.close(issue, comments.farewell(incident))
        now = Posted(issue.number, issue.html_url, dismissed=not (issue.is_open or incident.ending))
    else:
        now = replace(posted, dismissed=posted.number is not None)  # Someone has deleted it.
    said = "" if incident.ending else comments.notice(incident, now.number or 0, now.url).summary
    up_to_date = posted.linked if said == posted.said else ()
    with ctx.db.write():
        store.save_posted(key, replace(now, linked=incident.pulls, said=said))
        for number in sorted(set(incident.pulls) - set(up_to_date)):
            ctx.enqueue(refresh_status.work(ctx.repo, number=number))


def incident_notices(ctx: Context, pull: Pull) -> Iterator[Notice]:
    head_jobs = cache(partial(CiHistory(ctx.db, ctx.repo).jobs, pull.head_sha))
    for one in Incidents(ctx.db, ctx.repo).ongoing() if pull.is_open else ():
        incident, number = one.incident, one.posted.number
        is_outage = incident.kind is Kind.OUTAGE
        if number and (pull.number in incident.pulls if is_outage else fails_with(incident, head_jobs())):
            yield comments.notice(incident, number, one.posted.url)


def pulls_failing_with(ctx: Context, incident: Incident) -> tuple[int, ...]:
    if incident.kind is Kind.OUTAGE:
        return incident.pulls
    signatures = [cause.signature for cause in incident.causes]
    heads, history = Incidents(ctx.db, ctx.repo).heads_showing(signatures), CiHistory(ctx.db, ctx.repo)
    return tuple(number for number in sorted(heads) if fails_with(incident, history.jobs(heads[number])))


def _issue(ctx: Context, own: OwnIssue, incident: Incident, posted: Posted, body: str) -> Issue | None:
    if posted.number:
        return ctx.github.issues.find(posted.number)
    # One that has ended is not worth opening, but a try whose answer was lost may have opened it.
    return own.find() if incident.ending else own.open(comments.title(incident), body)
