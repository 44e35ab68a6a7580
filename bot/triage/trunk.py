"""What the default branch's history says about a cause."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from bot.model.ci import Job
from bot.model.snapshots import Snapshot
from bot.triage.attempts import recoveries, successors


@dataclass(frozen=True, slots=True)
class _Sighting:
    """One commit on which a family of jobs either showed a cause or wholly passed."""

    sha: str
    failure: Job | None


class Trunk:
    def __init__(self, snapshot: Snapshot) -> None:
        self._merge_base = snapshot.pull.merge_base
        self._landings = set(snapshot.pull.earlier_landings)
        self._moments = _moments(snapshot)
        jobs = sorted(snapshot.trunk_jobs, key=lambda job: (self._moments[job.sha], job.id))
        replaced = successors(jobs)
        self._recovered = set(recoveries(jobs))
        self._current: defaultdict[str, dict[str, list[Job]]] = defaultdict(dict)
        self._failures: defaultdict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            if job not in replaced:
                self._current[job.family].setdefault(job.sha, []).append(job)
            for cause in job.causes if job.failed else ():
                if cause.specific:
                    self._failures[cause.signature].append(job)

    def on_base(self, family: str) -> list[Job]:
        """The latest attempts of a family's jobs on the merge base."""
        return self._current[family].get(self._merge_base or "", [])

    def base_failure(self, signature: str, family: str) -> Job | None:
        """A job of the family that failed this way on the merge base and has not passed there since."""
        failures = (job for job in self._failures[signature] if job.sha == self._merge_base)
        return next((job for job in failures if job.family == family and job not in self._recovered), None)

    def first_failure(self, signature: str) -> Job | None:
        return next(iter(self._failures[signature]), None)

    def recovery(self, signature: str) -> Job | None:
        """A job that failed this way, then passed on the same commit."""
        return next((job for job in self._failures[signature] if job in self._recovered), None)

    def recurrence(self, signature: str) -> Job | None:
        """A job that failed this way after the cause had come and gone. Once only is a break and its fix."""
        for family in self._families(signature):
            spells = self._spells(signature, family)
            if len(spells) > 1:
                return spells[1][0].failure
        return None

    def own_breakage(self, signature: str) -> Job | None:
        """The job that first showed a cause, if that may stem from an earlier landing of the pull request."""
        failures = self._failures[signature]
        landed = [self._moments[sha] for sha in self._landings if sha in self._moments]
        if not failures or not landed:
            return None
        first = failures[0]
        start, end = min(landed), self._moments[first.sha]
        if end < start:
            return None
        own = next((job for job in failures if job.sha in self._landings), None)
        timeline = self._timeline(signature, first.family)
        cleared = any(not seen.failure and start <= self._moments[seen.sha] < end for seen in timeline)
        return own or (None if cleared else first)

    def first_seen(self, signature: str, family: str) -> str | None:
        """The commit that began the merge base's spell of this cause, if history reaches back past it."""
        timeline = self._timeline(signature, family)
        for spell in self._spells(signature, family):
            if any(seen.sha == self._merge_base for seen in spell) and spell[0] != timeline[0]:
                return spell[0].sha
        return None

    def fixed_by(self, signature: str, family: str) -> str | None:
        """The first commit after the merge base since which the family has only passed."""
        timeline = self._timeline(signature, family)
        last = max((at for at, seen in enumerate(timeline) if seen.failure), default=None)
        if last is None or last + 1 == len(timeline) or self._merge_base is None:
            return None
        fix = timeline[last + 1].sha
        return fix if self._moments[fix] > self._moments[self._merge_base] else None

    def broke_with(self, signature: str, sha: str) -> str | None:
        """Where trunk, which passed before `sha`, began to fail this way on every result."""
        landed = self._moments.get(sha, math.inf)
        for family in self._families(signature):
            timeline = self._timeline(signature, family)
            before = [seen for seen in timeline if self._moments[seen.sha] < landed]
            after = timeline[len(before) :][:2]
            # A flake may strike the merge commit by chance, so once is not enough.
            lasting = [seen for seen in after if seen.failure and seen.failure not in self._recovered]
            if before and not before[-1].failure and len(lasting) == 2:
                return lasting[0].sha
        return None

    def _families(self, signature: str) -> list[str]:
        return list(dict.fromkeys(job.family for job in self._failures[signature]))

    def _spells(self, signature: str, family: str) -> list[list[_Sighting]]:
        stretches = groupby(self._timeline(signature, family), key=lambda seen: seen.failure is not None)
        return [list(stretch) for failing, stretch in stretches if failing]

    def _timeline(self, signature: str, family: str) -> list[_Sighting]:
        """Oldest first, without commits that are unfinished or fail otherwise: they may hide the cause."""
        failing = {job.sha: job for job in self._failures[signature] if job.family == family}
        return [
            _Sighting(sha, failing.get(sha))
            for sha, jobs in self._current[family].items()
            if sha in failing or all(job.succeeded for job in jobs)
        ]


def _moments(snapshot: Snapshot) -> dict[str, float]:
    """A number for each commit that grows along trunk."""
    if snapshot.trunk_commits:
        unlisted = {job.sha: -1.0 for job in snapshot.trunk_jobs}
        return unlisted | {sha: float(at) for at, sha in enumerate(snapshot.trunk_commits)}
    moments: dict[str, float] = {}
    for job in snapshot.trunk_jobs:
        finished = job.completed_at.timestamp() if job.completed_at else math.inf
        moments[job.sha] = min(finished, moments.get(job.sha, math.inf))
    return moments
