"""Fetches a pull request's artifacts when its run ends. Pages never ask GitHub, so visitors spend nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatchcase

from rapidfuzz import fuzz, utils

from bot.github.downloads import TooLarge
from bot.github.errors import NotFound
from bot.model.artifacts import KeptArtifact, RunArtifacts
from bot.model.ci import FAILING, Artifact, Job, Run
from bot.model.work import Priority
from bot.policy.backends import request_of
from bot.store.artifacts import ArtifactStore
from bot.store.ci import CiHistory
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.triage.junit import read_junit
from bot.triage.reported_tests import possible_uploaders

ARCHIVE_LIMIT = 8 * 2**20
_TOO_LARGE = f"it is larger than {ARCHIVE_LIMIT // 2**20} MiB"
_EXPIRED = "it has expired"
_CATCH_UP = timedelta(days=1)


def note_run(ctx: Context, run: Run) -> None:
    config = ctx.config.artifacts
    if not (config.enabled and _has_run(run) and ctx.known_pulls.with_head(sha := _tested_commit(ctx, run))):
        return
    is_backend_run = sha != run.sha
    if (
        run.conclusion in FAILING
        or is_backend_run
        or len(CiHistory(ctx.db, ctx.repo).runs(sha)) <= config.passing_up_to
    ):
        ctx.enqueue(keep_artifacts.work(ctx.repo, run_id=run.id))


@task(lock="artifacts", priority=Priority.SWEEP)
def sweep_artifacts(ctx: Context) -> None:
    history = CiHistory(ctx.db, ctx.repo)
    for run_id in ArtifactStore(ctx.db, ctx.repo).unfetched_runs(ctx.now() - _CATCH_UP):
        if run := history.run(run_id):
            note_run(ctx, run)


@task(lock="artifacts", priority=Priority.SWEEP)
def keep_artifacts(ctx: Context, *, run_id: int) -> None:
    _keep_all(ctx, run_id)


def _keep_all(ctx: Context, run_id: int) -> None:
    store = ArtifactStore(ctx.db, ctx.repo)
    run, earlier = CiHistory(ctx.db, ctx.repo).run(run_id), store.of_run(run_id)
    if run is None or not _has_run(run) or (earlier and earlier.attempt >= run.attempt):
        return
    listed = _listed(ctx, run)
    kept = {one.artifact.id: one for one in earlier.artifacts} if earlier else {}
    fresh = [artifact for artifact in listed if artifact.id not in kept]
    read = _read_tests(ctx, run, fresh, kept.values(), failed=run.conclusion in FAILING)
    kept |= {artifact.id: KeptArtifact(artifact, run.attempt) for artifact in fresh}
    kept |= {one.artifact.id: one for one in read}
    artifacts = tuple(kept[artifact.id] for artifact in listed)
    found = RunArtifacts(run.id, run.attempt, run.workflow, run.html_url, artifacts)
    store.save(_tested_commit(ctx, run), found, ctx.now())


def fetch_for_failed_jobs(ctx: Context, run: Run, jobs: Sequence[Job]) -> list[KeptArtifact]:
    """What is kept of a run, which may still go on, once the reports of its failed `jobs` are among it."""
    store = ArtifactStore(ctx.db, ctx.repo)
    if run.conclusion in FAILING and not ctx.settings.serverless and ctx.known_pulls.with_head(run.sha):
        _keep_all(ctx, run.id)  # Its page needs them anyway, and one listing serves both.
    earlier = store.of_run(run.id) or RunArtifacts(run.id, 0, run.workflow, run.html_url, ())
    if earlier.attempt >= run.attempt:
        return list(earlier.artifacts)
    known = {one.artifact.id for one in earlier.artifacts}
    fresh = (KeptArtifact(one, run.attempt) for one in _listed(ctx, run) if one.id not in known)
    wanted = [
        one.artifact for one in fresh if _may_hold_tests(ctx, one.artifact) and possible_uploaders(one, jobs)
    ]
    artifacts = (*earlier.artifacts, *_read_tests(ctx, run, wanted, earlier.artifacts, failed=True))
    if wanted:
        store.save(_tested_commit(ctx, run), replace(earlier, artifacts=artifacts), ctx.now())
    return list(artifacts)


def _listed(ctx: Context, run: Run) -> list[Artifact]:
    try:
        return ctx.github.actions.artifacts(run.id)
    except NotFound:
        return []  # The run was deleted.


def _may_hold_tests(ctx: Context, artifact: Artifact) -> bool:
    return any(fnmatchcase(artifact.name.lower(), glob.lower()) for glob in ctx.config.artifacts.junit)


def _tested_commit(ctx: Context, run: Run) -> str:
    """The backend workflow runs from the default branch, whichever commit it checks."""
    request = request_of(run, ctx.config.backends.workflow, ctx.repository.default_branch)
    return request.sha if request else run.sha


def _has_run(run: Run) -> bool:
    return run.finished and not run.awaits_approval and run.conclusion not in ("skipped", "startup_failure")


def _read_tests(
    ctx: Context, run: Run, artifacts: list[Artifact], earlier: Iterable[KeptArtifact], *, failed: bool
) -> list[KeptArtifact]:
    config = ctx.config.artifacts
    named = [artifact for artifact in artifacts if _may_hold_tests(ctx, artifact)]
    allowed = config.open_if_failed if failed else config.open_if_passed
    tried = (one for one in earlier if one.attempt == run.attempt and _may_hold_tests(ctx, one.artifact))
    opened = sum(one.unopened is None for one in tried)
    if opened + len(named) > allowed:
        named = _failed_jobs_first(ctx, run, named)
    read = []
    for artifact in named:
        if artifact.expired or artifact.size > ARCHIVE_LIMIT:
            read.append(
                KeptArtifact(artifact, run.attempt, unopened=_EXPIRED if artifact.expired else _TOO_LARGE)
            )
        elif opened >= allowed:
            read.append(KeptArtifact(artifact, run.attempt, unopened=f"the limit for this run is {allowed}"))
        else:
            opened += 1
            read.append(_open(ctx, artifact, run.attempt))
    return read


def _failed_jobs_first(ctx: Context, run: Run, artifacts: list[Artifact]) -> list[Artifact]:
    """GitHub does not say which job uploaded an artifact, but its name usually does."""
    jobs = CiHistory(ctx.db, ctx.repo).jobs(run.sha)
    failed = [f"{job.name} {job.id}" for job in jobs if job.run_id == run.id and job.failed]

    def likeness(artifact: Artifact) -> float:
        scores = (fuzz.token_set_ratio(artifact.name, job, processor=utils.default_process) for job in failed)
        return max(scores, default=0)

    return sorted(artifacts, key=likeness, reverse=True)


def _open(ctx: Context, artifact: Artifact, attempt: int) -> KeptArtifact:
    try:
        archive = ctx.github.actions.artifact(artifact.id, ARCHIVE_LIMIT)
    except (NotFound, TooLarge) as error:
        return KeptArtifact(
            artifact, attempt, unopened=_TOO_LARGE if isinstance(error, TooLarge) else _EXPIRED
        )
    return KeptArtifact(artifact, attempt, tests=read_junit(archive))
