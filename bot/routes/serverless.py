"""What differs when one event is handled with no server, and so with an empty database."""

from bot.features.stacks.tasks.merging import advance_merge_of_stack
from bot.routes.conversation import find_missed_commands
from bot.routes.dashboard import AREA as DASHBOARD
from bot.routes.deliveries import TASKS
from bot.routes.lifecycle import sweep_open_pulls
from bot.tasks.merging.merge import advance_merge
from bot.tasks.triage import upkeep

# These name a commit and no pull request, so the open ones are listed first.
NEEDS_OPEN_PULLS = frozenset({"check_run", "push", "status", "workflow_job", "workflow_run"})

# These only gather history for later, which would spend requests on a database that is thrown away.
NEEDS_MEMORY = frozenset(
    one.name
    for one in (
        *DASHBOARD.tasks,
        *DASHBOARD.sweeps,
        upkeep.backfill_trunk_commit,
        upkeep.digest_trunk_commit,
        *(one for one in TASKS.values() if one.needs_server),
    )
)

# With no memory these would redo everything each hour. The Action's own sweep asks what has been done.
REPLACED_SWEEPS = frozenset(
    one.name
    for one in (find_missed_commands, upkeep.sweep_ci, sweep_open_pulls, TASKS["sweep_configuration"])
)

# A later run finds this work in a comment, so nothing is lost with its timer.
TAKEN_UP_AGAIN = frozenset({advance_merge.name, advance_merge_of_stack.name})
