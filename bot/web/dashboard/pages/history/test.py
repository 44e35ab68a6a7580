"""One test, over trunk and pull requests, however logs and JUnit reports spell it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from fastapi import Query

from bot.features.flakes.store import FlakyTests
from bot.model.causes import Cause
from bot.model.tests import RATE_PERIOD, identity, is_same_test
from bot.store.cause_search import CauseSearch, CauseText
from bot.store.ci_tables import RETRIED
from bot.store.failure_rates import FailureRates
from bot.store.past_jobs import PastJob, PastJobs
from bot.store.stored_config import stored_config
from bot.triage import marks
from bot.triage.failure_rates import fullest_names
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.flakes import FlakyTestRow
from bot.web.dashboard.pages.history.record import CauseHits, JobHits, PlaceFilter, Record, Recorder
from bot.web.dashboard.paging import PageNumber
from bot.web.dashboard.period import Days, Period
from bot.web.dashboard.view import View

_MOST_NAMESAKES = 50


class TrunkRate(View):
    """As the `explain` command gives it: over 30 days, in the jobs where the test has failed."""

    failures: int
    runs: int


class OneTestPage(Record):
    name: str
    namesakes: list[str]
    """Where the name is too short to tell which is meant, the tests that it fits. They are not counted."""
    rate: TrunkRate | None
    """Null if it has not failed on trunk."""
    first_seen: datetime | None
    """With `last_seen`, of a failure, in all that is stored."""
    last_seen: datetime | None
    issue: FlakyTestRow | None
    """The open one about its flakes."""
    disabled_by: str | None
    """The address of a `DISABLED` issue."""
    causes: list[CauseHits]
    job_count: int
    jobs: list[JobHits]


def history_of_test(
    bot: Bot,
    repo: Repo,
    test: Annotated[str, Query(min_length=1, description="As a log or a JUnit report names it.")],
    days: Days = 30,
    on: PlaceFilter = "all",
    page: PageNumber = 1,
) -> OneTestPage:
    """When a test broke trunk, how often it fails or flakes, in which ways, in which jobs, and for whom."""
    store, now = PastJobs(bot.db, repo.name), bot.clock()
    period, rate_start = Period.ending(now, days), now - RATE_PERIOD
    own, namesakes = _spellings(test, CauseSearch(bot.db, repo.name).of_namesakes(test))
    signatures, since = {one.signature for one in own}, min(period.start, rate_start)
    by_job = store.signatures_by_job(since, among=signatures)
    past = [_with_retry(one, by_job.get(one.job.id, ())) for one in store.showing(signatures, since)]
    recorder = Recorder(bot, repo.name, period, past, signatures)
    trunk = recorder.trunk
    breakages = trunk.breakages(lambda one: one.key in signatures)
    incidents = trunk.incidents(lambda one: not signatures.isdisjoint(one.symptoms))
    on_trunk = [one.job for one in past if one.on_trunk and one.at >= rate_start]
    runs = sum(FailureRates(bot.db, repo.name).runs(rate_start, {job.family for job in on_trunk}).values())
    spelt = {identity(test), *(identity(one.test or "") for one in own)}
    is_on = stored_config(bot.db, repo.name).flakes.enabled
    issues = FlakyTests(bot.db, repo.name).all(only_open=True).values() if is_on else ()
    disabled = [marked for issue in trunk.issues if (marked := marks.marked_by(issue, marks.DISABLED))]
    named = Cause(0, "", "", "test", test=max(spelt, key=len))
    disabling = (marks.naming_test(disabled, one.job, named) for one in past[:1])
    first_seen, last_seen = store.span(signatures) or (None, None)
    job_count, jobs = recorder.jobs()
    return OneTestPage(
        **dict(recorder.record(trunk.rows(breakages), incidents, on, page)),
        name=test,
        namesakes=namesakes[:_MOST_NAMESAKES],
        rate=TrunkRate(failures=len(on_trunk), runs=max(runs, len(on_trunk))) if on_trunk else None,
        first_seen=first_seen,
        last_seen=last_seen,
        issue=next((FlakyTestRow.model_validate(one) for one in issues if identity(one.test) in spelt), None),
        disabled_by=next((marked.url for marked in disabling if marked), None),
        causes=recorder.causes(by_job),
        job_count=job_count,
        jobs=jobs,
    )


def _spellings(name: str, candidates: Sequence[CauseText]) -> tuple[list[CauseText], list[str]]:
    """The causes of the test that `name` means, and the other tests that it fits."""
    spelt = {one: identity(one.test) for one in candidates if one.test}
    fullest = fullest_names({identity(name), *spelt.values()})
    meant = fullest[identity(name)]
    others = {
        fullest[other]: one.test or ""
        for one, other in spelt.items()
        if fullest[other] != meant and is_same_test(other, meant)
    }
    return [one for one, other in spelt.items() if fullest[other] == meant], sorted(others.values())


def _with_retry(past: PastJob, signatures: Sequence[str]) -> PastJob:
    """Where the test passed on a retry within the job, it flaked, whatever else made that job fail."""
    is_retried = bool(signatures) and all(one.startswith(RETRIED) for one in signatures)
    return past._replace(flaked_as=signatures[0]) if is_retried else past
