"""Trunk over time: how each job stands on each commit, and where each cause began and ended."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bot.model.ci import CANCELLED, PASSING, Job, Source
from bot.model.snapshots import Marked
from bot.triage.attempts import recoveries, successors
from bot.triage.marks import naming_job

Standing = Literal["began", "failed", "cancelled", "flaky", "unstable", "pending", "passed", "skipped"]
"""The worst first. `began` is a failure whose cause the job did not show before."""


class Result(NamedTuple):
    """The latest attempt of a job on a commit."""

    job: Job
    standing: Standing


@dataclass
class Breakage:
    """One stretch of commits that fail with one cause."""

    text: str | None
    """None if no log names a cause."""
    first: Job
    last_good: str | None
    """The latest earlier commit on which that job passed, if history has one."""
    fixed_by: str | None = None
    first_ids: set[int] = field(default_factory=set)
    """Every job that showed it on the first commit."""
    job_names: set[str] = field(default_factory=set)
    failing_families: set[str] = field(default_factory=set)

    def add(self, job: Job, family: str) -> None:
        self.job_names.add(job.full_name)
        self.failing_families.add(family)
        if job.sha == self.first.sha:
            self.first_ids.add(job.id)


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
    """In the order they began. `shas` are oldest first.

    Only a pass of every shard ends one, since a job that fails otherwise, or is unfinished, may hide it.
    Once some of its jobs pass, those that fail otherwise are taken to be rid of it too.
    """
    by_commit = _failing_families(results)
    found: list[Breakage] = []
    ongoing: dict[str, Breakage] = {}
    last_good: dict[str, str] = {}
    for sha in shas:
        for family, shards in by_commit[sha].items():
            for job in (result.job for result in shards if result.standing == "failed"):
                for key, text in _causes(job, family, ongoing).items():
                    if key not in ongoing:
                        ongoing[key] = Breakage(text, job, last_good.get(family))
                        found.append(ongoing[key])
                    ongoing[key].add(job, family)
        passed = {family for family, shards in by_commit[sha].items() if all(map(_passed, shards))}
        last_good |= dict.fromkeys(passed, sha)
        for key, breakage in list(ongoing.items()):
            if not breakage.failing_families.isdisjoint(passed):
                breakage.failing_families -= passed
                breakage.failing_families -= {
                    family for family, shards in by_commit[sha].items() if _fails_otherwise(shards, key)
                }
            if not breakage.failing_families:
                ongoing.pop(key).fixed_by = sha
    return found


def _fails_otherwise(shards: list[Result], signature: str) -> bool:
    shown = {cause.signature for result in shards for cause in result.job.causes if cause.specific}
    return bool(shown) and signature not in shown


def _passed(result: Result) -> bool:
    return result.standing == "passed"


def _failing_families(results: Sequence[Result]) -> defaultdict[str, dict[str, list[Result]]]:
    """By commit and family, the results of every family that fails on any commit."""
    by_name: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        by_name[result.job.workflow, result.job.name].append(result)
    named = [(listed[0].job.family, listed) for listed in by_name.values()]
    failing = {family for family, listed in named if any(result.standing == "failed" for result in listed)}
    by_commit: defaultdict[str, dict[str, list[Result]]] = defaultdict(dict)
    for family, listed in named:
        for result in listed if family in failing else ():
            by_commit[result.job.sha].setdefault(family, []).append(result)
    # A workflow that failed to start has a stand-in only while it fails. Any job of it shows that it started.
    stand_ins = {
        listed[0].job.workflow: family for family, listed in named if listed[0].job.source is Source.RUN
    }
    for job, _ in results:
        if (family := stand_ins.get(job.workflow, "")) in failing:
            by_commit[job.sha].setdefault(family, [Result(job, "passed")])
    return by_commit


def _causes(job: Job, family: str, ongoing: dict[str, Breakage]) -> dict[str, str | None]:
    specific: dict[str, str | None] = {cause.signature: cause.text for cause in job.causes if cause.specific}
    if specific:
        return specific
    # An illegible failure does not show that something new broke in a job that was failing already.
    if any(family in breakage.failing_families for breakage in ongoing.values()):
        return {}
    return {family: job.causes[0].text if job.causes else None}
