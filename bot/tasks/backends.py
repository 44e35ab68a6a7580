"""Dispatches the backend workflow for pull requests and trunk, and cancels runs that are outdated."""

from collections.abc import Iterable
from dataclasses import dataclass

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
from bot.tasks.backend_results import dispatch_branch, list_runs, request_behind, runs_of
from bot.tasks.ciflow import cancel_run
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status


@dataclass(frozen=True)
class Due:
    """The runs that a head commit lacks."""

    requests: tuple[BackendRequest, ...] = ()
    approved: bool = True


ASKS = Fact("backend asks", list[Ask])
_DUE = Fact("backend runs due", Due)
_CANCELLED = Fact("backend runs cancelled", list[int])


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
        for request in due.requests:
            _dispatch(ctx, request)
        _DUE.put(ctx, number, _basis(ctx, pull), Due())
    ctx.enqueue(refresh_status.work(ctx.repo, number=number))
    _wait_until_listed(ctx, pull.head_sha, number)


@task(lock="backends/trunk")
def check_trunk_backends(ctx: Context, *, sha: str) -> None:
    config = ctx.config.backends
    note_runs(ctx, list_runs(ctx))
    _forget_lost_dispatches(ctx, sha, None)
    if not BackendRuns(ctx.db, ctx.repo).of_commit(sha, None):
        _dispatch(
            ctx, BackendRequest(None, sha, rules.shortest_names(rules.all_vendors(config)), config.suites)
        )
    _wait_until_listed(ctx, sha, None)


@task(lock="backends/{sha}")
def read_trunk_backends(ctx: Context, *, sha: str) -> None:
    """Makes a finished trunk run the baseline of the pull requests that wait for one."""
    runs_of(ctx, sha, None)
    store = BackendRuns(ctx.db, ctx.repo)
    for pull in ctx.known_pulls.open():
        if store.has_any(pull.head_sha, pull.number):
            ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number))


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


def _dispatch(ctx: Context, request: BackendRequest) -> None:
    store = BackendRuns(ctx.db, ctx.repo)
    inputs = {
        "commit": request.sha,
        "pull": str(request.number or ""),
        "targets": ",".join(request.targets),
        "suites": ",".join(request.suites),
        "request": request.id,
    }
    store.expect(request, ctx.now())
    try:
        run_id = ctx.github.actions.dispatch(ctx.config.backends.workflow, dispatch_branch(ctx), inputs)
    except (GitHubError, TryLater) as error:
        # After a refusal or a rate limit, no run has started. After an outage, one may have.
        if isinstance(error, GitHubError) or error.after is not None:
            store.forget(request)
        raise
    if run_id is not None:
        store.see(request, ctx.github.actions.run(run_id))
    elif ctx.settings.shadow:
        store.forget(request)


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
