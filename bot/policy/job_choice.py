"""Which jobs someone means, and which of them they may rerun."""

from collections.abc import Sequence

from bot.model.ci import Source
from bot.model.verdicts import JobVerdict, Verdict


def named_jobs(jobs: Sequence[JobVerdict], typed: str) -> list[JobVerdict]:
    """By full name, name, id or link; failing that, by any part of the full name."""
    wanted = _plain(typed)
    address = wanted.partition("?")[0].partition("#")[0]
    for matches in (
        [j for j in jobs if wanted in (_plain(j.job.full_name), str(j.job.id))],
        [
            j
            for j in jobs
            if wanted == _plain(j.job.name) or (j.job.html_url and address == _plain(j.job.html_url))
        ],
        [j for j in jobs if wanted in _plain(j.job.full_name)],
    ):
        if matches:
            return matches
    return []


def can_be_rerun(judged: JobVerdict) -> bool:
    """Rerunning a run that awaits approval would approve it."""
    ended_badly = bool(judged.findings) or judged.verdict is Verdict.CANCELLED
    return ended_badly and judged.job.finished and judged.job.source in (Source.JOB, Source.RUN)


def author_may_rerun(judged: JobVerdict) -> bool:
    return judged.verdict.excused or judged.verdict is Verdict.CANCELLED or judged.in_outage


def _plain(name: str) -> str:
    return " ".join(name.casefold().strip("`").split())
