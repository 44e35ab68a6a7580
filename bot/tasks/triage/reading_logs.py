"""Reads each failed job's log once for each edition of the rules, and stores the causes found in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bot.config.reading import ConfigFile
from bot.github.downloads import TooLarge
from bot.github.errors import GitHubError
from bot.model.causes import Explanation
from bot.model.ci import Job, Source
from bot.store.ci import CiHistory
from bot.tasks.context import Context
from bot.tasks.triage.passing_logs import baselines_for
from bot.tasks.triage.time_outs import saying_time_ran_out
from bot.triage.logs import RULES_PATH, Baseline, RuleSet, explain, load_rules

LOG_RULES = ConfigFile(RULES_PATH, load_rules)

SECOND_TRY_SECONDS = 30
"""A log may not be there yet when its job has only just ended."""
_AT_ONCE = 3


def read_logs(
    ctx: Context, jobs: Sequence[Job], *, passing: Iterable[Job] = (), insist: bool = False
) -> list[Job]:
    """`jobs`, with their causes. A `passing` job's log shows what is routine in its failed namesake's."""
    if not (failed := _with_logs(jobs)):
        return list(jobs)
    history, rules = CiHistory(ctx.db, ctx.repo), ctx.file(LOG_RULES)
    unread = [job for job in failed if not _is_read(job, rules)]
    if not (unread := unread if insist else list(_due(ctx, unread))):
        return list(jobs)
    known = {job.execution: job.explanation for job in failed if _is_read(job, rules)}
    copies: defaultdict[object, list[Job]] = defaultdict(list)
    for job in unread:
        copies[job.execution].append(job)

    def read(identity: object) -> Explanation | None:
        first = copies[identity][0]
        found = known.get(identity) or _explain(ctx, first, baselines.get(first.full_name), rules)
        for job in copies[identity]:
            if found is None:
                history.note_missing_log(job, ctx.now())
            else:
                history.save_explanation(job, found, ctx.now())
        return found

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        baselines = baselines_for(ctx, [job for job in unread if job.execution not in known], passing, pool)
        found = dict(zip(copies, pool.map(read, copies), strict=True))
    # Once a log has expired, what earlier rules found in it is all there is.
    explained = {job: replace(job, explanation=found[job.execution] or job.explanation) for job in unread}
    return [explained.get(job, job) for job in jobs]


def awaits_a_log(ctx: Context, sha: str, jobs: Sequence[Job]) -> bool:
    """Whether a log that was missing is still to have its second try."""
    misses = CiHistory(ctx.db, ctx.repo).log_misses([sha])
    unread = (job for job in _with_logs(jobs) if job.explanation is None)
    return any(job.id in misses and misses[job.id].count == 1 for job in unread)


def _with_logs(jobs: Sequence[Job]) -> list[Job]:
    ran = (job for job in jobs if job.source is Source.JOB and (job.runner or job.failed_step))
    return [job for job in ran if job.failed]


def _is_read(job: Job, rules: RuleSet) -> bool:
    return job.explanation is not None and job.explanation.edition == rules.edition


def _due(ctx: Context, unread: Sequence[Job]) -> Iterator[Job]:
    misses = CiHistory(ctx.db, ctx.repo).log_misses({job.sha for job in unread}) if unread else {}
    for job in unread:
        missed = misses.get(job.id)
        if missed is None or (
            missed.count == 1 and (ctx.now() - missed.last_at).total_seconds() >= SECOND_TRY_SECONDS
        ):
            yield job


def _explain(ctx: Context, job: Job, baseline: Baseline | None, rules: RuleSet) -> Explanation | None:
    log = _Log(ctx, job)
    try:
        found = explain(log, baseline=baseline, rules=rules, failed_step=job.failed_step)
    except GitHubError:
        return None
    return replace(found, complete=found.complete and not log.was_cut, edition=rules.edition)


class _Log:
    def __init__(self, ctx: Context, job: Job) -> None:
        chunks = ctx.github.actions.log(job.id)
        self._chunks = saying_time_ran_out(chunks) if job.conclusion == "timed_out" else chunks
        self.was_cut = False

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._chunks
        except TooLarge:
            self.was_cut = True
