"""Dispatches the backend workflow for pull requests and trunk, and cancels runs that are outdated."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from bot.github.actions import LISTING_LAG
from bot.github.errors import GitHubError
from bot.model.backends import Ask, BackendRequest
from bot.model.ci import Run
from bot.model.errors import TryLater
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy import backends as rules
from bot.store.backends import BackendRuns
from bot.tasks.approval import commit_is_approved
from bot.tasks.backend_results import dispatch_branch, list_runs, request_behind, runs_of, takes_base
from bot.tasks.ciflow import cancel_run
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files
from bot.tasks.task import task
from bot.tasks.triage.snapshots import find_merge_base
from bot.tasks.triage.status import refresh_status


@dataclass(frozen=True)
class Due:
    """The runs that a head commit lacks."""

    requests: tuple[BackendRequest, ...] = ()
    approved: bool = True


ASKS = Fact("backend asks", list[Ask])
MERGE_BASE = Fact("merge base", str)
_DUE = Fact("backend runs due", Due)
_CANCELLED = Fact("backend runs cancelled", list[int])
_RUNS_SEARCHED = 20


@task(lock="backends/{number}", priority=Priority.COMMAND)
def sync_backends(ctx: Context, *, number: int) -> None:
    listed = list_runs(ctx)
    # Read after the runs, so that a newer push's run is never judged by an older head.
    pull = ctx.pull(number)
    for run in listed:
        request = request_behind(ctx, run)
        outdated = (
            request and request.number == number and not (pull.is_open and request.sha == pull.head_sha)
        )
        if outdated and not run.finished:
            _CANCELLED.put(ctx, number, None, [*(_CANCELLED.get(ctx, number, None) or []), run.id])
            cancel_run(ctx, run.id)
    note_runs(ctx, listed)
    _forget_lost_dispatches(ctx, pull.head_sha, number)
    due = _find_due(ctx, pull)
    # Stored first: should a dispatch fail, what is due must go on blocking.
    _DUE.put(ctx, number, _basis(ctx, pull), due)
    if due.approved and due.requests:
        base = merge_base_of(ctx, pull) if _runs_tests(ctx) else None
        for request in due.requests:
            _dispatch(ctx, request, base)
        _DUE.put(ctx, number, _basis(ctx, pull), Due())
    _ask_for_baseline(ctx, pull)
    ctx.enqueue(refresh_status.work(ctx.repo, number=number))
    _wait_until_listed(ctx, pull.head_sha, number)


@task(lock="backends/trunk")
def check_trunk_backends(ctx: Context, *, sha: str) -> None:
    note_runs(ctx, list_runs(ctx))
    _forget_lost_dispatches(ctx, sha, None)
    if not BackendRuns(ctx.db, ctx.repo).of_commit(sha, None):
        _dispatch_trunk(ctx, sha)
    _wait_until_listed(ctx, sha, None)


@task(lock="backends/trunk")
def check_merge_base(ctx: Context, *, number: int) -> None:
    """Runs on a pull request's merge base whatever its head ran, if trunk's own run there did not."""
    pull, store = ctx.known_pull(number), BackendRuns(ctx.db, ctx.repo)
    wanted = rules.covered(store.of_commit(pull.head_sha, number))
    sha = merge_base_of(ctx, pull) if pull.is_open and wanted else None
    if sha is None or not rules.baselines_due(sha, wanted, runs_of(ctx, sha, None)):
        return
    note_runs(ctx, list_runs(ctx))
    if not store.of_commit(sha, None) and sha == ctx.github.contents.ref(
        f"heads/{ctx.repository.default_branch}"
    ):
        _dispatch_trunk(ctx, sha)  # Its push has not been heard of yet.
    for request in rules.baselines_due(sha, wanted, runs_of(ctx, sha, None)):
        _dispatch(ctx, request)


@task(lock="backends/{sha}")
def read_trunk_backends(ctx: Context, *, sha: str) -> None:
    """Makes a finished trunk run the baseline of the pull requests that wait for one."""
    runs_of(ctx, sha, None)
    store = BackendRuns(ctx.db, ctx.repo)
    for pull in ctx.known_pulls.open():
        if store.has_any(pull.head_sha, pull.number):
            ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number))
            if MERGE_BASE.get(ctx, pull.number, pull.head_sha) == sha:
                _ask_for_baseline(ctx, pull)


def merge_base_of(ctx: Context, pull: Pull) -> str | None:
    if known := MERGE_BASE.get(ctx, pull.number, pull.head_sha):
        return known
    if found := find_merge_base(ctx, pull):
        MERGE_BASE.put(ctx, pull.number, pull.head_sha, found)
    return found


def runs_due(ctx: Context, pull: Pull) -> Due:
    def find_out() -> Due:
        note_runs(ctx, list_runs(ctx))
        return _find_due(ctx, pull)

    return _DUE.recall(ctx, pull.number, _basis(ctx, pull), find_out)


def sync_if_due(ctx: Context, pull: Pull) -> None:
    if _DUE.get(ctx, pull.number, _basis(ctx, pull)) != Due():
        ctx.enqueue(sync_backends.work(ctx.repo, number=pull.number))


def note_runs(ctx: Context, runs: Iterable[Run]) -> None:
    ours = [(request, run) for run in runs if (request := request_behind(ctx, run))]
    for request, run in ours:
        with ctx.db.write():
            if not BackendRuns(ctx.db, ctx.repo).see(request, run):
                continue
            if request.number is None and run.finished:
                ctx.enqueue(read_trunk_backends.work(ctx.repo, sha=request.sha))
            for pull in ctx.known_pulls.with_head(request.sha):
                ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number))


def _find_due(ctx: Context, pull: Pull) -> Due:
    if not pull.is_open:
        return Due()
    config = ctx.config.backends
    wanted = rules.scope(rules.affected(pull, changed_files(ctx, pull), config), config.suites)
    made = BackendRuns(ctx.db, ctx.repo).of_commit(pull.head_sha, pull.number)
    requests = rules.requests_due(pull, wanted, ASKS.get(ctx, pull.number, None) or [], made)
    requests += rules.revivals(made, _CANCELLED.get(ctx, pull.number, None) or [])
    return Due(tuple(requests), approved=not requests or commit_is_approved(ctx, pull))


def _runs_tests(ctx: Context) -> bool:
    return ctx.config.backends.tests and takes_base(ctx)


def _ask_for_baseline(ctx: Context, pull: Pull) -> None:
    has_runs = BackendRuns(ctx.db, ctx.repo).has_any(pull.head_sha, pull.number)
    if ctx.config.backends.on_trunk and pull.is_open and has_runs:
        ctx.enqueue(check_merge_base.work(ctx.repo, number=pull.number))


def _dispatch_trunk(ctx: Context, sha: str) -> None:
    """Once the day's full runs are spent this does nothing, and a later sweep checks the tip."""
    config = ctx.config.backends
    # A workflow from before the `base` input installs a Lamplighter that lacks some suites.
    in_full = bool(config.full_runs_per_day) and takes_base(ctx)
    suites = rules.trunk_suites(config, in_full=in_full)
    spent = BackendRuns(ctx.db, ctx.repo).count_on_trunk(suites, since=ctx.now() - timedelta(days=1))
    if in_full and spent >= config.full_runs_per_day:
        return
    request = BackendRequest(None, sha, rules.shortest_names(rules.all_vendors(config)), suites)
    _dispatch(ctx, request, _checked_before(ctx, sha) if in_full and config.tests else None)


def _checked_before(ctx: Context, sha: str) -> str | None:
    """What a commit broke must not pass for an old failure because it had no run, or one that was lost."""
    runs = BackendRuns(ctx.db, ctx.repo).trunk_runs(_RUNS_SEARCHED)
    if earlier := [one.sha for one in runs if one.sha != sha and not one.problem]:
        return earlier[0]
    return next((parent for commit in ctx.github.contents.commits(sha, 1) for parent in commit.parents), None)


def _dispatch(ctx: Context, request: BackendRequest, base: str | None = None) -> None:
    """With a `base`, the workflow runs the checkout's own tests too, and tries their failures there."""
    store = BackendRuns(ctx.db, ctx.repo)
    inputs = {
        "commit": request.sha,
        "pull": str(request.number or ""),
        "targets": ",".join(request.targets),
        "suites": ",".join(request.suites),
        "request": request.id,
        **({"base": base} if base else {}),
    }
    store.expect(request, ctx.now())
    try:
        run_id = ctx.github.actions.dispatch(ctx.config.backends.workflow, dispatch_branch(ctx), inputs)
    except (GitHubError, TryLater) as error:
        # After a refusal or a rate limit, no run has started. After an outage, one may have.
        if isinstance(error, GitHubError) or error.after is not None:
            store.forget(request)
        # The copy of the workflow on `dispatch_branch` may be older than trunk's.
        if base and isinstance(error, GitHubError) and "Unexpected inputs" in error.message:
            return _dispatch(ctx, request)
        raise
    if run_id is not None:
        store.see(request, ctx.github.actions.run(run_id))
    elif ctx.settings.shadow:
        store.forget(request)
    return None


def _forget_lost_dispatches(ctx: Context, sha: str, number: int | None) -> None:
    store = BackendRuns(ctx.db, ctx.repo)
    for one in store.of_commit(sha, number):
        if one.run is None and one.asked_at + LISTING_LAG <= ctx.now():
            store.forget(one.request)


def _wait_until_listed(ctx: Context, sha: str, number: int | None) -> None:
    """Runs this work again later if a dispatch has no run yet, in case it never reached GitHub."""
    if any(one.run is None for one in BackendRuns(ctx.db, ctx.repo).of_commit(sha, number)):
        again = (
            check_trunk_backends.work(ctx.repo, sha=sha)
            if number is None
            else sync_backends.work(ctx.repo, number=number)
        )
        ctx.enqueue(again, delay=LISTING_LAG.total_seconds())


def _basis(ctx: Context, pull: Pull) -> object:
    prefix = ctx.config.backends.label_prefix.casefold()
    labels = sorted(label for label in pull.labels if label.casefold().startswith(prefix))
    return pull.head_sha, pull.base_ref, pull.is_open, labels, len(ASKS.get(ctx, pull.number, None) or [])
