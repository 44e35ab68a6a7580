"""What counts as a flake, when a test needs an issue, what a quarantine excuses, and what is rerun."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from fnmatch import fnmatchcase

from bot.config.codeowners import OwnerRule, rule_for
from bot.config.flakes import FlakesConfig
from bot.features.flakes.model import Flake
from bot.model.causes import Cause
from bot.model.ci import INFRASTRUCTURE_KINDS, Job
from bot.model.tests import is_same_test
from bot.model.verdicts import Report, Verdict
from bot.triage.attempts import recoveries
from bot.triage.comparing import is_known_as
from bot.triage.history import FAILURES_IN_A_ROW, TrunkHistory
from bot.triage.sightings import Sightings, Symptom

# More tests than this do not flake in one job by chance: something that they share has failed.
_TESTS_AT_ONCE = 5
_KNOWN_FAILURES = 5


def flakes_in_report(report: Report, now: datetime) -> list[Flake]:
    jobs = sorted((judged.job for judged in report.jobs), key=lambda job: -job.id)
    originals = {_run_of(job): job for job in jobs}
    excused = [
        flake
        for judged in report.having(Verdict.FLAKY)
        for flake in _flakes(originals[_run_of(judged.job)], judged.job.causes, now, proven=False)
    ]
    recovered = [
        flake for job in recoveries(jobs) for flake in _flakes(originals[_run_of(job)], job.causes, now)
    ]
    return [
        replace(one, pull=report.pull.number, author=report.pull.author) for one in (*excused, *recovered)
    ]


def flakes_on_trunk(history: TrunkHistory, now: datetime) -> list[Flake]:
    found = ((history.recovered, True), (came_and_went(history), False))
    return [
        flake
        for failures, proven in found
        for job, cause in failures
        for flake in _flakes(job, [cause], now, proven=proven)
    ]


def came_and_went(history: TrunkHistory) -> list[tuple[Job, Cause]]:
    """A known flake's failures count once trunk has passed again, since a breakage begins the same way."""
    over = (one for one in history.breakages if one.excuse == "flaky" and one.fixed_by)
    return [
        (job, cause)
        for one in over
        for job in one.failures
        for cause in job.causes
        if cause.signature == one.key
    ]


def keeps_flaking(flakes: Sequence[Flake], config: FlakesConfig) -> bool:
    if not flakes or any(fnmatchcase(flakes[0].test, glob.replace("[", "[[]")) for glob in config.ignore):
        return False
    return len({one.sha for one in flakes}) >= config.commits and bool(known_failures(flakes))


def known_failures(flakes: Sequence[Flake]) -> tuple[Cause, ...]:
    """The ways in which the test is proven to flake, the commonest first."""
    ways: list[list[Flake]] = []
    for flake in (one for one in reversed(flakes) if one.proven or one.pull is None):
        same = next((way for way in ways if is_known_as(flake.cause, way[0].cause)), None)
        if same is None:
            ways.append(same := [])
        same.append(flake)
    proven = sorted(filter(_is_proven, ways), key=len, reverse=True)
    return tuple(way[0].cause for way in proven[:_KNOWN_FAILURES])


def _is_proven(alike: Sequence[Flake]) -> bool:
    if not any(one.proven for one in alike):
        # Fewer may be one short breakage, which shares only its signature with a flake.
        return len({one.sha for one in alike}) >= FAILURES_IN_A_ROW
    # One author's unmerged changes may be what makes it fail that way, so they prove nothing by themselves.
    authors = {one.author for one in alike}
    return None in authors or len(authors) > 1


def with_failures(known: Sequence[Cause], more: Iterable[Cause]) -> tuple[Cause, ...]:
    new = [one for one in more if not any(is_known_as(one, old) for old in known)]
    return (*known, *new)[-2 * _KNOWN_FAILURES :]


def trunk_results(test: str, flakes: Sequence[Flake], jobs: Sequence[Job]) -> list[tuple[Job, bool]]:
    """The test's runs on trunk in the jobs where it flakes, oldest first, each with whether it passed."""
    sightings, symptom = Sightings(jobs), Symptom(flakes[-1].cause.signature, flakes[-1].cause)
    results = []
    for family in sightings.families:
        for sha in sightings.commits(family):
            ran = sightings.results(family, sha)
            failed = [job for job in ran if any(is_same_test(cause.test or "", test) for cause in job.causes)]
            results += [(job, False) for job in failed]
            # Only a job that passed is sure to have run it, and a family's shards run it once between them.
            if (seen := sightings.of(symptom, family, sha)) and (seen.recovered or not failed):
                name = failed[0].name if failed else ran[0].name
                results += [(job, True) for job in ran if job.succeeded and job.name == name]
    return sorted(results, key=lambda result: (result[0].completed_at or flakes[0].at, result[0].id))


def owners_of(test: str, rules: Sequence[OwnerRule]) -> tuple[str, ...]:
    """A test is named by its file or its module, which may start with the package's name."""
    where = test.partition("::")[0].rpartition("(")[2].rstrip(")")
    path = where if "/" in where or where.endswith(".py") else where.replace(".", "/")
    spellings = [path] if path == where else [path, path.partition("/")[2]]
    found = [rule for one in spellings if (rule := rule_for(rules, one))]
    return max(found, key=lambda rule: len(rule.pattern)).owners if found else ()


def worth_a_rerun(history: TrunkHistory) -> list[Job]:
    """The failed jobs of each run in which nothing else failed, and nothing is known to be broken.

    A flake or a fault of the machine is tried until it has failed three times. Any other cause that has shown
    only once is tried once, as that is how a flake is first found.
    """
    by_run: defaultdict[int | None, list[tuple[Job, bool]]] = defaultdict(list)
    for job, failures in history.still_failing():
        causes = history.breakages_of(job.id)
        may_pass = [
            failures < FAILURES_IN_A_ROW if one.is_passing_fault else failures == len(one.failures) == 1
            for one in causes
        ]
        by_run[job.run_id].append((job, bool(may_pass) and all(may_pass)))
    return [job for jobs in by_run.values() if all(may_pass for _, may_pass in jobs) for job, _ in jobs]


def _flakes(job: Job, causes: Iterable[Cause], now: datetime, *, proven: bool = True) -> Iterator[Flake]:
    if len({cause.test for cause in job.causes} - {None}) > _TESTS_AT_ONCE:
        return
    for cause in causes:
        if cause.test and cause.specific and cause.kind not in INFRASTRUCTURE_KINDS:
            where = job.id, job.full_name, job.family, job.sha, job.completed_at or now, job.seconds
            yield Flake(cause.test, *where, job.html_url, cause, proven)


def _run_of(job: Job) -> object:
    """A partial rerun lists an untouched job again under a new id."""
    return job.run_id, job.name, job.conclusion, job.started_at, job.completed_at
