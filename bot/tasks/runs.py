"""A commit's workflow runs, as far on as either GitHub's list or its webhooks have them."""

from collections.abc import Iterable

from bot.model.ci import Run
from bot.store.ci import CiHistory
from bot.tasks.context import Context


def latest_runs(ctx: Context, sha: str, listed: Iterable[Run]) -> list[Run]:
    """The list can trail the webhooks, and that of an approval or of a run's end is not sent twice."""
    known = [*CiHistory(ctx.db, ctx.repo).runs(sha), *listed]
    oldest_first = sorted(
        known, key=lambda run: (run.attempt, run.updated_at, run.finished and not run.awaits_approval)
    )
    return list({run.id: run for run in oldest_first}.values())
