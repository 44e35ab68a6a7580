"""Gives each failed job the JUnit results that it uploaded, as causes that can be compared."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bot.model.artifacts import CaseResult, JUnitResults, KeptArtifact
from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.tests import ReportedTests, identity, is_same_test
from bot.triage.attempts import executions
from bot.triage.logs.signatures import signature, steady, steady_name

# These are in most names of jobs and artifacts, and tell none from another.
_COMMON_WORDS = frozenset({"test", "tests", "junit", "xml", "report", "reports", "result", "results"})
_STATING_LINES = 8
_NEARBY_LINES = 12


def possible_uploaders(kept: KeptArtifact, jobs: Sequence[Job]) -> list[Job]:
    """Of a run's `jobs`, the failed ones. GitHub does not say who uploaded, but a name mostly does."""
    made_at, words = kept.artifact.created_at, _words(kept.artifact.name)
    ran = [job for job in executions(jobs) if job.conclusion != "skipped" and job.attempt <= kept.attempt]
    if by_id := [job for job in ran if str(job.id) in words]:
        return [job for job in by_id if job.failed]
    begun = (job for job in ran if not (made_at and job.started_at and job.started_at > made_at))
    latest = {job.name: job for job in begun}.values()

    def likeness(job: Job) -> tuple[int, int]:
        shared = _words(job.name) & words
        return len(shared), -len(_words(job.name) - words) if shared else 0

    best = max(map(likeness, latest), default=None)
    return [job for job in latest if job.failed and likeness(job) == best]


def reports_of(jobs: Sequence[Job], artifacts: Sequence[KeptArtifact]) -> dict[int, ReportedTests]:
    """By id, for every failed job of one run."""
    found: defaultdict[int, list[JUnitResults]] = defaultdict(list)
    doubtful = set()
    for kept in artifacts:
        if kept.tests is None:
            continue
        uploaders = possible_uploaders(kept, jobs)
        uploaders = [job for job in uploaders if _names_any(job, kept.tests)] or uploaders
        for job in uploaders:
            found[job.id].append(kept.tests)
            if len(uploaders) > 1 and kept.tests.failed:
                doubtful.add(job.id)
    originals = {job.id: _original(job, jobs).id for job in jobs if job.failed}
    return {
        job_id: reported_tests(found[ran], certain=ran not in doubtful) for job_id, ran in originals.items()
    }


def reported_tests(results: Sequence[JUnitResults], *, certain: bool = True) -> ReportedTests:
    return ReportedTests(
        causes=tuple(_cause(case) for one in results for case in one.failures),
        failed=sum(one.failed for one in results),
        flaky=tuple(case.name for one in results for case in one.flakes),
        certain=certain and not any(one.problems for one in results),
    )


def _original(job: Job, jobs: Sequence[Job]) -> Job:
    """The job itself, unless it is a partial rerun's copy."""
    earlier = (one for one in jobs if one.name == job.name and one.attempt < job.attempt)
    return executions([*earlier, job])[-1]


def _names_any(job: Job, results: JUnitResults) -> bool:
    logged = [cause.test for cause in job.explanation.causes if cause.test] if job.explanation else []
    return any(is_same_test(case.name, name) for case in results.failures for name in logged)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold())) - _COMMON_WORDS


def _cause(case: CaseResult) -> Cause:
    # Two runs' texts are cut at different places, so what a cut leaves is not compared.
    lines = [line.strip() for line in case.details.splitlines() if line.strip() and not line.endswith("…")]
    message = case.message.rpartition(" ")[0] if case.message.endswith("…") else case.message
    stating = [line for line in lines if line.startswith(("E ", "> "))] or lines[:3]
    message = message or next(iter(stating), "")
    return Cause(
        line=0,
        text=f"{case.name} - {message}" if message else f"{case.name} failed",
        signature=signature("junit", [identity(steady_name(case.name)), steady(message[:120])]),
        kind="test",
        excerpt=case.details,
        test=case.name,
        report=(message or case.name, *stating[:_STATING_LINES]),
        nearby=tuple(line for line in lines if line not in stating)[-_NEARBY_LINES:],
    )
