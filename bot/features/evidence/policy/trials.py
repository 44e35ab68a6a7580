"""How one job has fared on trunk around a pull request's base, with regard to one failure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from bot.features.evidence.policy.outages import got_past
from bot.features.evidence.policy.ways import executions
from bot.model.causes import Cause
from bot.model.ci import Job
from bot.triage.comparing import relate
from bot.triage.shards import Suites


def shows(other: Job, job: Job, cause: Cause | None) -> bool:
    """Whether `other` failed as `job` did with `cause`."""
    return other.failed and cause is not None and relate(job, cause, other).same


class TrunkJobs:
    def __init__(self, jobs: Sequence[Job], commits: Sequence[str], head_jobs: Iterable[Job] = ()) -> None:
        """`commits` are oldest first."""
        self.commits = commits
        self._suites = Suites((*jobs, *head_jobs))
        self._jobs: defaultdict[tuple[str, str], list[Job]] = defaultdict(list)
        for job in executions(jobs):
            self._jobs[self._suites.of(job), job.sha].append(job)

    def of(self, job: Job, sha: str) -> list[Job]:
        """Each run of the job, or of another of its shards, on that commit."""
        return self._jobs.get((self._suites.of(job), sha), [])

    def newest(self, job: Job) -> Job | None:
        found = (one for sha in reversed(self.commits) for one in self.of(job, sha) if one.name == job.name)
        return next(found, None)


class Trials:
    def __init__(self, trunk: TrunkJobs, job: Job, cause: Cause | None, base: str) -> None:
        self._trunk, self._job, self._cause = trunk, job, cause
        self.base = base
        commits = list(trunk.commits)
        at = commits.index(base) if base in commits else None
        self._earlier = [] if at is None else commits[:at][::-1]
        self._later = [] if at is None else commits[at + 1 :]
        self.on_base = self.results(base)
        self.before = next(self._outwards(self._earlier), [])
        self.after = next(self._outwards(self._later), [])
        """With `before`, the results of the nearest commit that has any."""

    def runs(self, sha: str) -> list[Job]:
        """Oldest first. Tests move between shards, so they are of the one that shows the failure."""
        jobs = self._trunk.of(self._job, sha)
        name = next((job.name for job in jobs if shows(job, self._job, self._cause)), self._job.name)
        return [job for job in jobs if job.name == name]

    def results(self, sha: str) -> list[Job]:
        """Without those that never got to the code."""
        return [job for job in self.runs(sha) if got_past(job)]

    def streak(self, results: Sequence[Job]) -> list[Job]:
        """The latest results that all show the failure, the newest first."""
        return list(takewhile(lambda job: shows(job, self._job, self._cause), reversed(results)))

    def spell(self) -> list[Job]:
        """The failures that lie around the base with no other result between them, the nearest first."""
        found = self.streak(self.on_base)
        if len(found) < len(self.on_base):
            return found
        for side in (self._earlier, self._later):
            for results in self._outwards(side):
                found += (streak := self.streak(results))
                if len(streak) < len(results):
                    break
        return found

    def coming_after(self) -> Job | None:
        """The run under way that will give the nearest result after the base."""
        runs = (job for sha in self._later for job in self.runs(sha) if got_past(job) or not job.finished)
        nearest = next(runs, None)
        return nearest if nearest and not nearest.finished else None

    def _outwards(self, commits: Sequence[str]) -> Iterator[list[Job]]:
        return filter(None, map(self.results, commits))
