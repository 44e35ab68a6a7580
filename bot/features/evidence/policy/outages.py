"""Which failures are the infrastructure's, when they make an outage, and when that is over."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.features.evidence.model import Hit, Outage, began
from bot.model.ci import INFRASTRUCTURE_KINDS, Job, Source
from bot.triage.sightings import LOST_RUNNER

FORGOTTEN_AFTER = timedelta(hours=6)
"""A cause that has hit nothing for this long is taken to have gone."""
_SOONEST_PROBE = timedelta(minutes=15)
_LATEST_PROBE = timedelta(hours=2)
# Runners are lost now and then on any day.
_LOST_RUNNERS_IN_AN_OUTAGE = 3
_ABOUT_THE_CODE = ("test", "compiler", "linker", "linter")


def hit_on(job: Job) -> Hit | None:
    """None unless the infrastructure stopped the job before the code could fail it."""
    if not job.failed or job.source is not Source.JOB:
        return None
    bare = replace(job, explanation=None, report=None)
    if job.explanation is None:
        lost = job.conclusion == "failure" and job.failed_step is None and not job.causes
        return Hit(bare, LOST_RUNNER, "runners are lost") if lost else None
    fault = next((cause for cause in job.causes if cause.kind in INFRASTRUCTURE_KINDS), None)
    if fault is None or any(cause.kind in _ABOUT_THE_CODE for cause in job.causes):
        return None
    return Hit(bare, LOST_RUNNER if fault.kind == "runner" else fault.signature, fault.text)


def got_past(job: Job) -> bool:
    """It really ran, whatever came of that."""
    return job.succeeded or (job.failed and bool(job.causes) and hit_on(job) is None)


def reviewed(hits: Sequence[Hit], results: Sequence[Job], now: datetime) -> list[Hit]:
    """`hits`, with the outages that they make. `results`, of the same jobs anywhere, may end them."""
    by_key = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: _order(hit.job)):
        by_key[hit.key].append(hit)
    return [hit for alike in by_key.values() for hit in _reviewed(alike, results, now)]


def current(hits: Iterable[Hit]) -> list[Outage]:
    by_outage = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: _order(hit.job)):
        if hit.outage and hit.over_at is None:
            by_outage[hit.outage].append(hit)
    return [Outage(key, tuple(its)) for key, its in by_outage.items()]


def probe_due_at(outage: Outage) -> datetime:
    """The longer it has lasted, the less often it is tried. Any job that it hits does for a probe."""
    latest = max(map(began, outage.jobs))
    return latest + min(max((latest - outage.since) / 4, _SOONEST_PROBE), _LATEST_PROBE)


def probes(outage: Outage) -> list[Job]:
    """The jobs that could be rerun to see whether it is over, the quickest first."""
    latest = {(job.sha, job.full_name): job for job in outage.jobs}
    return sorted(latest.values(), key=lambda job: (job.seconds, -job.id))


def _reviewed(hits: list[Hit], results: Sequence[Job], now: datetime) -> list[Hit]:
    """All of one cause, oldest first."""
    over = [hit for hit in hits if hit.over_at]
    if not (lasting := [hit for hit in hits if not hit.over_at]):
        return over
    names = {hit.job.full_name for hit in lasting}
    recovery = max((_order(job) for job in results if job.full_name in names and got_past(job)), default=None)
    stale = max(hit.job.completed_at or now for hit in lasting) + FORGOTTEN_AFTER <= now
    ended = [hit for hit in lasting if stale or (recovery and _order(hit.job) < recovery)]
    closed = [replace(hit, outage=hit.outage or _missed(hit, over), over_at=now) for hit in _named(ended)]
    return [*over, *closed, *_named(lasting[len(ended) :])]


def _named(hits: list[Hit]) -> list[Hit]:
    key = next((hit.outage for hit in hits if hit.outage), None)
    if key is None and _make_an_outage(hits):
        key = f"{hits[0].key}/{hits[0].job.id}"
    return [replace(hit, outage=key) for hit in hits]


def _make_an_outage(hits: list[Hit]) -> bool:
    """One author's changes may all break the same way, such as by a wrong address."""
    if not hits or (hits[0].key == LOST_RUNNER and len(hits) < _LOST_RUNNERS_IN_AN_OUTAGE):
        return False
    return any(hit.at_tip for hit in hits) or len({hit.job.author for hit in hits if hit.job.author}) > 1


def _missed(hit: Hit, over: list[Hit]) -> str | None:
    """The outage in which a job began that ended only afterwards."""
    during = (one for one in over if one.over_at and began(one.job) <= began(hit.job) < one.over_at)
    return next((one.outage for one in during if one.outage), None)


def _order(job: Job) -> tuple[datetime, int]:
    return began(job), job.id
