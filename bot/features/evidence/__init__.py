"""Settles what a red job means by running more CI, within a budget. See docs/evidence.md.

Other features ask for a job's result through `tasks.experiments`, and hear of outages from `tasks.outages`.
"""

from bot.features.area import Area, On
from bot.features.evidence import commands
from bot.features.evidence.tasks import probing, review, starting
from bot.github.actions import WORKFLOW_RUN
from bot.github.events import PULL_REQUEST
from bot.tasks.context import StatusHooks

AREA = Area(
    events=(On(PULL_REQUEST, starting.stop_for_pull), On(WORKFLOW_RUN, probing.hear_run)),
    commands=(commands.verify, commands.run),
    tasks=(starting.start_experiment, starting.follow_experiment, starting.cut_short, commands.finish_verify),
    sweeps=(starting.sweep_experiments, probing.watch_outages, review.sweep_inquiries),
    status=StatusHooks(reviews=(review.review,), on_trunk=(probing.note_trunk_hits,)),
)
