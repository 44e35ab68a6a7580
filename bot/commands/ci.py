"""`drci`, `explain`, `retry` and `flaky`. The last three may have logs to read, so tasks finish them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from bot.commands.context import CommandContext
from bot.commands.grammar import NoArgs, UsageError, argument, command
from bot.commands.handover import hand_over, taken_over
from bot.comments import ci_replies
from bot.comments.text import count
from bot.model.ci import Job
from bot.model.errors import Refusal
from bot.model.pulls import Pull, Role
from bot.model.snapshots import FlakyMark
from bot.model.spelling import nearest
from bot.model.tests import RATE_PERIOD
from bot.model.utterances import Utterance
from bot.model.verdicts import JobVerdict, Report, Verdict
from bot.model.work import Priority
from bot.policy.job_choice import author_may_rerun, can_be_rerun, named_jobs
from bot.store.ci import CiHistory
from bot.store.excuses import TrackRecord
from bot.store.failure_rates import FailureRates
from bot.store.marks import FlakyMarks, Retries
from bot.tasks.approval import commit_is_approved
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.retrying import request_retry
from bot.tasks.triage.status import fresh_report, last_report, rebuild_status, refresh_status
from bot.tasks.triage.upkeep import refresh_active_pulls
from bot.triage.attempts import most_reruns

_JOB_HELP = "A job's name, a part of it, its id or its link."

_Wish = Literal["explain", "retry", "mark", "unmark"]


@dataclass(frozen=True)
class JobArgs:
    job: str = argument(
        nargs="*", phrase=True, metavar="JOB", help=f"{_JOB_HELP} By default, all that failed."
    )


@dataclass(frozen=True)
class FlakyArgs:
    job: str = argument(nargs="*", phrase=True, metavar="JOB", help=_JOB_HELP)
    reason: str | None = argument("-m", "--message", phrase=True, metavar="REASON", help="Why it is flaky.")
    undo: bool = argument(
        "--undo", action="store_true", help="End the marks that concern this pull request or job."
    )


@command(NoArgs, needs=Role.ANYONE, example="drci", enabled=lambda ctx: ctx.config.status.enabled)
def drci(ctx: CommandContext, args: NoArgs) -> None:
    """Refresh the status comment from GitHub."""
    ctx.enqueue(rebuild_status.work(ctx.repo, number=ctx.number))


@command(JobArgs, needs=Role.ANYONE, example="explain pull / unittest")
def explain(ctx: CommandContext, args: JobArgs) -> None:
    """Show the evidence for the verdicts on failed jobs."""
    _finish_later(ctx, "explain", args.job)


@command(JobArgs, needs=Role.CONTRIBUTOR, example="retry")
def retry(ctx: CommandContext, args: JobArgs) -> None:
    """Rerun failed and cancelled jobs.

    Without write access, the author may rerun excused and cancelled jobs, a few times for each commit.
    """
    _finish_later(ctx, "retry", args.job)


@command(FlakyArgs, needs=Role.WRITE, example='flaky pull / unittest -m "times out on busy runners"')
def flaky(ctx: CommandContext, args: FlakyArgs) -> None:
    """Mark the cause of a job's failure as flaky in the whole repository, for a while."""
    if ctx.settings.serverless:
        raise Refusal(
            "a mark needs the server, as the Action remembers nothing. Open a `DISABLED` issue instead."
        )
    if not args.undo and not (args.job and args.reason and args.reason.strip()):
        raise UsageError("name a job and give a reason with -m, or use --undo")
    if args.undo and (report := last_report(ctx, ctx.known_pull(ctx.number))):
        # What is known already ends now, or a `merge` on the next line could still rest on it.
        _end_marks(ctx, report, args.job)
    _finish_later(ctx, "unmark" if args.undo else "mark", args.job, args.reason or "")


# One lock keeps these commands in their order.
@task(lock="ci-commands/{number}", priority=Priority.COMMAND)
def finish_ci_command(
    ctx: Context, *, number: int, utterance: Utterance, position: int, wish: _Wish, job: str, reason: str
) -> None:
    with taken_over(ctx, utterance, position) as asked:
        if wish == "explain":
            _explain(asked, job)
        elif wish == "retry":
            _retry(asked, job)
        else:
            _, report = _current(asked)
            asked.say(_mark(asked, report, job, reason) if wish == "mark" else _unmark(asked, report, job))
            ctx.enqueue(refresh_status.work(ctx.repo, number=number))
            refresh_active_pulls(ctx)


def _finish_later(ctx: CommandContext, wish: _Wish, job: str, reason: str = "") -> None:
    work = finish_ci_command.work(
        ctx.repo,
        number=ctx.number,
        utterance=ctx.utterance,
        position=ctx.position,
        wish=wish,
        job=job,
        reason=reason,
    )
    hand_over(ctx, work)


def _explain(ctx: CommandContext, typed: str) -> None:
    _, report = _current(ctx)
    jobs = jobs_named(report, typed) if typed else [incident.jobs[0] for incident in report.incidents]
    if not jobs:
        raise Refusal("no job has failed on this commit, so there is nothing to explain.")
    excused = TrackRecord(ctx.db, ctx.repo).excused_since(ctx.now() - timedelta(days=30))
    rates = FailureRates(ctx.db, ctx.repo).since(ctx.now() - RATE_PERIOD)
    wrongly = sum(one.broke_trunk_at is not None for one in excused)
    ctx.say(ci_replies.explanation(report, jobs, len(excused), wrongly, rates))


def _retry(ctx: CommandContext, typed: str) -> None:
    if Retries(ctx.db, ctx.repo).has(ctx.key):
        return
    pull, report = _current(ctx)
    if not pull.is_open:
        raise Refusal("this pull request is closed, so its jobs are not rerun.")
    failed = [judged for judged in jobs_named(report, typed) if can_be_rerun(judged)]
    retries_left = None if ctx.has(Role.WRITE) else author_retries_left(ctx, pull, report) - 1
    allowed = [judged.job for judged in failed if retries_left is None or author_may_rerun(judged)]
    left_out = [judged.job for judged in failed if judged.job not in allowed]
    if left_out and not allowed:
        raise Refusal(
            f"nothing excuses {ci_replies.some_jobs(left_out)}, so a rerun takes write access. "
            "Push a fix, or ask a maintainer."
        )
    if not allowed:
        raise Refusal(f"no {'such ' if typed else ''}job of GitHub Actions has failed or been cancelled.")
    if ctx.settings.serverless:
        _refuse_waiting(ctx, pull, allowed)
    ctx.say(ci_replies.retrying(allowed, left_out, retries_left))
    request_retry(ctx, pull, allowed, key=ctx.key, by=ctx.user)


def _current(ctx: CommandContext) -> tuple[Pull, Report]:
    pull = ctx.pull(ctx.number)
    return pull, fresh_report(ctx, pull)


def _current_jobs(report: Report, typed: str) -> list[JobVerdict]:
    """With no name, all."""
    current = [judged for judged in report.jobs if judged.verdict is not Verdict.SUPERSEDED]
    return named_jobs(current, typed) if typed else current


def jobs_named(report: Report, typed: str) -> list[JobVerdict]:
    """The most urgent first. With no name, all."""
    found = _current_jobs(report, typed)
    if typed and not found:
        names = (judged.job.full_name for judged in _current_jobs(report, ""))
        raise Refusal(ci_replies.no_such_job(typed, nearest(typed, names, cutoff=50)))
    return sorted(found, key=lambda judged: judged.verdict.rank)


def author_retries_left(ctx: CommandContext, pull: Pull, report: Report) -> int:
    if ctx.user != pull.author:
        ctx.require(Role.WRITE, "`retry` on someone else's pull request")
    if report.having(Verdict.AWAITING_APPROVAL) or not (_has_run(ctx, pull) or commit_is_approved(ctx, pull)):
        raise Refusal("a maintainer must approve this commit's workflows before you can rerun any.")
    budget = ctx.config.triage.author_retries
    left = budget - Retries(ctx.db, ctx.repo).spent(pull.head_sha, ctx.user)
    if ctx.settings.serverless:  # With nothing remembered, every earlier rerun counts as the author's.
        left -= most_reruns(judged.job for judged in report.jobs)
    if left <= 0:
        raise Refusal(
            f"you have used up this commit's {count(budget, 'retry', 'retries')}. Ask a maintainer."
        )
    return left


def _has_run(ctx: CommandContext, pull: Pull) -> bool:
    """A job that has had a runner shows approval, and still does once the bot has rerun that attempt.

    Only `pull_request` runs are ever held, so beside one of those a labeler's job shows nothing.
    """
    history = CiHistory(ctx.db, ctx.repo)
    gated = {run.id for run in history.runs(pull.head_sha) if run.event == "pull_request"}
    return any(job.runner and (job.run_id in gated or not gated) for job in history.jobs(pull.head_sha))


def _refuse_waiting(ctx: CommandContext, pull: Pull, jobs: list[Job]) -> None:
    running = {run.id for run in CiHistory(ctx.db, ctx.repo).runs(pull.head_sha) if not run.finished}
    if waiting := [job for job in jobs if job.run_id in running]:
        raise Refusal(
            f"GitHub cannot rerun {ci_replies.some_jobs(waiting)} while the workflow runs. Ask again later."
        )


def _mark(ctx: CommandContext, report: Report, typed: str, reason: str) -> str:
    store = FlakyMarks(ctx.db, ctx.repo)
    jobs = [judged for judged in jobs_named(report, typed) if judged.verdict.blocks and judged.findings]
    unexcused = [found for judged in jobs for found in judged.findings if found.verdict.blocks]
    if made := store.made_with(ctx.key):
        return ci_replies.marked_flaky(made[0].mark, len({found.cause for found in unexcused}), ctx.bot_name)
    if not jobs:
        raise Refusal("that job has no unexcused failure, so there is nothing to mark.")
    causes = [judged.findings[0].cause for judged in jobs]
    if len({cause and cause.signature for cause in causes}) > 1:
        names = ci_replies.some_jobs([judged.job for judged in jobs])
        raise Refusal(f"{names} fail in different ways. Name one of them.")
    if causes[0] is None or not causes[0].specific:
        raise Refusal(
            "that job's log names no specific cause, and marking it would excuse unrelated failures."
        )
    expires_at = ctx.now() + timedelta(days=ctx.config.triage.flaky_days)
    mark = FlakyMark(
        causes[0].signature, causes[0].text, ctx.user, reason, expires_at, ctx.utterance.html_url, causes[0]
    )
    store.add(mark, ctx.number, ctx.key)
    others = {found.cause and found.cause.signature for found in unexcused} - {mark.signature}
    return ci_replies.marked_flaky(mark, len(others), ctx.bot_name)


def _unmark(ctx: CommandContext, report: Report, typed: str) -> str:
    _end_marks(ctx, report, typed)
    if not (ended := FlakyMarks(ctx.db, ctx.repo).ended_with(ctx.key)):
        jobs_named(report, typed)  # A mistyped name has a refusal of its own.
        raise Refusal(f"no mark concerns {'that job' if typed else 'this pull request'}.")
    return ci_replies.unmarked([recorded.mark for recorded in ended])


def _end_marks(ctx: CommandContext, report: Report, typed: str) -> None:
    store = FlakyMarks(ctx.db, ctx.repo)
    jobs = _current_jobs(report, typed) if typed else report.jobs
    signatures = {one for judged in jobs for cause in judged.job.causes for one in cause.signatures}
    if not typed:
        signatures |= {made.mark.signature for made in store.active(ctx.now()) if made.number == ctx.number}
    store.end(signatures, ctx.user, ctx.key, ctx.now())
