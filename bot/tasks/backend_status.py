"""What backend runs add to the status comment."""

from collections.abc import Iterator

from backend_checks.compare import compare
from bot.comments.backends import not_tested, results_notice
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.snapshots import ExtraJobs
from bot.policy.backends import combined, current
from bot.store.backends import BackendRuns
from bot.tasks.backend_results import in_use, runs_of
from bot.tasks.backends import runs_due
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files
from bot.triage import cells

_MERGE_BASE = Fact("merge base", str)
_TRUNK_RUNS_COMPARED = 10


def backend_jobs(ctx: Context, pull: Pull, merge_base: str | None) -> ExtraJobs:
    if not in_use(ctx):
        return ExtraJobs()
    due = runs_due(ctx, pull)
    runs = runs_of(ctx, pull.head_sha, pull.number)
    made = {one.request for one in runs}
    waiting = [cells.undispatched_job(one, approved=due.approved) for one in due.requests if one not in made]
    head = [*cells.head_jobs(current(runs)), *waiting]
    if not (runs and merge_base):
        return ExtraJobs(tuple(head))
    _MERGE_BASE.put(ctx, pull.number, pull.head_sha, merge_base)
    failed = {job.name for job in head if job.failed}
    recent = BackendRuns(ctx.db, ctx.repo).latest_on_trunk(_TRUNK_RUNS_COMPARED) if failed else []
    trunk = {one.request: one for one in (*recent, *runs_of(ctx, merge_base, None))}
    return ExtraJobs(tuple(head), tuple(cells.trunk_jobs(list(trunk.values()), failed)))


def backend_notices(ctx: Context, pull: Pull) -> Iterator[Notice]:
    config = ctx.config.backends
    head = combined(runs_of(ctx, pull.head_sha, pull.number)) if in_use(ctx) else None
    if head is None:
        return
    merge_base = _MERGE_BASE.get(ctx, pull.number, pull.head_sha)
    base = combined(runs_of(ctx, merge_base, None)) if merge_base else None
    changes = compare(base, head, config.limits()) if base else None
    yield results_notice(head, changes, regressions_block=config.regressions_block)
    if untested := [path for path in changed_files(ctx, pull).paths if path.startswith(config.wheel_paths)]:
        yield not_tested(untested)
