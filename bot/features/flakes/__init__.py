"""A flaky test's life: its issue, its quarantine and their end, and reruns on trunk. See docs/flakes.md."""

from bot.features.area import Area, On
from bot.features.flakes.commands import change_quarantine, quarantine
from bot.features.flakes.tasks import issues, noticing
from bot.github.events import ISSUES
from bot.tasks.context import StatusHooks

AREA = Area(
    events=(On(ISSUES, issues.follow_issue),),
    commands=(quarantine,),
    tasks=(noticing.follow_trunk_flakes, issues.review_flaky_tests, change_quarantine),
    sweeps=(noticing.sweep_flakes,),
    status=StatusHooks(
        on_report=(noticing.note_report,), on_trunk=(noticing.note_trunk,), quarantines=(issues.quarantines,)
    ),
)
