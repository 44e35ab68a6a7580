"""Lists a commit's check runs, and does without where the credentials may not."""

from bot.model.ci import CheckRun, Source
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.store.ci import CiHistory
from bot.store.trunk import Syncs
from bot.tasks.context import Context

_REFUSED = "check runs refused"


def list_check_runs(ctx: Context, sha: str) -> list[CheckRun]:
    """If GitHub refuses, other Apps' check runs as their webhooks told them: a failure must not vanish."""
    syncs, listed = Syncs(ctx.db, ctx.repo), ctx.github.checks.runs_if_allowed(sha)
    if listed is None:
        syncs.note(_REFUSED, ctx.now())
        heard = CiHistory(ctx.db, ctx.repo).checks(sha)
        return [CheckRun(check, None, by_actions=False) for check in heard if check.source is Source.CHECK]
    if syncs.last(_REFUSED):
        syncs.forget(_REFUSED)
    return listed


def unlisted_check_notices(ctx: Context, pull: Pull) -> list[Notice]:
    if not Syncs(ctx.db, ctx.repo).last(_REFUSED):
        return []
    return [Notice("My token cannot list other Apps' check runs, so some may be missing here.")]
