"""One cause, over trunk and pull requests."""

from datetime import datetime
from typing import Annotated

from fastapi import HTTPException, Query

from bot.model.tests import is_same_test
from bot.store.marks import FlakyMarks
from bot.store.past_jobs import PastJobs
from bot.triage.history import Breakage
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.flakes import MarkRow
from bot.web.dashboard.pages.history.record import JobHits, PlaceFilter, Record, Recorder, cause_among
from bot.web.dashboard.paging import PageNumber
from bot.web.dashboard.period import Days, Period


class CausePage(Record):
    signature: str
    text: str
    """With `excerpt`, as the latest job had it. Others may have had other numbers."""
    excerpt: str
    html_url: str | None
    """Of that job."""
    test: str | None
    first_seen: datetime | None
    """With `last_seen`, in all that is stored, whatever the period."""
    last_seen: datetime | None
    counted_flakes: int
    """Its failures on the flakes page, which counts a job only under its first cause."""
    marks: list[MarkRow]
    """Who has declared it flaky."""
    job_count: int
    jobs: list[JobHits]


def history_of_cause(
    bot: Bot,
    repo: Repo,
    signature: Annotated[
        str, Query(pattern=r"^[^\x00]+$", description="As the other pages and `lamplighter explain` give it.")
    ],
    days: Days = 30,
    on: PlaceFilter = "all",
    page: PageNumber = 1,
) -> CausePage:
    """When a cause broke trunk, how often it showed anywhere, in which jobs, and for whom."""
    store, period = PastJobs(bot.db, repo.name), Period.ending(bot.clock(), days)
    latest = store.latest_showing(signature)
    cause = cause_among(latest, {signature}) if latest else None
    if (text := cause.text if cause else store.text_of(signature)) is None:
        raise HTTPException(404, "No such cause is on record. Its jobs may be too old to be kept.")
    signatures, test = {signature, *(cause.signatures if cause else ())}, cause.test if cause else None
    recorder = Recorder(bot, repo.name, period, store.showing(signatures, period.start), signatures)
    ids = {one.job.id for one in recorder.failures}

    def concerns(breakage: Breakage) -> bool:
        if not breakage.cause or signatures.intersection(breakage.cause.signatures):
            return breakage.cause is not None
        # Where a log and a JUnit report tell of one failure, trunk's history follows the log's.
        is_its_test = test is not None and is_same_test(breakage.cause.test or "", test)
        return (
            signature.startswith("junit:") and is_its_test and any(job.id in ids for job in breakage.failures)
        )

    trunk = recorder.trunk
    breakages = trunk.breakages(concerns)
    keys = signatures | {one.signature for one in breakages if one.signature}
    incidents = trunk.incidents(
        lambda one: not keys.isdisjoint((*one.symptoms, *(c.signature for c in one.causes)))
    )
    first_seen, last_seen = store.span(signatures) or (None, None)
    active = (one.mark for one in FlakyMarks(bot.db, repo.name).active(bot.clock()))
    job_count, jobs = recorder.jobs()
    return CausePage(
        **dict(recorder.record(trunk.rows(breakages), incidents, on, page)),
        signature=signature,
        text=text,
        excerpt=cause.excerpt if cause else "",
        html_url=latest.html_url if latest else None,
        test=test,
        first_seen=first_seen,
        last_seen=last_seen,
        counted_flakes=sum(one.flaked_as == signature for one in recorder.failures),
        marks=[MarkRow.model_validate(mark) for mark in active if mark.signature in signatures],
        job_count=job_count,
        jobs=jobs,
    )
