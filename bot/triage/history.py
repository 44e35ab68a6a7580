"""The one history of trunk: where each cause began, and whether and how it ended."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from bot.model.causes import Cause
from bot.model.ci import INFRASTRUCTURE_KINDS, Job, Source
from bot.model.snapshots import FlakyRule, Marked
from bot.triage import marks
from bot.triage.sightings import (
    LOST_RUNNER,
    Attempt,
    Outcome,
    Sighting,
    Sightings,
    Symptom,
    symptom_keys,
    symptoms,
)

FAILURES_IN_A_ROW = 3
"""This many are no longer put down to a known flake."""
RUNS_UNTIL_REMOVED = 3
"""A matrix may leave a job out now and then, so one that is missing is not yet gone."""

Roster = tuple[str, str, str | None]
"""A commit, a workflow and an event."""


@dataclass(frozen=True, slots=True)
class Known:
    """What is known besides the jobs."""

    flaky: Collection[str] = ()
    """Signatures."""
    rules: Sequence[FlakyRule] = ()
    unstable: Sequence[Marked] = ()
    disabled: Sequence[Marked] = ()
    reverts: Collection[str] = ()
    """Commits."""
    whole_runs: Collection[Roster] = ()
    """The runs that have ended, and of which every job is given."""


@dataclass
class Breakage:
    """One stretch of commits that fail with one cause."""

    text: str | None
    """None if no log names a cause."""
    first: Job
    last_good: str | None
    """The latest earlier commit on which that job was free of it, if history has one."""
    fixed_by: str | None = None
    first_ids: set[int] = field(default_factory=set)
    """Every job that showed it on the first commit."""
    job_names: set[str] = field(default_factory=set)
    failing_families: set[str] = field(default_factory=set)
    """Those that have not been free of it since."""
    symptom: Symptom = field(default_factory=lambda: Symptom(""))
    families: set[str] = field(default_factory=set)
    failures: list[Job] = field(default_factory=list)
    """One for each family and commit, oldest first."""
    ending: Literal["fixed", "rerun", "removed"] | None = None
    """`rerun`: a commit that showed it passed later, so `fixed_by` changed nothing."""
    excuse: Literal["flaky", "infrastructure"] | None = None
    """Why no commit is to blame."""
    likely_fix: str | None = None
    """The first commit after its last failure on which a job is rid of it, while others have yet to tell."""

    @property
    def key(self) -> str:
        return self.symptom.key

    @property
    def cause(self) -> Cause | None:
        return self.symptom.cause

    @property
    def signature(self) -> str | None:
        return self.cause.signature if self.cause and self.cause.specific else None

    @property
    def latest(self) -> Job:
        return self.failures[-1]

    @property
    def shas(self) -> list[str]:
        return list(dict.fromkeys(job.sha for job in self.failures))

    @property
    def is_passing_fault(self) -> bool:
        """A flake, or a fault of the machines too small to be called an outage."""
        return self.excuse == "flaky" or (self.excuse is not None and len(self.failures) < FAILURES_IN_A_ROW)

    def add(self, job: Job, family: str) -> None:
        self.job_names.add(job.full_name)
        self.families.add(family)
        self.failing_families.add(family)
        self.likely_fix = None
        if job.sha == self.first.sha:
            self.first_ids.add(job.id)


class TrunkHistory:
    def __init__(self, shas: Sequence[str], jobs: Iterable[Job], known: Known | None = None) -> None:
        """`shas` are oldest first. `jobs` are every attempt, of at least the families that failed."""
        self.shas = list(shas)
        self._known = known or Known()
        self._position = {sha: at for at, sha in enumerate(shas)}
        listed = [job for job in jobs if job.sha in self._position]
        self._sightings = Sightings([*listed, *_starts(listed)])
        self._rosters = _rosters(listed, self._known.whole_runs)
        self._parts: dict[int, list[Breakage]] = {}
        self.recovered: list[tuple[Job, Cause]] = []
        """The failures that went away in a rerun of their commit."""
        self._absences: Counter[tuple[int, str]] = Counter()
        self._added: set[tuple[int, str, str]] = set()
        self.breakages = self._follow(listed)
        """In the order they began."""
        brief = (one for one in self.breakages if len(one.shas) == 1)
        spells = Counter(one.key for one in brief if one.fixed_by not in self._known.reverts)
        self._recovered = {cause.signature for _, cause in self.recovered}
        for breakage in self.breakages:
            breakage.excuse = self._excuse(breakage, comes_and_goes=spells[breakage.key] > 1)

    def attempts(self, breakage: Breakage, family: str) -> list[Attempt]:
        """Every real run of the family, by commit and then by time."""
        return self._attempts(breakage, family, self._commits(family))

    def still_failing(self) -> list[tuple[Job, int]]:
        """Each job whose latest result on its commit is a failure, with how often it has failed there."""
        return [(job, times) for job, times in self._sightings.last_failures() if job.id in self._parts]

    def breakages_of(self, job_id: int) -> list[Breakage]:
        return self._parts.get(job_id, [])

    def is_excused(self, job_id: int) -> bool:
        """Whether a failed job has only passing faults and disabled tests."""
        lasting = self._parts.get(job_id)
        return lasting is not None and all(one.is_passing_fault for one in lasting)

    def _follow(self, jobs: list[Job]) -> list[Breakage]:
        failed: defaultdict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            if job.failed and not marks.naming_job((*self._known.unstable, *self._known.disabled), job):
                failed[job.sha].append(job)
        found: list[Breakage] = []
        ongoing: dict[str, Breakage] = {}
        for sha in self.shas:
            for job in failed[sha]:
                for symptom in self._lasting(job, ongoing.values()):
                    if symptom.key not in ongoing:
                        text = symptom.cause.text if symptom.cause else None
                        found.append(
                            ongoing.setdefault(symptom.key, Breakage(text, job, None, symptom=symptom))
                        )
                    self._add(ongoing[symptom.key], job)
                # An illegible failure is put down to what its job already had.
                keys, family = set(symptom_keys(job)), job.family
                self._parts[job.id] = [
                    one
                    for one in ongoing.values()
                    if one.key in keys or (family in keys and family in one.failing_families)
                ]
            for breakage in list(ongoing.values()):
                if ending := self._ending(breakage, sha):
                    breakage.fixed_by, breakage.ending = sha, ending
                    del ongoing[breakage.key]
        return found

    def _lasting(self, job: Job, ongoing: Iterable[Breakage]) -> list[Symptom]:
        """Those of the job's failures that no rerun has undone, and that no issue disables."""
        family, lasting = job.family, []
        for symptom in symptoms(job):
            seen = self._sightings.of(symptom, family, job.sha)
            if seen and seen.recovered:
                self.recovered += [(job, symptom.cause)] if symptom.cause else []
            elif symptom.key in (family, LOST_RUNNER) and self._is_known_to_fail(job, ongoing):
                continue  # An illegible failure does not show that something new broke.
            elif not (symptom.cause and marks.naming_test(self._known.disabled, job, symptom.cause)):
                lasting.append(symptom)
        return lasting

    def _is_known_to_fail(self, job: Job, ongoing: Iterable[Breakage]) -> bool:
        # A flake explains one failure, and not the next.
        lasting = (one for one in ongoing if one.signature and one.key not in self._known.flaky)
        return any(job.family in one.failing_families for one in lasting)

    def _add(self, breakage: Breakage, job: Job) -> None:
        family = job.family
        if job.sha == breakage.first.sha and family not in breakage.families:
            earlier = (sha for sha in reversed(self._commits(family)) if self._before(sha, job.sha))
            good = next((sha for sha in earlier if _is_free(self._seen(breakage, family, sha))), None)
            if good and (breakage.last_good is None or self._before(breakage.last_good, good)):
                breakage.last_good = good
        breakage.add(job, family)
        if (added := (id(breakage), job.sha, family)) not in self._added:
            self._added.add(added)
            breakage.failures.append(job)

    def _ending(self, breakage: Breakage, sha: str) -> Literal["fixed", "rerun", "removed"] | None:
        """Takes out the families that are rid of it on this commit. With the last, it has ended."""
        seen = {family: self._seen(breakage, family, sha) for family in breakage.failing_families}
        freed = {family for family, sighting in seen.items() if _is_free(sighting)}
        silent = {family for family, sighting in seen.items() if sighting is None}
        if freed:
            # Once some of its jobs pass, those that fail otherwise are taken to be rid of it too.
            freed |= {family for family in silent if self._fails_otherwise(family, sha)}
        removed: set[str] = set()
        for family in silent - freed:
            if (heirs := self._heirs(breakage, family, sha)) is not None:
                (freed if heirs else removed).add(family)
                breakage.failing_families |= {
                    heir for heir in heirs if not _is_free(self._seen(breakage, heir, sha))
                }
        breakage.failing_families -= freed | removed
        if breakage.failing_families:
            if freed and sha != breakage.latest.sha:
                breakage.likely_fix = breakage.likely_fix or sha
            return None
        if any(sighting and sighting.recovered for sighting in seen.values()):
            return "rerun"
        return "fixed" if freed else "removed"

    def _heirs(self, breakage: Breakage, family: str, sha: str) -> set[str] | None:
        """The jobs that have come in the place of one that is gone. None if it is not gone."""
        last = next((job for job in reversed(breakage.failures) if job.family == family), breakage.latest)
        roster = self._rosters.get((sha, last.workflow, last.event))
        if roster is None or any(_stands_for(job, family) for job in roster.values()):
            return None
        before = self._rosters.get((last.sha, last.workflow, last.event), roster)
        self._absences[id(breakage), family] += 1
        heirs = {name for name, job in roster.items() if name not in before and (job.succeeded or job.failed)}
        return heirs if heirs or self._absences[id(breakage), family] >= RUNS_UNTIL_REMOVED else None

    def _fails_otherwise(self, family: str, sha: str) -> bool:
        return any(cause.specific for job in self._sightings.results(family, sha) for cause in job.causes)

    def _excuse(self, breakage: Breakage, comes_and_goes: bool) -> Literal["flaky", "infrastructure"] | None:
        cause = breakage.cause
        if breakage.key == LOST_RUNNER or (cause and cause.specific and cause.kind in INFRASTRUCTURE_KINDS):
            return "infrastructure"
        if breakage.ending == "rerun":
            return "flaky"
        if cause is None or not cause.specific or breakage.fixed_by in self._known.reverts:
            return None
        known = comes_and_goes or breakage.key in self._known.flaky or breakage.key in self._recovered
        if known or marks.matching_rule(self._known.rules, breakage.first, cause):
            return "flaky" if self._most_in_a_row(breakage) < FAILURES_IN_A_ROW else None
        return None

    def _most_in_a_row(self, breakage: Breakage) -> int:
        shas, most = breakage.shas, 0
        for family in breakage.families:
            own = (one.outcome for one in self._attempts(breakage, family, shas))
            runs = groupby(outcome for outcome in own if outcome is not Outcome.SILENT)
            most = max([most, *(len(list(run)) for outcome, run in runs if outcome is Outcome.SHOWS)])
        return most

    def _attempts(self, breakage: Breakage, family: str, shas: Iterable[str]) -> list[Attempt]:
        shard = next((job.name for job in breakage.failures if job.family == family), "")
        return [one for sha in shas for one in self._sightings.attempts(breakage.symptom, family, sha, shard)]

    def _seen(self, breakage: Breakage, family: str, sha: str) -> Sighting | None:
        return self._sightings.of(breakage.symptom, family, sha)

    def _commits(self, family: str) -> list[str]:
        return sorted(self._sightings.commits(family), key=self._position.__getitem__)

    def _before(self, sha: str, other: str) -> bool:
        return self._position[sha] < self._position[other]


def _is_free(sighting: Sighting | None) -> bool:
    return sighting is not None and (sighting.failure is None or sighting.recovered)


def _stands_for(job: Job, family: str) -> bool:
    """A job that is skipped or cancelled early has no matrix values or called jobs in its name yet."""
    if job.succeeded or job.failed:
        return job.family == family or job.source is Source.RUN
    return family.startswith(job.family.split(" (")[0].split("${{")[0])


def _rosters(jobs: list[Job], whole_runs: Collection[Roster]) -> Mapping[Roster, dict[str, Job]]:
    rosters: defaultdict[Roster, dict[str, Job]] = defaultdict(dict)
    for job in jobs:
        if (job.sha, job.workflow, job.event) in whole_runs:
            rosters[job.sha, job.workflow, job.event][job.family] = job
    return dict(rosters)


def _starts(jobs: list[Job]) -> list[Job]:
    """A workflow that failed to start has a stand-in only while it fails. Any job shows that it started."""
    failed = {(job.sha, job.workflow) for job in jobs if job.source is Source.RUN and job.failed}
    workflows = {workflow for _, workflow in failed}
    started = {(job.sha, job.workflow) for job in jobs if job.workflow in workflows} - failed
    return [Job(0, name, name, sha, "completed", "success", source=Source.RUN) for sha, name in started]
