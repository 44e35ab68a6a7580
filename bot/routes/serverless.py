"""What differs when one event is handled with no server, and so with an empty database."""

from bot.routes.dashboard import AREA as DASHBOARD
from bot.tasks.triage import upkeep

# These name a commit and no pull request, so the open ones are listed first.
NEEDS_OPEN_PULLS = frozenset({"check_run", "push", "status", "workflow_job", "workflow_run"})

# These only gather history for later, which would spend requests on a database that is thrown away.
NEEDS_MEMORY = frozenset(
    one.name
    for one in (*DASHBOARD.tasks, *DASHBOARD.sweeps, upkeep.backfill_trunk_commit, upkeep.digest_trunk_commit)
)
