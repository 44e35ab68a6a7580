"""Finds the jobs that ran out of time among those that GitHub calls cancelled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta

from bot.github.downloads import TooLarge
from bot.github.errors import GitHubError
from bot.model.ci import Job
from bot.store.ci import CiHistory
from bot.tasks.context import Context

_OUT_OF_TIME = "has exceeded the maximum execution time"
_CANCEL_LINE = b"##[error]The operation was canceled."
# One cancel stops hundreds of jobs in the same minute, and each question costs a request.
_ASKED_PER_CANCEL = 3
_ANNOTATIONS_LAG = timedelta(seconds=60)


def find_time_outs(ctx: Context, sha: str) -> None:
    """Stores a commit's jobs that ran out of time as `timed_out`, which makes them failures."""
    history = CiHistory(ctx.db, ctx.repo)
    copies: defaultdict[object, list[Job]] = defaultdict(list)
    # The longest first: a job that runs out of time may take the rest of its matrix with it.
    for job in sorted(history.unchecked_cancels(sha), key=lambda job: -job.seconds):
        copies[job.execution].append(job)
    known = {job.execution for job in history.jobs(sha) if job.conclusion == "timed_out"} if copies else set()
    cancels: Counter[object] = Counter()
    for execution, same in copies.items():
        if execution in known:
            history.note_cancel_checked(same, timed_out=True)
            continue
        job = same[0]
        moment = job.run_id, job.completed_at and job.completed_at.replace(second=0)
        timed_out = _ran_out_of_time(ctx, job) if cancels[moment] < _ASKED_PER_CANCEL else False
        cancels[moment] += not timed_out
        if timed_out is not None:
            history.note_cancel_checked(same, timed_out=timed_out)


def saying_time_ran_out(log: Iterable[bytes]) -> Iterator[bytes]:
    """The log of a job that timed out, with the reason in the place where the runner speaks of a cancel."""
    reason, rest = f"##[error]The job {_OUT_OF_TIME}.".encode(), b""
    for chunk in log:
        text = (rest + chunk).replace(_CANCEL_LINE, reason)
        yield text[: -len(_CANCEL_LINE)]
        rest = text[-len(_CANCEL_LINE) :]
    yield rest


def _ran_out_of_time(ctx: Context, job: Job) -> bool | None:
    """None if it is too early to tell. Not every token may read annotations, and some logs tell too."""
    with suppress(GitHubError):
        if said := ctx.github.actions.annotations(job.id):
            return any(_OUT_OF_TIME in message for message in said)
    with suppress(GitHubError, TooLarge):
        seen = b""
        for chunk in ctx.github.actions.log(job.id):
            seen = seen[-len(_OUT_OF_TIME) :] + chunk
            if _OUT_OF_TIME.encode() in seen:
                return True
    return None if job.completed_at and ctx.now() - job.completed_at < _ANNOTATIONS_LAG else False
