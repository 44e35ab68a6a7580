"""Finds what passing runs of a job print, with few downloads. That is noise in its failed runs' logs."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from cachetools import LRUCache

from bot.github.downloads import TooLarge
from bot.github.errors import GitHubError
from bot.model.ci import Job, Source
from bot.store.ci import CiHistory
from bot.store.database import Database
from bot.store.trunk import TrunkCommits
from bot.tasks.context import Context
from bot.triage.logs import Baseline, read_baseline

DOWNLOADS_AT_A_TIME = 10
DOWNLOADS_IN_THE_ACTION = 3
KEPT_FOR = timedelta(hours=6)

_COMMITS_SEARCHED = 50
_LINES_KEPT = 500_000
_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Kept:
    baseline: Baseline
    read_at: datetime


def baselines_for(
    ctx: Context, failed: Sequence[Job], passing: Iterable[Job], pool: Executor
) -> dict[str, Baseline]:
    """By a job's full name. A job among `passing` is preferred to the latest that passed on trunk."""
    kept = _kept(ctx.db)
    with _lock:
        recent = {job.full_name: kept.get((ctx.repo, job.full_name)) for job in failed}
    found = {name: one.baseline for name, one in recent.items() if one and ctx.now() - one.read_at < KEPT_FOR}
    if not (lacking := [job for job in failed if job.full_name not in found]):
        return found
    passed = {job.full_name: job for job in (*_on_trunk(ctx, lacking), *passing) if _has_passing_log(job)}
    limit = DOWNLOADS_IN_THE_ACTION if ctx.settings.serverless else DOWNLOADS_AT_A_TIME
    wanted = [passed[name] for name in recent if name in passed and name not in found][:limit]
    for job, baseline in zip(wanted, pool.map(lambda job: _download(ctx, job), wanted), strict=True):
        found[job.full_name] = baseline
        with _lock:
            kept[ctx.repo, job.full_name] = _Kept(baseline, ctx.now())
    return found


def _on_trunk(ctx: Context, failed: Sequence[Job]) -> list[Job]:
    """As stored, the oldest first. Another pull request's log could teach that its own failure is noise."""
    shas = [commit.sha for commit in TrunkCommits(ctx.db, ctx.repo).latest(_COMMITS_SEARCHED)]
    return CiHistory(ctx.db, ctx.repo).trunk_jobs(shas, {job.family for job in failed})


def _has_passing_log(job: Job) -> bool:
    return job.source is Source.JOB and job.conclusion == "success"


def _download(ctx: Context, job: Job) -> Baseline:
    """Empty where the log has expired, so that it is not asked for again with every failure."""
    with suppress(GitHubError, TooLarge):
        return read_baseline(ctx.github.actions.log(job.id))
    return read_baseline([])


@lru_cache(maxsize=4)
def _kept(_db: Database) -> LRUCache[tuple[str, str], _Kept]:
    return LRUCache(_LINES_KEPT, getsizeof=lambda one: min(_LINES_KEPT, 100 + one.baseline.size))
