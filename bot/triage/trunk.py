"""What the default branch's history says about a cause. Each question is worked out once."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.snapshots import Snapshot
from bot.triage.attempts import executions, recoveries, successors
from bot.triage.machine import is_infrastructure
from bot.triage.shards import Suites
from bot.triage.sightings import Outcome, Symptom, outcome_of, symptoms


@dataclass(frozen=True, slots=True)
class Sighting:
    """One commit on which a suite's jobs either showed a cause or were wholly free of it."""

    sha: str
    failure: Job | None


@dataclass(frozen=True, slots=True)
class FlakeRecord:
    """What shows that a cause flakes on trunk, the oldest first."""

    recovered: tuple[Job, ...] = ()
    """These then passed on the same commit."""
    isolated: tuple[Job, ...] = ()
    """These failed once, between passes, in a suite where that has happened again."""
    flakes: int = 0
    runs: int = 0
    """Of the suites in which it has flaked."""
    suites: frozenset[str] = frozenset()


class Trunk:
    """A `family` here is a suite, as `suites.of(job)` names it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._merge_base = snapshot.pull.merge_base
        self._landings = set(snapshot.pull.earlier_landings)
        self._moments = _moments(snapshot)
        self._reverts = sorted(self._moments[sha] for sha in snapshot.reverts if sha in self._moments)
        # A commit that a forced push took off trunk is no evidence.
        kept = (job for job in snapshot.trunk_jobs if job.sha in self._moments)
        jobs = sorted(kept, key=lambda job: (self._moments[job.sha], job.id))
        self.suites = Suites((*jobs, *snapshot.jobs))
        replaced = {job.id for job in successors(jobs)}
        self._recovered = {job.id for job in recoveries(jobs)}
        self._attempts: defaultdict[str, dict[str, list[Job]]] = defaultdict(dict)
        self._current: defaultdict[str, dict[str, list[Job]]] = defaultdict(dict)
        self._failures: defaultdict[str, list[Job]] = defaultdict(list)
        self._by_family: defaultdict[str, dict[str, list[Job]]] = defaultdict(dict)
        self._records: dict[str, FlakeRecord] = {}
        self._own_breakages: dict[str, Job | None] = {}
        for job in jobs:
            family = self.suites.of(job)
            self._attempts[family].setdefault(job.sha, []).append(job)
            if job.id not in replaced:
                self._current[family].setdefault(job.sha, []).append(job)
            causes = job.causes if job.failed else ()
            for signature in {one for cause in causes if cause.comparable for one in cause.signatures}:
                self._failures[signature].append(job)
                self._by_family[signature].setdefault(family, []).append(job)

    def signature_of(self, cause: Cause) -> str:
        """That under which history knows it best: logs that have expired keep an earlier version's."""
        return max(cause.signatures, key=lambda signature: len(self._failures[signature]))

    def on_base(self, family: str) -> list[Job]:
        """The latest attempts of a family's jobs on the merge base."""
        return self._current[family].get(self._merge_base or "", [])

    def on_base_of(self, job: Job) -> list[Job]:
        """The latest attempts of `job` and its other shards on the merge base, its namesake first."""
        return sorted(self.on_base(self.suites.of(job)), key=lambda other: other.name != job.name)

    def failures_on(self, sha: str | None, job: Job) -> list[Job]:
        """The attempts of `job` and its other shards that failed on a commit, and never passed there."""
        attempts = self._attempts[self.suites.of(job)].get(sha or "", [])
        failed = (one for one in attempts if one.failed and one.id not in self._recovered)
        return sorted(failed, key=lambda other: (other.name != job.name, -other.attempt))

    def neighbours(self, job: Job) -> tuple[str, str] | None:
        """The nearest commits on either side of the merge base where `job` ran, unless it ran there."""
        if (base := self._moments.get(self._merge_base or "")) is None:
            return None
        commits = self._attempts[self.suites.of(job)]
        ran = [sha for sha, jobs in commits.items() if any(map(_tests_the_code, jobs))]
        earlier = [sha for sha in ran if self._moments[sha] < base]
        later = [sha for sha in ran if self._moments[sha] > base]
        return (earlier[-1], later[0]) if earlier and later and self._merge_base not in ran else None

    def timeline(self, job: Job, cause: Cause) -> list[Sighting]:
        """By signature alone. Confirm a sighting with `relate` before it excuses anything."""
        return self._timeline(self.signature_of(cause), self.suites.of(job))

    def base_failure(self, signature: str, family: str) -> Job | None:
        """A job of the family that failed this way on the merge base and has not passed there since."""
        failures = (job for job in self._by_family[signature].get(family, ()) if job.sha == self._merge_base)
        return next((job for job in failures if job.id not in self._recovered), None)

    def first_failure(self, signature: str) -> Job | None:
        return next(iter(self._failures[signature]), None)

    def recovery(self, signature: str) -> Job | None:
        """A job that failed this way, then passed on the same commit."""
        return next(iter(self.flake_record(signature).recovered), None)

    def recurrence(self, signature: str) -> Job | None:
        """A job that failed this way after the cause had come and gone. Once only is a break and its fix."""
        return next(reversed(self.flake_record(signature).isolated), None)

    def flake_record(self, signature: str) -> FlakeRecord:
        if signature not in self._records:
            self._records[signature] = self._flake_record(signature)
        return self._records[signature]

    def own_breakage(self, signature: str) -> Job | None:
        """The job that first showed a cause, if that may stem from an earlier landing of the pull request."""
        if signature not in self._own_breakages:
            self._own_breakages[signature] = self._own_breakage(signature)
        return self._own_breakages[signature]

    def first_seen(self, signature: str, family: str) -> str | None:
        """The commit that began the merge base's spell of this cause, if history reaches back past it."""
        timeline = self._timeline(signature, family)
        for spell, _ in _spells(timeline):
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
        for family in self._by_family[signature]:
            timeline = self._timeline(signature, family)
            before = [seen for seen in timeline if self._moments[seen.sha] < landed]
            after = timeline[len(before) :][:2]
            # A flake may strike the merge commit by chance, so once is not enough.
            lasting = [seen for seen in after if seen.failure and seen.failure.id not in self._recovered]
            if before and not before[-1].failure and len(lasting) == 2:
                return lasting[0].sha
        return None

    def _own_breakage(self, signature: str) -> Job | None:
        failures = self._failures[signature]
        landed = [self._moments[sha] for sha in self._landings if sha in self._moments]
        if not failures or not landed:
            return None
        first = failures[0]
        start, end = min(landed), self._moments[first.sha]
        if end < start:
            return None
        own = next((job for job in failures if job.sha in self._landings), None)
        timeline = self._timeline(signature, self.suites.of(first))
        cleared = any(not seen.failure and start <= self._moments[seen.sha] < end for seen in timeline)
        return own or (None if cleared else first)

    def _flake_record(self, signature: str) -> FlakeRecord:
        recovered, isolated, suites = [], [], set()
        for family, failures in self._by_family[signature].items():
            again, alone = self._flakes_in(signature, family, failures)
            if again or len(alone) > 1:
                recovered += again
                isolated += alone
                suites.add(family)
        attempts = (job for family in suites for jobs in self._attempts[family].values() for job in jobs)
        # A test runs in one shard of its suite.
        runs = {
            (self.suites.of(job), job.sha, job.run_id, job.attempt)
            for job in executions(job for job in attempts if job.succeeded or job.failed)
        }
        flakes = len(executions({job.id: job for job in (*recovered, *isolated)}.values()))
        return FlakeRecord(
            tuple(recovered), tuple(isolated), flakes, max(flakes, len(runs)), frozenset(suites)
        )

    def _flakes_in(self, signature: str, family: str, failures: list[Job]) -> tuple[list[Job], list[Job]]:
        """Those that passed on a rerun, and those that stand alone. Failures in a row are a breakage."""
        on_commit: defaultdict[str, list[Job]] = defaultdict(list)
        for job in failures:
            on_commit[job.sha].append(job)
        recovered, isolated = [], []
        for spell, passed in _spells(self._timeline(signature, family)):
            if passed and self._has_revert(after=spell[-1].sha, up_to=passed.sha):
                continue
            jobs = [job for seen in spell for job in on_commit[seen.sha]]
            recovered += [job for job in jobs if job.id in self._recovered]
            if passed and len(executions(jobs)) == 1:
                isolated.append(jobs[0])
        return recovered, isolated

    def _has_revert(self, after: str, up_to: str) -> bool:
        return bisect_right(self._reverts, self._moments[after]) < bisect_right(
            self._reverts, self._moments[up_to]
        )

    def _timeline(self, signature: str, family: str) -> list[Sighting]:
        """Oldest first, without commits that are unfinished or fail in a way that may hide the cause."""
        failing = {job.sha: job for job in self._by_family[signature].get(family, ())}
        shown = (one for job in failing.values() for one in symptoms(job) if one.key == signature)
        symptom = next(shown, Symptom(signature))
        return [
            Sighting(sha, failing.get(sha))
            for sha, jobs in self._current[family].items()
            if sha in failing or all(outcome_of(symptom, job) is Outcome.FREE for job in jobs)
        ]


def _tests_the_code(job: Job) -> bool:
    return job.succeeded or (job.failed and not all(map(is_infrastructure, job.causes)))


def _spells(timeline: list[Sighting]) -> list[tuple[list[Sighting], Sighting | None]]:
    """Each stretch of failures, with the pass that ended it."""
    stretches = [list(seen) for _, seen in groupby(timeline, key=lambda seen: seen.failure is not None)]
    ends = [*(stretch[0] for stretch in stretches[1:]), None]
    return [(stretch, end) for stretch, end in zip(stretches, ends, strict=False) if stretch[0].failure]


def _moments(snapshot: Snapshot) -> dict[str, float]:
    """A number for each commit that grows along trunk."""
    if snapshot.trunk_commits:
        older = filter(None, (snapshot.pull.merge_base, *snapshot.pull.earlier_landings))
        return dict.fromkeys(older, -1.0) | {sha: float(at) for at, sha in enumerate(snapshot.trunk_commits)}
    moments: dict[str, float] = {}
    for job in snapshot.trunk_jobs:
        finished = job.completed_at.timestamp() if job.completed_at else math.inf
        moments[job.sha] = min(finished, moments.get(job.sha, math.inf))
    return moments
