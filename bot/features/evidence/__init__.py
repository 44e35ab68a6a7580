"""Settles what a red job means by running more CI, within a budget.

Other features ask for a job's result through `tasks.experiments`.
"""

from bot.features.area import Area, On
from bot.features.evidence.tasks import starting
from bot.github.events import PULL_REQUEST

AREA = Area(
    events=(On(PULL_REQUEST, starting.stop_for_pull),),
    tasks=(starting.start_experiment, starting.follow_experiment),
    sweeps=(starting.sweep_experiments,),
)
