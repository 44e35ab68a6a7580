"""What a commit's jobs say about one cause: they show it, they are free of it, or they tell nothing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.tests import is_same_test
from bot.triage.attempts import executions
from bot.triage.machine import machine_fault

LOST_RUNNER = "lost runner"


class Outcome(Enum):
    SHOWS = "shows"
    FREE = "free"
    """It passed, or it ran the test and only others failed."""
    SILENT = "silent"
    """It failed in a way that may hide the cause."""


class Attempt(NamedTuple):
    job: Job
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Symptom:
    """What is followed along trunk."""

    key: str
    """A cause's signature. Where no log names one, `LOST_RUNNER` or else the job's family."""
    cause: Cause | None = None
    step: str | None = None


@dataclass(frozen=True, slots=True)
class Sighting:
    """One commit on which a family of jobs showed a cause, or was wholly free of it."""

    sha: str
    failure: Job | None
    recovered: bool = False
    """The failure went away in a rerun of this commit."""


def symptoms(job: Job) -> list[Symptom]:
    if not job.failed:
        return []
    if specific := [cause for cause in job.causes if cause.specific]:
        return [Symptom(cause.signature, cause, job.failed_step) for cause in specific]
    key = LOST_RUNNER if machine_fault(job) else job.family
    return [Symptom(key, next(iter(job.causes), None), job.failed_step)]


def symptom_keys(job: Job) -> list[str]:
    """Of a job that failed. This is asked far more often than what the symptoms are."""
    signatures = [cause.signature for cause in job.causes if cause.specific]
    return signatures or [symptom.key for symptom in symptoms(job)]


class Sightings:
    """Only passes and failures count, so a rerun that is going on or was cancelled changes nothing."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        # By family, commit and shard. A schedule may give a job other work than a push does.
        self._shards: defaultdict[str, dict[str, dict[tuple[str, bool], list[Job]]]] = defaultdict(dict)
        families: dict[tuple[str, str], str] = {}
        for job in jobs:
            if job.conclusion not in ("skipped", "neutral"):
                name = job.workflow, job.name
                family = families.get(name) or families.setdefault(name, job.family)
                shards = self._shards[family].setdefault(job.sha, {})
                shards.setdefault((job.name, job.event == "schedule"), []).append(job)
        for commits in self._shards.values():
            for shards in commits.values():
                for shard, listed in shards.items():
                    shards[shard] = _results(listed)

    @property
    def families(self) -> list[str]:
        return list(self._shards)

    def commits(self, family: str) -> list[str]:
        return list(self._shards.get(family, ()))

    def results(self, family: str, sha: str) -> list[Job]:
        """Each run of each shard that passed or failed."""
        return [job for listed in self._on(family, sha) for job in listed]

    def last_failures(self) -> list[tuple[Job, int]]:
        """Each shard's latest result on a commit, if it is a failure, with its number of failures there."""
        shards = (one for commits in self._shards.values() for on in commits.values() for one in on.values())
        return [(ran[-1], sum(job.failed for job in ran)) for ran in shards if ran and ran[-1].failed]

    def of(self, symptom: Symptom, family: str, sha: str) -> Sighting | None:
        """None if the commit tells nothing."""
        shards = [_telling(symptom, listed) for listed in self._on(family, sha)]
        if lasting := [told[-1].job for told in shards if told and told[-1].outcome is Outcome.SHOWS]:
            return Sighting(sha, lasting[0])
        if shown := [one.job for told in shards for one in told if one.outcome is Outcome.SHOWS]:
            return Sighting(sha, shown[0], recovered=True)
        # Tests move between shards, so each of them must have run.
        return Sighting(sha, None) if shards and all(shards) else None

    def attempts(self, symptom: Symptom, family: str, sha: str, shard: str = "") -> list[Attempt]:
        """In order, the runs of the shard that shows it here, or else of the one named `shard`."""
        seen = self.of(symptom, family, sha)
        results = self.results(family, sha)
        names = [job.name for job in results]
        name = seen.failure.name if seen and seen.failure else shard if shard in names else min(names or [""])
        own = sorted((job for job in results if job.name == name), key=_order)
        return [Attempt(job, outcome_of(symptom, job) if seen else Outcome.SILENT) for job in own]

    def _on(self, family: str, sha: str) -> Iterable[list[Job]]:
        return self._shards.get(family, {}).get(sha, {}).values()


def _results(attempts: list[Job]) -> list[Job]:
    ended = [job for job in attempts if job.succeeded or job.failed]
    if len(ended) < 2:
        return ended
    # Two jobs of one attempt may share a name, and the pass of one does not undo the other's failure.
    spoilt = {(job.run_id, job.attempt) for job in ended if job.failed}
    passes = (job for job in ended if job.succeeded and (job.run_id, job.attempt) not in spoilt)
    return sorted([*executions(job for job in ended if job.failed), *executions(passes)], key=_order)


def _order(job: Job) -> tuple[float, int, int]:
    return job.completed_at.timestamp() if job.completed_at else 0, job.attempt, job.id


def _telling(symptom: Symptom, results: list[Job]) -> list[Attempt]:
    attempts = (Attempt(job, outcome_of(symptom, job)) for job in results)
    return [one for one in attempts if one.outcome is not Outcome.SILENT]


def outcome_of(symptom: Symptom, job: Job) -> Outcome:
    if job.succeeded:
        return Outcome.FREE
    if not job.failed:
        return Outcome.SILENT
    if symptom.key in symptom_keys(job):
        return Outcome.SHOWS
    return Outcome.FREE if symptom.key == LOST_RUNNER or _passed_the_test(symptom, job) else Outcome.SILENT


def _passed_the_test(symptom: Symptom, job: Job) -> bool:
    """Whether the step that failed is the one with the test, ran to its end, and names only other tests."""
    test = symptom.cause and symptom.cause.test
    read = job.explanation
    if not test or job.failed_step != symptom.step or not read or not read.complete or job.stopped_early:
        return False
    failed = [cause.test for cause in job.causes if cause.specific]
    return bool(failed) and all(other and not is_same_test(other, test) for other in failed)
