"""Finds the commit that broke one job, and says which runs would bring that nearer.

A real breakage fails every time, so one pass clears a commit. A failure may be a flake, so failures count
only once there are more in a row than the cause's record makes likely.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from bot.model.ci import Job
from bot.model.tests import identity
from bot.triage.sightings import Attempt, Outcome

_DOUBT = 0.001
"""How likely it may be that a flake alone made the failures on which someone is named."""
# Before any run, a test is taken to flake one time in a hundred: most never do, and a few often.
_PRIOR_FLAKES, _PRIOR_RUNS = 0.1, 10.1
_FEWEST_IN_ALL = 3
"""However long its record, a test may have begun to flake."""
_MOST_RUNS = 8
"""On one commit. A test that needs more to be believed is too flaky to blame anyone with."""
_MOST_SILENT_RUNS = 3
"""On one commit, of those that fail before they could show the cause."""
_AT_ONCE = 3
_COUNTS = range(2, 100)
_STEPS_BACK = (1, 4, 16)


@dataclass(frozen=True, slots=True)
class FlakeRecord:
    flakes: int = 0
    runs: int = 0

    def chance(self, failures: int, *, given: int = 0) -> float:
        """That a flake fails so often in a row, `given` that it has so many times. Each raises its rate."""
        flakes, runs = self.flakes + _PRIOR_FLAKES, self.runs + _PRIOR_RUNS
        return math.prod((flakes + before) / (runs + before) for before in range(given, failures))

    @property
    def needed_in_all(self) -> int:
        """Every flake starts a search, so the first failure is free, and a frequent flake gets many tries."""
        enough = (n for n in _COUNTS if (self.flakes + 1) * self.chance(n, given=1) <= _DOUBT)
        return max(_FEWEST_IN_ALL, next(enough, _COUNTS.stop))

    @property
    def needed_on_one_commit(self) -> int:
        return next((n for n in _COUNTS if self.chance(n) <= _DOUBT), _COUNTS.stop)


@dataclass(frozen=True, slots=True)
class Question:
    """A commit to run the job on. Only a job newer than the one with the id `after` answers it."""

    sha: str
    after: int = 0
    side_by_side: int = 1


@dataclass(frozen=True, slots=True)
class Search:
    failing: tuple[str, ...]
    """The commits since the last pass on which the job fails, oldest first."""
    failures: int
    record: FlakeRecord
    suspects: tuple[str, ...] = ()
    """Oldest first. Empty if no pass is known, or no commit is to blame."""
    questions: tuple[Question, ...] = ()
    proof: tuple[Job, ...] = ()
    """The pass on the one suspect's parent, then the suspect's failures. Empty until they prove it."""
    drift: tuple[Job, ...] = ()
    """A pass, and the last of the failures that followed it on that very commit."""

    @property
    def repeated(self) -> bool:
        """Enough to trouble people with, though not to name one."""
        return self.failures >= (3 if self.record.flakes else 2)


def search(
    shas: Sequence[str],
    attempts: Iterable[Attempt],
    *,
    elsewhere: FlakeRecord | None = None,
    underway: Collection[str] = (),
    untestable: Collection[str] = (),
) -> Search | None:
    """None if the newest result is a pass. `shas` are oldest first, and so are each commit's `attempts`.

    `elsewhere` is the cause's record on pull requests, and `underway` the commits that are being run.
    """
    by_commit: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_commit[attempt.job.sha].append(attempt)
    telling = {
        sha: told
        for sha in shas
        if (told := [one for one in by_commit.get(sha, ()) if one.outcome is not Outcome.SILENT])
    }
    failing = list(takewhile(lambda sha: _failed(telling[sha][-1]), reversed(telling)))[::-1]
    if not failing:
        return None
    earlier = list(telling)[: -len(failing)]
    searcher = _Searcher(
        shas,
        telling,
        failing,
        _record([telling[sha] for sha in earlier], elsewhere or FlakeRecord()),
        {sha: max(one.job.id for one in listed) for sha, listed in by_commit.items()},
        underway,
        {*untestable, *(sha for sha, listed in by_commit.items() if _is_exhausted(listed))},
    )
    return searcher.go_on(earlier[-1] if earlier else None)


def _failed(attempt: Attempt) -> bool:
    return attempt.outcome is Outcome.SHOWS


def _is_exhausted(attempts: Sequence[Attempt]) -> bool:
    silent = sum(one.outcome is Outcome.SILENT for one in attempts)
    return len(attempts) >= _MOST_RUNS or silent >= _MOST_SILENT_RUNS


def _outlasts(job: Job, other: Job) -> bool:
    """Whether `job` had not yet ended when `other` began."""
    return not (job.completed_at and other.started_at) or job.completed_at >= other.started_at


def _follows(job: Job, other: Job) -> bool:
    """Ids grow as jobs are made, but the older job may have waited longer for a runner."""
    return job.id > other.id and _outlasts(job, other)


def _may_hide(earlier: Job, later: Job) -> bool:
    """Whether other tests' failures may have ended the job's script before it came to those of `later`.

    Whoever mends them then only uncovers the failure. Tests of one class or file run together.
    """
    return earlier.failed and _suites(earlier).isdisjoint(_suites(later))


def _suites(job: Job) -> set[str]:
    names = (identity(cause.test).partition("[")[0] for cause in job.causes if cause.test)
    return {name.rpartition(".")[0] or name for name in names}


def _record(commits: Sequence[Sequence[Attempt]], elsewhere: FlakeRecord) -> FlakeRecord:
    """An earlier breakage is no flake, so a lasting stretch of failures is left out."""
    counted: list[Attempt] = []
    for failed, stretch in groupby(commits, key=lambda attempts: _failed(attempts[-1])):
        attempts = [attempt for commit in stretch for attempt in commit]
        if not failed or sum(map(_failed, attempts)) == 1:
            counted += attempts
    return FlakeRecord(sum(map(_failed, counted)) + elsewhere.flakes, len(counted) + elsewhere.runs)


@dataclass(frozen=True)
class _Searcher:
    shas: Sequence[str]
    results: Mapping[str, Sequence[Attempt]]
    failing: Sequence[str]
    record: FlakeRecord
    newest_ids: Mapping[str, int]
    underway: Collection[str]
    untestable: Collection[str]

    def go_on(self, good: str | None) -> Search:
        found = Search(tuple(self.failing), self._failures, self.record)
        if turned := [sha for sha in self.failing if not all(map(_failed, self.results[sha]))]:
            return self._confirm_drift(found, max(turned, key=lambda sha: len(self._streak(sha))))
        first = self.shas.index(self.failing[0])
        if good is None:
            return self._asking(found, self._look_back(self.shas[:first]))
        found = replace(found, suspects=tuple(self.shas[self.shas.index(good) + 1 : first + 1]))
        if len(found.suspects) == 1:
            return self._confirm_suspect(found, good)
        return self._asking(found, [*self._narrow(found.suspects[:-1]), *self._fresh_pass(good, self._began)])

    @property
    def _began(self) -> Job:
        """The first run to fail."""
        return min((self.results[sha][0].job for sha in self.failing), key=lambda job: job.id)

    @property
    def _failures(self) -> int:
        return sum(len(self._streak(sha)) for sha in self.failing)

    def _streak(self, sha: str) -> list[Job]:
        """The commit's failures since it last passed."""
        return [one.job for one in takewhile(_failed, reversed(self.results[sha]))][::-1]

    def _is_believed(self, sha: str) -> bool:
        enough_here = len(self._streak(sha)) >= self.record.needed_on_one_commit
        return enough_here and self._failures >= self.record.needed_in_all

    def _confirm_drift(self, found: Search, sha: str) -> Search:
        if not self._is_believed(sha):
            return replace(found, questions=() if sha in self.untestable else (self._question(sha),))
        last_pass = [one.job for one in self.results[sha] if not _failed(one)][-1]
        return replace(found, drift=(last_pass, self.results[sha][-1].job))

    def _confirm_suspect(self, found: Search, parent: str) -> Search:
        suspect = self.failing[0]
        failures, passed = self._streak(suspect), self.results[parent][-1].job
        if _may_hide(passed, failures[-1]):
            tries = sum(one.job.failed for one in self.results[parent])
            return self._asking(found, [self._question(parent)] if tries < _MOST_SILENT_RUNS else [])
        # An older pass leaves open that the world changed, and a much later one that it changed back.
        is_fresh = _follows(passed, self._began) and _outlasts(passed, failures[0])
        is_surrounded = is_fresh and _outlasts(failures[-1], passed)
        if is_surrounded and self._is_believed(suspect):
            return replace(found, proof=(passed, *failures))
        questions = [] if is_fresh else [self._question(parent)]
        if len(failures) < self.record.needed_on_one_commit or not is_surrounded:
            questions.append(self._question(suspect))
        return self._asking(found, questions)

    def _fresh_pass(self, good: str, failure: Job) -> list[Question]:
        return [] if _follows(self.results[good][-1].job, failure) else [self._question(good)]

    def _narrow(self, untested: Sequence[str]) -> list[Question]:
        usable = [sha for sha in untested if sha not in self.untestable]
        parts = min(len(usable), _AT_ONCE) + 1
        return self._probing(usable, [usable[(len(usable) + 1) * at // parts - 1] for at in range(1, parts)])

    def _look_back(self, older: Sequence[str]) -> list[Question]:
        return self._probing(older, [older[-step] for step in _STEPS_BACK if step <= len(older)])

    def _probing(self, candidates: Sequence[str], chosen: Sequence[str]) -> list[Question]:
        # Results come one by one, and choosing anew after each would start more than is needed.
        started = [sha for sha in candidates if sha in self.underway and sha not in self.untestable]
        return [self._question(sha) for sha in started or chosen]

    def _question(self, sha: str) -> Question:
        return Question(sha, self.newest_ids.get(sha, 0))

    def _asking(self, found: Search, questions: Iterable[Question]) -> Search:
        """Adds the reruns that would show it is no flake. Those on the oldest commits say the most."""
        lacking = max(0, min(self.record.needed_in_all - self._failures, _AT_ONCE))
        repeats = [self._question(sha) for sha in self.failing if sha not in self.untestable][:lacking]
        # A known flake has most likely struck again, and one rerun costs far less than a search.
        if self.record.flakes and self._failures == 1:
            return replace(found, questions=tuple(repeats))
        possible = [one for one in dict.fromkeys([*repeats, *questions]) if one.sha not in self.untestable]
        return replace(found, questions=tuple(self._doubled(one, found) for one in possible))

    def _doubled(self, question: Question, found: Search) -> Question:
        """Repeats one after another take hours. A second run is worth a tag only beside the search's own."""
        if question.sha != self.failing[0]:
            return question
        here = self.record.needed_on_one_commit - len(self._streak(question.sha))
        elsewhere = min(len(self.failing), _AT_ONCE) - 1
        lacking = self.record.needed_in_all - self._failures - elsewhere
        has_two_runs = len({one.job.run_id for one in self.results[question.sha]}) > 1
        is_worth_two = lacking > 1 if len(found.suspects) > 1 else has_two_runs and max(here, lacking) > 1
        return replace(question, side_by_side=2) if is_worth_two else question
