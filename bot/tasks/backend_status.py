"""What backend runs add to the status comment."""

from collections.abc import Iterator

from backend_checks.compare import compare
from backend_checks.untested import is_native
from bot.comments.backends import not_compiled, not_tested, results_notice
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.snapshots import ExtraJobs
from bot.policy.backends import answered, combined, covered, current
from bot.store.backends import BackendRuns
from bot.tasks.backend_results import in_use, runs_of
from bot.tasks.backends import MERGE_BASE, runs_due
from bot.tasks.context import Context
from bot.tasks.facts import changed_files
from bot.triage import cells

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
    MERGE_BASE.put(ctx, pull.number, pull.head_sha, merge_base)
    failed = {job.name for job in head if job.failed}
    recent = BackendRuns(ctx.db, ctx.repo).latest_on_trunk(_TRUNK_RUNS_COMPARED) if failed else []
    trunk = {one.request: one for one in (*recent, *runs_of(ctx, merge_base, None))}
    tried = cells.tried_jobs(current(runs), merge_base)
    untried = failed - {job.name for job in tried}
    return ExtraJobs(tuple(head), (*cells.trunk_jobs(list(trunk.values()), untried), *tried))


def backend_notices(ctx: Context, pull: Pull) -> Iterator[Notice]:
    config = ctx.config.backends
    runs = runs_of(ctx, pull.head_sha, pull.number) if in_use(ctx) else []
    head = combined(runs)
    if head is None:
        return
    merge_base = MERGE_BASE.get(ctx, pull.number, pull.head_sha)
    base = combined(runs_of(ctx, merge_base, None)) if merge_base else None
    changes = compare(base, head, config.limits()) if base else None
    lacking = (covered(runs) & answered(head)) - answered(base)
    yield results_notice(
        head, changes, regressions_block=config.regressions_block, awaits_baseline=bool(lacking)
    )
    paths = changed_files(ctx, pull).paths
    in_wheel = [path for path in paths if path.startswith(config.wheel_paths)]
    if in_wheel := [path for path in in_wheel if path.partition("/")[0] not in head.from_checkout]:
        yield not_tested(in_wheel)
    if native := [path for path in paths if is_native(path) and path not in in_wheel]:
        yield not_compiled(native)
