"""What the pages of a job, a test and a cause share: failures by day, by pull request and one by one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.tests import is_same_test
from bot.store.cause_search import CauseSearch
from bot.store.past_jobs import PastJob, PastJobs
from bot.store.reports import JudgedFailure, Reports
from bot.tasks.context import Services
from bot.web.dashboard.pages.breakages import BreakageRow, filed_signature
from bot.web.dashboard.pages.history.on_trunk import IncidentLink, OnTrunk
from bot.web.dashboard.paging import Paging, page_of
from bot.web.dashboard.period import Period
from bot.web.dashboard.view import View

_PAGE_SIZE = 20
_MOST_GROUPS = 100

Key = TypeVar("Key")
Place = Literal["all", "trunk", "pulls"]
PlaceFilter = Annotated[Place, Query(description="Whose failures to list. The totals are always of all.")]


class Tally(View):
    passed: int = 0
    """Only a job's passes are counted."""
    failed: int = 0
    flaky: int = 0
    """These failed too, and are not among `failed`."""


class Day(Tally):
    day: date


class Hits(View):
    failures: int
    flaky: int
    """Those of the failures that were flakes."""
    last_seen: datetime


class PullHits(Hits):
    number: int
    title: str | None
    """With `author` and `state`, null if the pull request is not on record."""
    author: str | None
    state: Literal["open", "merged", "closed"] | None


class JobHits(Hits):
    name: str


class CauseHits(Hits):
    signature: str
    text: str
    test: str | None


class FailureRow(View):
    at: datetime
    standing: str
    """As the status comment or the trunk page has it. Where neither does any more, `flaky` or `failed`."""
    job: str
    attempt: int
    html_url: str | None
    sha: str
    pull: int | None
    branch: str | None
    cause: str | None
    signature: str | None


class Record(View):
    days: int
    first_day: date
    trunk: Tally
    elsewhere: Tally
    """On pull requests, and on any other branch."""
    trunk_daily: list[Day]
    """Oldest first."""
    elsewhere_daily: list[Day]
    breakages: list[BreakageRow]
    """Each time that it broke trunk: those not fixed first, then the newest."""
    incidents: list[IncidentLink]
    pull_count: int
    pulls: list[PullHits]
    """The last 100 to be hit."""
    on: Place
    failures: list[FailureRow]
    """Newest first."""
    paging: Paging


class Recorder:
    """`past` is newest first. `signatures` are those that the page is about, if it is not a job's."""

    def __init__(
        self,
        bot: Services,
        repo: str,
        period: Period,
        past: Sequence[PastJob],
        signatures: Collection[str] = (),
    ) -> None:
        self._db, self._repo, self._period, self._signatures = bot.db, repo, period, signatures
        self._store = PastJobs(bot.db, repo)
        start = period.start
        self._past = [one for one in past if one.at >= start]
        self.failures = [one for one in self._past if one.job.failed]
        self.trunk = OnTrunk(bot, repo, self.failures)
        self._standings = {
            one.job.id: self.trunk.standing(one) if one.on_trunk else "flaky" if one.flaked_as else "failed"
            for one in self.failures
        }
        self._numbers = self._store.pull_numbers({one.job.sha for one in self.failures if not one.on_trunk})

    def record(
        self, breakages: list[BreakageRow], incidents: list[IncidentLink], on: Place, page: int
    ) -> Record:
        on_trunk, elsewhere = ([one for one in self._past if one.on_trunk is side] for side in (True, False))
        chosen = [one for one in self.failures if on == "all" or one.on_trunk is (on == "trunk")]
        listed, paging = page_of(chosen, page, _PAGE_SIZE)
        by_pull = self._grouped(lambda one: [number] if (number := self._pull_of(one)) else [])
        return Record(
            days=len(self._period.days),
            first_day=self._period.days[0],
            trunk=self._tally(on_trunk),
            elsewhere=self._tally(elsewhere),
            trunk_daily=self._daily(on_trunk),
            elsewhere_daily=self._daily(elsewhere),
            breakages=breakages,
            incidents=incidents,
            pull_count=len(by_pull),
            pulls=self._pulls(dict(list(by_pull.items())[:_MOST_GROUPS])),
            on=on,
            failures=self._rows(listed),
            paging=paging,
        )

    def jobs(self) -> tuple[int, list[JobHits]]:
        """How many there are, and those that failed most."""
        by_name = self._grouped(lambda one: [one.job.full_name])
        return len(by_name), [JobHits(name=name, **self._hits(hit)) for name, hit in _commonest(by_name)]

    def causes(self, signatures_by_job: Mapping[int, Sequence[str]]) -> list[CauseHits]:
        """Those that struck most."""
        filed = {one for failure in self.failures for one in signatures_by_job.get(failure.job.id, ())}
        texts = CauseSearch(self._db, self._repo).texts(filed)

        @cache
        def named(signatures: tuple[str, ...]) -> list[str]:
            # As in `Job.causes`, a JUnit report adds only the tests that the log does not name.
            own = [texts[one] for one in signatures if one in texts]
            logged = [one for one in own if not one.signature.startswith("junit:")]
            tests = [one.test for one in logged if one.test]
            others = (one for one in own if not any(is_same_test(one.test or "", test) for test in tests))
            return list({one.signature for one in (*logged, *others)})

        by_cause = self._grouped(lambda one: named(tuple(signatures_by_job.get(one.job.id, ()))))
        return [
            CauseHits(signature=key, text=texts[key].text, test=texts[key].test, **self._hits(hit))
            for key, hit in _commonest(by_cause)
        ]

    def _pull_of(self, one: PastJob) -> int | None:
        return None if one.on_trunk else one.flaked_on or self._numbers.get(one.job.sha)

    def _grouped(self, keys: Callable[[PastJob], Iterable[Key]]) -> dict[Key, list[PastJob]]:
        groups = defaultdict(list)
        for one in self.failures:
            for key in keys(one):
                groups[key].append(one)
        return dict(groups)

    def _tally(self, past: Iterable[PastJob]) -> Tally:
        counts = Counter(self._standings.get(one.job.id, "passed") for one in past)
        return Tally(
            passed=counts["passed"], flaky=counts["flaky"], failed=counts["failed"] + counts["unstable"]
        )

    def _daily(self, past: Iterable[PastJob]) -> list[Day]:
        by_day = defaultdict(list)
        for one in past:
            by_day[one.at.date()].append(one)
        return [Day(day=day, **dict(self._tally(by_day[day]))) for day in self._period.days]

    def _hits(self, failures: Sequence[PastJob]) -> dict[str, Any]:
        flaky = sum(self._standings[one.job.id] == "flaky" for one in failures)
        return {"failures": len(failures), "flaky": flaky, "last_seen": failures[0].at}

    def _pulls(self, by_pull: Mapping[int, list[PastJob]]) -> list[PullHits]:
        known = self._store.pull_summaries(by_pull)
        return [
            PullHits(
                number=number,
                title=pull.title if (pull := known.get(number)) else None,
                author=pull.author if pull else None,
                state=pull.state if pull else None,
                **self._hits(hit),
            )
            for number, hit in by_pull.items()
        ]

    def _rows(self, listed: Sequence[PastJob]) -> list[FailureRow]:
        whole = self._store.whole([one.job.id for one in listed])
        branches = self._store.branches({one.job.run_id or 0 for one in listed})
        failures = Reports(self._db, self._repo).failures({self._pull_of(one) or 0 for one in listed})
        judged = {(one.run_id, one.name, one.completed_at): one for one in failures}
        return [
            FailureRow(
                at=one.at,
                standing=self._standing(job := one.job, judged.get((job.run_id, job.name, job.completed_at))),
                job=job.full_name,
                attempt=job.attempt,
                html_url=job.html_url,
                sha=job.sha,
                pull=self._pull_of(one),
                branch=branches.get(job.run_id or 0),
                cause=cause.text if (cause := self._cause_in(whole.get(job.id, job))) else None,
                signature=filed_signature(cause),
            )
            for one in listed
        ]

    def _standing(self, job: Job, judged: JudgedFailure | None) -> str:
        if judged is None:
            return self._standings[job.id]
        return next((said for one, said in judged.causes.items() if one in self._signatures), judged.verdict)

    def _cause_in(self, job: Job) -> Cause | None:
        return cause_among(job, self._signatures) if self._signatures else next(iter(job.causes), None)


def cause_among(job: Job, signatures: Collection[str]) -> Cause | None:
    found = (*job.causes, *(job.report.causes if job.report else ()))
    return next((cause for cause in found if any(one in signatures for one in cause.signatures)), None)


def _commonest(groups: Mapping[str, list[PastJob]]) -> list[tuple[str, list[PastJob]]]:
    return sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))[:_MOST_GROUPS]
