"""Stacks of pull requests made with ghstack: landing them, rebasing them, and taking them on to trunk.

Where a stacked change landed is a question for other features too, so it is in `bot.tasks.landings`.
"""

from bot.features.area import Area, On
from bot.features.stacks.tasks import merging, orig_pulls, rebasing, signals
from bot.github.events import PULL_REQUEST, REVIEW
from bot.tasks.context import StatusHooks

AREA = Area(
    events=(
        On(PULL_REQUEST, signals.wake_merges_above),
        On(REVIEW, signals.wake_merges_above),
        On(PULL_REQUEST, orig_pulls.follow_closed_pull),
    ),
    tasks=(
        merging.advance_merge_of_stack,
        merging.close_landed_pull,
        rebasing.rebase_pull_of_stack,
        orig_pulls.open_orig_pull,
        orig_pulls.restack_orig_pull,
    ),
    sweeps=(orig_pulls.sweep_orig_pulls,),
    status=StatusHooks(notices=(signals.stack_notices,), on_report=(signals.wake_merges_above_on_report,)),
)
