"""Judges the queue's commits, and tells a pull request why it was thrown out.

A commit is known from any of its `merge_group` event, its push, its runs or the sweep, so an App that is not
subscribed to the first loses nothing but a moment.
"""

from bot.features.merge_queue import comments
from bot.features.merge_queue.model import PREFIX, commit_on
from bot.features.merge_queue.policy import is_decided
from bot.features.merge_queue.store import QueueCommits
from bot.github.lag import READ_LAG
from bot.github.merge_queue import MergeQueue
from bot.model.ci import CheckRun, Job, Run
from bot.model.events import PullEvent, PushEvent
from bot.model.merge_queue import MergeGroupEvent, QueueRemoval
from bot.model.verdicts import Report
from bot.model.work import Priority
from bot.store.ci import CiHistory
from bot.tasks.checks import publish_check
from bot.tasks.context import Context
from bot.tasks.merging.freshness import results_of
from bot.tasks.merging.readiness import merging_is_on
from bot.tasks.task import task
from bot.tasks.triage.reading_logs import awaits_a_log
from bot.tasks.triage.snapshots import is_ignored
from bot.tasks.triage.status import judge_commit

_LAG = READ_LAG.total_seconds()
# The base's own jobs and a late log send no event about this commit, and the whole queue waits for it.
_SOON, _LATER = 30, 180


def on_merge_group(ctx: Context, event: MergeGroupEvent) -> None:
    if event.action == "destroyed":
        ctx.enqueue(follow_queue.work(ctx.repo), 2 * _LAG)
    else:
        _note(ctx, event.branch, event.sha)


def on_push(ctx: Context, event: PushEvent) -> None:
    if not event.deleted:
        _note(ctx, event.branch, event.after)


def on_run(ctx: Context, run: Run) -> None:
    # A fork can give a branch any name.
    if run.event == "merge_group":
        _note(ctx, run.branch, run.sha)


def on_job(ctx: Context, job: Job) -> None:
    if job.failed:  # Any other job can wait for the end of its run.
        on_status(ctx, job)


def on_check_run(ctx: Context, entry: CheckRun) -> None:
    if not entry.by_actions:
        on_status(ctx, entry.check)


def on_status(ctx: Context, check: Job) -> None:
    if not is_ignored(ctx, check) and QueueCommits(ctx.db, ctx.repo).get(check.sha):
        ctx.enqueue(judge_queue_commit.work(ctx.repo, sha=check.sha), _LAG)


def on_pull(ctx: Context, event: PullEvent) -> None:
    if event.action == "dequeued":
        at = event.pull.updated_at
        told = QueueRemoval(at.isoformat(), at, (event.reason or "").lower(), event.sender)
        if not told.merged:
            ctx.enqueue(explain_removal.work(ctx.repo, number=event.pull.number, told=told), _LAG)


@task(lock="merge-queue/{sha}")
def judge_queue_commit(ctx: Context, *, sha: str) -> None:
    commit = QueueCommits(ctx.db, ctx.repo).get(sha)
    if commit is None or not (ctx.config.status.enabled and ctx.config.status.check_runs):
        return
    report = _report(ctx, sha, commit.base)
    began = min([commit.seen_at, *(run.created_at for run in CiHistory(ctx.db, ctx.repo).runs(sha))])
    jobs = [judged.job for judged in report.jobs]
    if is_decided(report, ctx.now() - began) and not awaits_a_log(ctx, sha, jobs):
        publish_check(ctx, sha, comments.final_check(report, all_skipped=results_of(ctx, report).all_skipped))
        return
    if not ctx.settings.serverless:  # Runs of the Action share no lock, so this could undo another's verdict.
        publish_check(ctx, sha, comments.waiting_check())
    idle = report.started and all(job.finished for job in jobs)
    ctx.enqueue(judge_queue_commit.work(ctx.repo, sha=sha), _SOON if idle else _LATER)


@task(lock="merge-queue", priority=Priority.SWEEP, needs_server=True)
def follow_queue(ctx: Context) -> None:
    """Each of the queue's commits has a branch for as long as it is wanted."""
    store, asked_at = QueueCommits(ctx.db, ctx.repo), ctx.now()
    branches = ctx.github.contents.refs(f"heads/{PREFIX}")
    for name, sha in branches.items():
        _note(ctx, name.removeprefix("heads/"), sha)
    for commit in store.where():
        if commit.sha not in branches.values() and commit.seen_at + READ_LAG <= asked_at:
            pull = ctx.known_pulls.get(commit.number)
            with ctx.db.write():
                store.forget(commit.sha)
                if pull and pull.is_open:
                    ctx.enqueue(explain_removal.work(ctx.repo, number=commit.number), _LAG)


@task(lock="merge-queue/{number}")
def explain_removal(ctx: Context, *, number: int, told: QueueRemoval | None = None) -> None:
    """`told` is a webhook's word, for when the timeline has none."""
    pull = ctx.pull(number)
    if not (pull.is_open and ctx.config.status.enabled):
        return
    standing = MergeQueue(ctx.github.api).standing(number)
    removal = standing.last_removal or told
    if standing.queued or removal is None or removal.merged:
        return
    if removal.is_by(ctx.github.login) or removal.is_by(pull.author):
        return  # They know.
    report = _report(ctx, removal.commit, pull.base_ref) if removal.commit and removal.by_checks else None
    bot = ctx.config.commands.mentions[0] if merging_is_on(ctx) else None
    all_skipped = report is not None and results_of(ctx, report).all_skipped
    said = comments.thrown_out(pull.author, removal, report, bot, all_skipped=all_skipped)
    ctx.reply(number, f"dequeued:{removal.id}", said)


def _note(ctx: Context, branch: str | None, sha: str) -> None:
    commit = commit_on(branch, sha, ctx.now())
    # A pull request's own check also heeds its labels and the like, whatever branch its head is put on.
    if commit and not ctx.known_pulls.with_head(sha):
        QueueCommits(ctx.db, ctx.repo).add(commit)
        # The Action takes longer than that to start.
        ctx.enqueue(judge_queue_commit.work(ctx.repo, sha=sha), 0 if ctx.settings.serverless else _LAG)


def _report(ctx: Context, sha: str, branch: str) -> Report:
    """Against the branch itself. The entries ahead are unmerged, so their failures excuse nothing."""
    return judge_commit(ctx, sha, ctx.github.contents.merge_base(branch, sha), branch=branch)
