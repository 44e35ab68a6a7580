"""Brings the stored CI history in line with GitHub, in few requests."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from bot.github.errors import NotFound
from bot.model.ci import CODE_EVENTS, PASSING, CheckRun, Job, Run, Source, TrunkCommit
from bot.model.errors import TryLater
from bot.model.pulls import CommitSummary
from bot.policy.ghstack import Names, landed_pulls
from bot.store.ci import CiHistory
from bot.store.trunk import Syncs, TrunkCommits
from bot.store.workflows import WorkflowNames
from bot.tasks.context import Context
from bot.tasks.triage.check_runs import list_check_runs
from bot.tasks.workflow_files import workflow_file

HISTORY_COMMITS = 100
"""How far back verdicts look on trunk."""

_SCHEDULED_RUNS_READ = 3
_CHORES_LISTED = 100
_COMMIT_TAG = re.compile(r"ciflow/.+/([0-9a-f]{7,64})")


def is_trunk(ctx: Context, branch: str | None) -> bool:
    patterns = ctx.config.triage.trunk_branches
    return branch == ctx.repository.default_branch or any(
        fnmatchcase(branch or "", glob) for glob in patterns
    )


def ran_as_trunk(ctx: Context, run: Run) -> bool:
    """Whether it ran its commit's code as a push to trunk does. Other runs may name it, yet test anything."""
    if not (is_trunk(ctx, run.branch) or _is_commit_tag(ctx, run)):
        return False
    if run.event != "workflow_dispatch":
        return run.event in ("push", "schedule")
    # A run does not tell its inputs, so a dispatch counts only where there can be none.
    file = workflow_file(ctx, run.path)
    dispatch = file.triggers.workflow_dispatch if file else None
    return dispatch is not None and not dispatch.inputs


def _is_commit_tag(ctx: Context, run: Run) -> bool:
    """`ciflow/trunk/SHA` and its like, whoever pushed it."""
    named = _COMMIT_TAG.fullmatch(run.branch or "")
    if named and run.sha.startswith(named[1]):
        return True
    return run.branch is not None and run.branch == ctx.config.evidence.tag_for(run.sha)


def sync_runs(ctx: Context, sha: str) -> list[Run]:
    return save_runs(ctx, ctx.github.actions.runs_on(sha))


def save_runs(ctx: Context, given: Sequence[Run]) -> list[Run]:
    """Stores them, each under its workflow's present name, and returns them as stored."""
    store = WorkflowNames(ctx.db, ctx.repo)
    names = store.by_path()
    for run in given:
        known = names.get(run.path)
        if run.path and known != run.workflow:
            # Either the workflow was renamed, or this commit has another name for it than trunk has.
            name = ctx.github.actions.workflow_names.get(run.path, known) if known else run.workflow
            if name != known:
                store.set(run.path, name)
            names[run.path] = name
    runs = [
        (replace(run, workflow=names.get(run.path, run.workflow)), ran_as_trunk(ctx, run)) for run in given
    ]
    history = CiHistory(ctx.db, ctx.repo)
    with ctx.db.write():
        for run, on_trunk in runs:
            history.save_run(run, on_trunk=on_trunk)
    return [run for run, _ in runs]


def sync_commit(ctx: Context, sha: str, *, thorough: bool) -> None:
    """Confirms every result on a commit. Unless `thorough`, jobs that are still to finish may be left out.

    One listing of check runs covers all workflows, so a run's jobs are read only if the store disagrees.
    """
    history, read_at = CiHistory(ctx.db, ctx.repo), ctx.now()
    everything = sync_runs(ctx, sha)
    runs = _worth_reading(ctx, everything)
    # Each chore has its check runs too, and among thousands it is cheaper to read each run's jobs.
    crowded = len(everything) - len(runs) > _CHORES_LISTED
    listed = [] if crowded else list_check_runs(ctx, sha)
    by_suite: defaultdict[int | None, list[Job]] = defaultdict(list)
    for entry in listed:
        if entry.by_actions:
            by_suite[entry.suite_id].append(entry.check)
    by_run: defaultdict[int | None, list[Job]] = defaultdict(list)
    for job in history.jobs(sha):
        by_run[job.run_id].append(job)
    for run in runs:
        checks = by_suite[run.check_suite_id]
        if _is_outdated(run, by_run[run.id], checks, thorough):
            # The Action would read every workflow's jobs again at each look.
            told = _passed_jobs(run, checks) if ctx.settings.serverless and not thorough else []
            history.save_jobs(told or ctx.github.actions.jobs(run))
    others = [*_not_jobs(listed, history.jobs(sha), runs), *ctx.github.checks.statuses(sha)]
    if not crowded:
        history.replace_checks(sha, others, read_at)
    ended = {(run.id, run.attempt) for run in history.runs(sha) if run.finished and not run.awaits_approval}
    if any(not run.finished and (run.id, run.attempt) in ended for run in runs):
        # Its last jobs have not been confirmed, and the store now takes it for finished.
        raise TryLater("a workflow run ended while it was being read")


def sync_workflows(ctx: Context, sha: str, workflows: Collection[str], *, again: bool = False) -> None:
    """Reads how these workflows fared on a trunk commit, once unless `again`."""
    syncs, history = Syncs(ctx.db, ctx.repo), CiHistory(ctx.db, ctx.repo)
    unread = {name for name in workflows if again or not (syncs.last(sha) or syncs.last(f"{sha}/{name}"))}
    if unread and (again or not syncs.last(f"{sha}/")):
        sync_runs(ctx, sha)
        syncs.note(f"{sha}/", ctx.now())
    for run in _worth_reading(ctx, history.runs(sha)) if unread else ():
        if run.workflow in unread and ran_as_trunk(ctx, run):
            history.save_jobs(ctx.github.actions.jobs(run))
    for name in unread:
        syncs.note(f"{sha}/{name}", ctx.now())


def sync_eventful_runs(ctx: Context, like: Run, shas: Collection[str]) -> set[str]:
    """Reads the runs of `like`'s workflow on these trunk commits that failed or were rerun, and those next
    to them. Other passes excuse nothing. Returns the commits that were read.
    """
    file, branch = like.path.rpartition("/")[2], ctx.repository.default_branch
    try:
        listed = ctx.github.actions.runs(workflow=file, branch=branch, limit=100)
    except NotFound:  # The workflow is new.
        return set()
    runs = save_runs(ctx, [run for run in listed if run.sha in shas and ran_as_trunk(ctx, run)])
    ended = [run for run in _worth_reading(ctx, runs) if run.conclusion not in (None, "cancelled", "skipped")]
    eventful = [run.attempt > 1 or run.conclusion != "success" for run in ended]
    read = {run.sha for at, run in enumerate(ended) if any(eventful[max(0, at - 1) : at + 2])}
    for run in _worth_reading(ctx, runs):
        if run.sha in read:
            CiHistory(ctx.db, ctx.repo).save_jobs(ctx.github.actions.jobs(run))
            Syncs(ctx.db, ctx.repo).note(f"{run.sha}/{run.workflow}", ctx.now())
    return read


def sync_trunk_commits(ctx: Context) -> None:
    listed = ctx.github.contents.commits(ctx.repository.default_branch, HISTORY_COMMITS)
    by_sha = {commit.sha: commit for commit in listed}
    chain, commit = [], next(iter(listed), None)
    while commit:
        chain.append(_trunk_commit(commit, ctx.all_names))
        commit = by_sha.get(commit.parents[0]) if commit.parents else None
    TrunkCommits(ctx.db, ctx.repo).follow(chain, whole=len(listed) < HISTORY_COMMITS)


def _worth_reading(ctx: Context, runs: Iterable[Run]) -> list[Run]:
    """Without what piles up on trunk's tip: runs for comments and the like, and a schedule's older ones."""
    kept = []
    scheduled: Counter[str] = Counter()
    for run in sorted(runs, key=lambda run: -run.id):
        scheduled[run.path] += run.event == "schedule"
        is_old = run.event == "schedule" and scheduled[run.path] > _SCHEDULED_RUNS_READ
        tests_code = run.event in CODE_EVENTS or run.event.startswith("pull_request")
        if not is_old and (tests_code or run.branch != ctx.repository.default_branch):
            kept.append(run)
    return kept


def _is_outdated(run: Run, stored: list[Job], listed: list[Job], thorough: bool) -> bool:
    if run.awaits_approval:
        return False
    if run.finished and not all(job.finished for job in stored):
        return True
    if any(job.failed and job.failed_step is None and job.explanation is None for job in stored):
        return True  # That would be excused as a lost runner, and a webhook's list of steps can be stale.
    if not listed:
        return run.finished or thorough
    known = {(job.id, job.conclusion) for job in stored}
    known |= {(job.id, "cancelled") for job in stored if job.conclusion == "timed_out"}
    return any((check.id, check.conclusion) not in known for check in listed if thorough or check.finished)


def _passed_jobs(run: Run, checks: list[Job]) -> list[Job]:
    """A run's check runs as its jobs, if all passed and none was rerun. They lack only runners and steps."""
    if run.attempt > 1 or run.conclusion != "success" or any(one.conclusion not in PASSING for one in checks):
        return []
    return [
        replace(one, source=Source.JOB, workflow=run.workflow, run_id=run.id, runner=None, explanation=None)
        for one in checks
    ]


def _not_jobs(listed: list[CheckRun], jobs: list[Job], runs: list[Run]) -> list[Job]:
    """Other Apps' check runs, and those that a workflow made itself, such as a test report."""
    job_ids = {job.id for job in jobs}
    # What is unknown in a run that is going on may be a job that has only just been queued.
    ended = {run.check_suite_id for run in runs if run.finished}
    return [
        entry.check
        for entry in listed
        if not entry.by_actions
        or (entry.check.id not in job_ids and entry.suite_id in ended and entry.check.finished)
    ]


def _trunk_commit(commit: CommitSummary, repo: Names) -> TrunkCommit:
    number = next(iter(landed_pulls(commit.message, repo)), None)
    title = commit.message.partition("\n")[0]
    return TrunkCommit(commit.sha, title[:300], commit.author or "", commit.committed_at, number)
