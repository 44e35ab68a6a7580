"""Builds a commit's snapshot from the store, reading from GitHub only what the store lacks."""

from collections.abc import Iterable
from dataclasses import replace

from bot.comments.status_checks import DRCI_CHECK
from bot.model.ci import CANCELLED, Job, Source
from bot.model.pulls import Pull
from bot.model.snapshots import Snapshot, Subject
from bot.store.ci import CiHistory
from bot.store.marks import FlakyMarks
from bot.store.trunk import TrunkCommits
from bot.tasks import relands
from bot.tasks.context import Context
from bot.tasks.triage.flaky_rules import flaky_rules
from bot.tasks.triage.issues import honoured_issues, honoured_sevs
from bot.tasks.triage.reading_logs import read_logs
from bot.tasks.triage.reading_reports import read_reports
from bot.tasks.triage.syncing import (
    HISTORY_COMMITS,
    is_trunk,
    sync_eventful_runs,
    sync_trunk_commits,
    sync_workflows,
)
from bot.tasks.triage.time_outs import find_time_outs
from bot.triage import marks
from bot.triage.attempts import with_runs
from bot.triage.verdicts import is_ci

_OWN_NAMES = (DRCI_CHECK, "Lamplighter*")
_RECALLED_COMMITS = 10


def find_merge_base(ctx: Context, pull: Pull) -> str | None:
    """With trunk. The branch under a stacked pull request is unmerged, so its failures are no evidence."""
    branch = pull.base_ref if is_trunk(ctx, pull.base_ref) else ctx.repository.default_branch
    return ctx.github.contents.merge_base(pull.base_sha if pull.merged else branch, pull.head_sha)


def head_jobs(ctx: Context, sha: str) -> list[Job]:
    """Everything that reports on a commit, as stored, but for the bot's own results."""
    history = CiHistory(ctx.db, ctx.repo)
    jobs = [*with_runs(history.jobs(sha), history.runs(sha)), *history.checks(sha)]
    return [job for job in jobs if not is_ignored(ctx, job)]


def is_ignored(ctx: Context, job: Job) -> bool:
    return job.is_named((*_OWN_NAMES, *ctx.config.status.ignore))


def build_snapshot(ctx: Context, pull: Pull, merge_base: str | None, *, thorough: bool) -> Snapshot:
    """A pull request's: its head commit's, with what other features add to it."""
    _recall_trunk(ctx, pull.head_sha)  # Its earlier landings are found there.
    landings = _earlier_landings(ctx, pull)
    subject = Subject(
        pull.number, pull.author, pull.head_sha, merge_base, landings, pull.from_fork, ctx.repository.html_url
    )
    snapshot = commit_snapshot(ctx, subject, branch=pull.base_ref, description=pull.body, thorough=thorough)
    hooks = ctx.services.status_hooks
    extras = [provide(ctx, pull, merge_base) for area in hooks for provide in area.extra_jobs]
    return replace(
        snapshot,
        jobs=(*snapshot.jobs, *(job for extra in extras for job in extra.head)),
        trunk_jobs=(*snapshot.trunk_jobs, *(job for extra in extras for job in extra.trunk)),
        notices=tuple(notice for area in hooks for provide in area.notices for notice in provide(ctx, pull)),
    )


def commit_snapshot(
    ctx: Context,
    subject: Subject,
    *,
    branch: str | None = None,
    description: str = "",
    thorough: bool = False,
) -> Snapshot:
    """Any commit's stored results against its base on `branch`, by default trunk.

    An issue that `description` says it fixes excuses nothing. With `thorough`, evidence that was missing
    before is looked for again.
    """
    find_time_outs(ctx, subject.head_sha)
    snapshot = Snapshot(subject, tuple(head_jobs(ctx, subject.head_sha)))
    if _failed(snapshot.jobs):
        snapshot = _with_evidence(ctx, snapshot, branch or ctx.repository.default_branch, thorough)
    # The Action would list every open issue at each look, though most of them only ever excuse a failure.
    needs_marks = thorough or any(job.failed or job.conclusion in CANCELLED for job in snapshot.jobs)
    issues = honoured_issues(ctx) if needs_marks or not ctx.settings.serverless else honoured_sevs(ctx)
    snapshot = replace(snapshot, ci_jobs=ctx.config.status.ci_jobs, cla_checks=ctx.config.status.cla_checks)
    return replace(
        snapshot,
        flaky_marks=tuple(recorded.mark for recorded in FlakyMarks(ctx.db, ctx.repo).active(ctx.now())),
        unstable=marks.marked_unless_fixed(description, issues, marks.UNSTABLE),
        disabled=marks.marked_unless_fixed(description, issues, marks.DISABLED),
        quarantines=tuple(
            one
            for area in ctx.services.status_hooks
            for provide in area.quarantines
            for one in provide(ctx, description)
        ),
        needs_secrets=ctx.config.triage.needs_secrets,
        expects_workflows=_expects_workflows(ctx, snapshot),
        sevs=marks.sevs(issues),
        untested_blocks=ctx.config.status.untested_blocks,
    )


def _failed(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if job.failed and job.source is Source.JOB]


def _expects_workflows(ctx: Context, snapshot: Snapshot) -> bool:
    """Asks GitHub only where the answer matters: when just other systems have reported."""
    reported = [job for job in snapshot.jobs if is_ci(snapshot, job)]
    if snapshot.ci_jobs or not reported or not all(job.is_external for job in reported):
        return True
    return any(ctx.github.actions.in_use(event) for event in ("pull_request", "push"))


def _earlier_landings(ctx: Context, pull: Pull) -> tuple[str, ...]:
    """Those under its own number, and the reverted commits that it lands again."""
    landed = {commit.sha for commit in TrunkCommits(ctx.db, ctx.repo).landings(pull.number)}
    return tuple(sorted({*landed, *relands.earlier_landings(ctx, pull)} - {pull.merge_commit}))


def _with_evidence(ctx: Context, snapshot: Snapshot, branch: str, thorough: bool) -> Snapshot:
    failed, subject, uses_trunk = _failed(snapshot.jobs), snapshot.pull, ctx.config.triage.enabled
    _recall_trunk(ctx, subject.head_sha)
    compared = [sha for sha in (subject.merge_base, *subject.earlier_landings) if sha and uses_trunk]
    for sha in compared:
        _complete_trunk_commit(ctx, sha, failed, thorough)
    history, families = CiHistory(ctx.db, ctx.repo), {job.family for job in failed}
    base = history.trunk_jobs([sha for sha in compared if sha == subject.merge_base], families)
    jobs = read_logs(ctx, snapshot.jobs, passing=base, insist=thorough)
    jobs = read_reports(ctx, jobs, insist=thorough)
    reported = {job.family for job in jobs if job.report and job.report.causes}
    read_reports(ctx, [job for job in base if job.family in reported], insist=thorough)

    signatures = {one for job in jobs for cause in job.causes if cause.comparable for one in cause.signatures}
    recent = TrunkCommits(ctx.db, ctx.repo).latest(HISTORY_COMMITS)[::-1] if uses_trunk else []
    commits = _trunk_order(ctx, [commit.sha for commit in recent], branch, subject.merge_base)
    shas = {*commits, *compared}
    affected = history.families_failing(signatures, shas)
    return Snapshot(
        subject,
        tuple(jobs),
        trunk_jobs=(*history.trunk_jobs(shas, affected), *history.trunk_jobs(compared, families - affected)),
        trunk_commits=tuple(commits),
        reverts=tuple(commit.sha for commit in recent if commit.is_revert),
        flaky_rules=flaky_rules(ctx),
    )


def _recall_trunk(ctx: Context, head_sha: str) -> None:
    """With an empty database, reads the latest history of just the workflows that failed."""
    trunk = TrunkCommits(ctx.db, ctx.repo)
    if not ctx.config.triage.enabled or trunk.latest(1):
        return
    if not (failed := _failed(head_jobs(ctx, head_sha))):
        return
    sync_trunk_commits(ctx)
    shas, run_ids = {commit.sha for commit in trunk.latest(_RECALLED_COMMITS)}, {job.run_id for job in failed}
    runs = CiHistory(ctx.db, ctx.repo).runs(head_sha)
    for run in {run.path: run for run in runs if run.id in run_ids}.values():
        own = [job for job in failed if job.workflow == run.workflow]
        for sha in sync_eventful_runs(ctx, run, shas):
            _complete_trunk_commit(ctx, sha, own, thorough=False)


def _complete_trunk_commit(ctx: Context, sha: str, failed: list[Job], thorough: bool) -> None:
    history, families = CiHistory(ctx.db, ctx.repo), {job.family for job in failed}
    stored = history.trunk_jobs([sha], families)
    ended = {job.family for job in stored} - {job.family for job in stored if not job.finished}
    lacking = {job.workflow for job in failed if thorough or job.family not in ended}
    sync_workflows(ctx, sha, lacking, again=thorough)
    find_time_outs(ctx, sha)
    read_logs(ctx, history.trunk_jobs([sha], families), insist=thorough)


def _trunk_order(ctx: Context, shas: list[str], branch: str, merge_base: str | None) -> list[str]:
    if merge_base and branch != ctx.repository.default_branch and is_trunk(ctx, branch):
        # Put last, no commit of the default branch is taken for a fix that a rebase would bring.
        return [*(sha for sha in shas if sha != merge_base), merge_base]
    return shas
