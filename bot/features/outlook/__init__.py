"""What `merge` would say of each open pull request, kept for the dashboard, which may not ask GitHub.

It comes from the code that `merge` runs. An event that may change it casts doubt on it at once, and a task
then looks again. Nothing in doubt is called ready. It writes nothing to GitHub, and no merge relies on it.
"""

from bot.features.area import Area, On
from bot.features.outlook.tasks import upkeep
from bot.features.outlook.tasks.judging import refresh_outlook
from bot.github.events import ISSUES, PULL_REQUEST, PUSH, REVIEW
from bot.tasks.context import StatusHooks

AREA = Area(
    events=(
        On(PULL_REQUEST, upkeep.on_pull),
        On(REVIEW, upkeep.on_review),
        On(PUSH, upkeep.on_push),
        On(ISSUES, upkeep.on_issue),
    ),
    tasks=(refresh_outlook,),
    sweeps=(upkeep.review_outlooks,),
    status=StatusHooks(on_report=(upkeep.on_report,)),
)
