"""How each job stands on each commit of trunk."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from bot.model.ci import CANCELLED, PASSING, Job, Source
from bot.model.snapshots import Marked
from bot.triage.attempts import recoveries, successors
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.marks import naming_job

Standing = Literal["began", "failed", "cancelled", "flaky", "unstable", "pending", "passed", "skipped"]
"""The worst first. `began` is a failure whose cause the job did not show before."""


class Result(NamedTuple):
    """The latest attempt of a job on a commit."""

    job: Job
    standing: Standing


def latest_results(
    jobs: Iterable[Job], flaky_ids: Collection[int], unstable: Sequence[Marked]
) -> list[Result]:
    workflows: defaultdict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        workflows[job.sha, job.workflow].append(job)
    results = []
    for listed in workflows.values():
        contested, passes = _split(listed)
        results += [Result(job, "passed") for job in passes]
        replaced = {job.id for job in successors(contested)}
        recovered = {job.name: job for job in recoveries(contested)}
        for job in (job for job in contested if job.id not in replaced):
            if job.succeeded and job.name in recovered:
                results.append(Result(recovered[job.name], "flaky"))
            else:
                results.append(Result(job, _standing(job, flaky_ids, unstable)))
    return results


def _split(jobs: list[Job]) -> tuple[list[Job], Iterable[Job]]:
    """Finding successors is slow, so the jobs that passed and can replace no other kind are set aside."""
    stems = tuple({_stem(job) for job in jobs if not job.succeeded})
    passes = {job.name: job for job in jobs if not job.name.startswith(stems)}
    return [job for job in jobs if job.name not in passes], passes.values()


def _stem(job: Job) -> str:
    """How the name of any job that replaces this one starts."""
    if job.source is Source.RUN:
        return ""
    return job.name.split(" (")[0] if "${{" in job.name else job.name


def _standing(job: Job, flaky_ids: Collection[int], unstable: Sequence[Marked]) -> Standing:
    if not job.finished or job.conclusion == "action_required":
        return "pending"
    if job.conclusion in PASSING:
        return "skipped" if job.conclusion == "skipped" else "passed"
    if job.conclusion in CANCELLED:
        return "cancelled"
    if job.id in flaky_ids:
        return "flaky"
    return "unstable" if unstable and naming_job(unstable, job) else "failed"


def breakages(shas: Sequence[str], results: Sequence[Result]) -> list[Breakage]:
    """`TrunkHistory`'s, going by the latest attempts alone. `shas` are oldest first."""
    return TrunkHistory(
        shas, (job for job, standing in results if standing not in ("flaky", "unstable"))
    ).breakages
