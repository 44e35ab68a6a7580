"""How often each test fails on trunk."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bot.model.ci import Job
from bot.model.tests import FailureRate, identity
from bot.triage.attempts import executions, recoveries


def failure_rates(jobs: Sequence[Job], runs: Mapping[str, int]) -> list[FailureRate]:
    """The most frequent first. `jobs` failed or are reruns, and `runs` counts each family's results."""
    recovered = {job.id for job in recoveries(jobs)}
    failed = executions(job for job in jobs if job.failed)
    named = {job.id: {identity(cause.test) for cause in job.causes if cause.test} for job in failed}
    retried = {job.id: set(map(identity, job.report.flaky)) if job.report else set() for job in failed}
    fullest = fullest_names({name for job in failed for name in named[job.id] | retried[job.id]})
    failures: defaultdict[str, dict[int, Job]] = defaultdict(dict)
    flakes: defaultdict[str, set[int]] = defaultdict(set)
    for job in sorted(failed, key=lambda job: job.id):
        for name in named[job.id] | retried[job.id]:
            failures[fullest[name]][job.id] = job
            if job.id in recovered or name not in named[job.id]:
                flakes[fullest[name]].add(job.id)
    rates = [_rate(test, list(hit.values()), len(flakes[test]), runs) for test, hit in failures.items()]
    return sorted(rates, key=lambda rate: (-rate.failures, rate.test))


def _rate(test: str, failed: list[Job], flakes: int, runs: Mapping[str, int]) -> FailureRate:
    families, last = sorted({job.family for job in failed}), failed[-1]
    total = max(len(failed), sum(runs.get(family, 0) for family in families))
    return FailureRate(
        test, total, len(failed), flakes, tuple(families), failed[0].sha, last.completed_at, last.html_url
    )


def fullest_names(names: Iterable[str]) -> dict[str, str]:
    """A log may name a test more briefly than a report. Where only one test fits, they are one."""
    fullest: dict[str, str] = {}
    ending_in: defaultdict[str, set[str]] = defaultdict(set)
    for name in sorted(names, key=len, reverse=True):
        fitting = ending_in[name]
        fullest[name] = next(iter(fitting)) if len(fitting) == 1 else name
        for at in (at for at, letter in enumerate(name.partition("[")[0]) if letter == "."):
            ending_in[name[at + 1 :]].add(fullest[name])
    return fullest
