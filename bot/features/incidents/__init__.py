"""The work of CI duty: an issue for each cause that breaks trunk, its culprit, and the revert."""

from bot.features.area import Area, On
from bot.features.incidents.commands import bisect
from bot.features.incidents.tasks import events
from bot.features.incidents.tasks.culprits import follow_culprit
from bot.features.incidents.tasks.publishing import incident_notices, publish_incident
from bot.features.incidents.tasks.tracking import announce_incident, search_by_hand, track_incidents
from bot.github.events import ISSUES, PULL_REQUEST, REVIEW
from bot.tasks.context import StatusHooks

AREA = Area(
    events=(On(ISSUES, events.on_issue), On(PULL_REQUEST, events.on_pull), On(REVIEW, events.on_pull)),
    commands=(bisect,),
    tasks=(track_incidents, announce_incident, publish_incident, search_by_hand, follow_culprit),
    sweeps=(events.sweep_incidents,),
    status=StatusHooks(
        notices=(incident_notices,), on_report=(events.on_report,), on_trunk=(events.on_trunk,)
    ),
)
