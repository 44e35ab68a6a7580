"""Reads what backend runs produced. Nothing here writes to GitHub."""

from dataclasses import replace
from datetime import timedelta

from backend_checks.results import ARTIFACT_NAME, RESULTS_FILE, SIZE_LIMIT, Results, parse_results
from backend_checks.spec import BadInput
from bot.config.reading import ConfigFile
from bot.github.archives import read_member
from bot.github.downloads import TooLarge
from bot.github.errors import NotFound
from bot.model.backends import BackendRequest, BackendRun
from bot.model.ci import Run
from bot.model.errors import InputError, TryLater
from bot.policy.backends import as_asked, request_of
from bot.store.backends import BackendRuns
from bot.tasks.context import Context

_ARTIFACT_LIMIT = 16 * 2**20
_RUNS_LISTED = 100
_LATE_ARTIFACT = timedelta(seconds=20)


def request_behind(ctx: Context, run: Run) -> BackendRequest | None:
    return request_of(run, ctx.config.backends.workflow, dispatch_branch(ctx))


def dispatch_branch(ctx: Context) -> str:
    return ctx.config.backends.dispatch_branch or ctx.repository.default_branch


def in_use(ctx: Context) -> bool:
    config = ctx.config.backends
    return config.enabled and ctx.file(ConfigFile(f".github/workflows/{config.workflow}", _has_text))


def takes_base(ctx: Context) -> bool:
    """Whether the workflow is new enough to run the checkout's tests. GitHub refuses an unknown input."""
    return ctx.file(ConfigFile(f".github/workflows/{ctx.config.backends.workflow}", _reads_base))


def _reads_base(text: str, _source: str) -> bool:
    return "inputs.base" in text


def _has_text(text: str, _source: str) -> bool:
    return bool(text)


def list_runs(ctx: Context) -> list[Run]:
    return ctx.github.actions.runs(workflow=ctx.config.backends.workflow, limit=_RUNS_LISTED)


def runs_of(ctx: Context, sha: str, number: int | None) -> list[BackendRun]:
    """A commit's runs, with the results of every finished one."""
    return [_with_results(ctx, one) for one in BackendRuns(ctx.db, ctx.repo).of_commit(sha, number)]


def _with_results(ctx: Context, one: BackendRun) -> BackendRun:
    if one.run is None or not one.finished or one.results or one.problem:
        return one
    try:
        read = replace(one, results=as_asked(one.request, _download(ctx, one.request, one.run)))
    except (BadInput, InputError) as error:
        read = replace(one, problem=f"the artifact {ARTIFACT_NAME} is unusable: {error}")
    BackendRuns(ctx.db, ctx.repo).conclude(read)
    return read


def _download(ctx: Context, request: BackendRequest, run: Run) -> Results:
    named = [artifact for artifact in ctx.github.actions.artifacts(run.id) if artifact.name == ARTIFACT_NAME]
    if not named:
        if run.conclusion == "success" and ctx.now() < run.updated_at + _LATE_ARTIFACT:
            raise TryLater("the backend results are not listed yet", after=_LATE_ARTIFACT.total_seconds())
        raise InputError("it was not uploaded")
    try:
        archive = ctx.github.actions.artifact(max(artifact.id for artifact in named), _ARTIFACT_LIMIT)
    except NotFound:
        raise InputError("it has expired") from None
    except TooLarge:
        raise InputError(f"it is larger than {_ARTIFACT_LIMIT // 2**20} MiB") from None
    results = parse_results(read_member(archive, RESULTS_FILE, SIZE_LIMIT), commit=request.sha, run_id=run.id)
    if results.missing and not results.cells:
        raise InputError("none of the run's jobs left results")
    return results
