"""Routes for merge, rebase, revert, viable/strict and lint."""

from bot.commands.lint import lint
from bot.commands.merge import merge
from bot.commands.rebase import rebase
from bot.commands.revert import revert
from bot.commands.viable_strict import viable_strict
from bot.config.merge_rules import MERGE_RULES
from bot.features.area import Area, On
from bot.github.actions import WORKFLOW_RUN
from bot.github.events import PULL_REQUEST, PUSH, REVIEW
from bot.tasks.context import StatusHooks
from bot.tasks.merging.heads import note_head
from bot.tasks.merging.merge import advance_merge, poll_merge
from bot.tasks.merging.rebase import rebase_pull
from bot.tasks.merging.revert import announce_revert, notice_landed_revert, revert_pull
from bot.tasks.merging.signals import (
    merge_notices,
    wake_merges,
    wake_on_change,
    wake_on_report,
    wake_waiting_merges,
)
from bot.tasks.merging.viable import (
    advance_on_push,
    advance_on_run,
    advance_viable_strict,
    explain_viable_strict,
)

AREA = Area(
    events=(
        On(PULL_REQUEST, note_head),
        On(PULL_REQUEST, wake_on_change),
        On(PULL_REQUEST, notice_landed_revert),
        On(REVIEW, wake_on_change),
        On(PUSH, advance_on_push),
        On(WORKFLOW_RUN, advance_on_run),
    ),
    commands=(merge, rebase, revert, viable_strict, lint),
    tasks=(
        advance_merge,
        poll_merge,
        wake_merges,
        rebase_pull,
        revert_pull,
        announce_revert,
        explain_viable_strict,
    ),
    sweeps=(wake_waiting_merges, advance_viable_strict),
    status=StatusHooks(notices=(merge_notices,), on_report=(wake_on_report,)),
    files=(MERGE_RULES,),
)
