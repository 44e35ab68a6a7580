"""The steps and jobs that were skipped because a job failed, and whose tests therefore never ran."""

import re
from collections import defaultdict

from bot.model.ci import Job, Source
from bot.model.snapshots import Snapshot


def _words(*words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words)})(?![a-z])", re.IGNORECASE)


_TESTS = _words("(?:py|unit|c|g|vi)?tests?", "testing", "e2e", "r?specs?", "jest", "tox")
_CHORES = _words(
    *("deploy(?:ment)?", "publish", "upload", "download", "notify", "comment", "post", "clean ?up", "cache"),
    *("reports?", "results?", "summary", "coverage"),
)
_DELIVERY = _words("release", "push", "merge", "automerge", "docs", "pages")


class LeftOut:
    """GitHub does not say what a job needs. What is skipped once a job has failed is taken to need it,
    unless it is a chore, or trunk shows it skipped after a pass too.
    """

    def __init__(self, snapshot: Snapshot, current: list[Job]) -> None:
        trunk = snapshot.trunk_jobs
        self._usual_steps = {
            (job.full_name, step) for job in trunk if job.succeeded for step in job.skipped_steps
        }
        broken = {(job.sha, job.workflow) for job in trunk if job.failed}
        passed = {(job.sha, job.workflow) for job in trunk if job.succeeded} - broken
        usual = {job.full_name for job in trunk if _is_skipped(job) and (job.sha, job.workflow) in passed}
        self._skipped: defaultdict[object, list[Job]] = defaultdict(list)
        for job in filter(_is_skipped, current):
            is_chore = _CHORES.search(job.name) or (
                _DELIVERY.search(job.name) and not _TESTS.search(job.name)
            )
            if job.full_name not in usual and not is_chore:
                self._skipped[job.workflow, job.run_id].append(job)

    def behind(self, job: Job) -> tuple[str, ...]:
        """Their names."""
        if job.source is not Source.JOB or not job.failed:
            return ()
        steps = [
            step
            for step in job.skipped_steps
            if _TESTS.search(step)
            and not _CHORES.search(step)
            and (job.full_name, step) not in self._usual_steps
        ]
        jobs = (one.name for one in self._skipped[job.workflow, job.run_id] if not _ended_before(one, job))
        return (*steps, *jobs)


def _is_skipped(job: Job) -> bool:
    return job.source is Source.JOB and job.conclusion == "skipped"


def _ended_before(job: Job, other: Job) -> bool:
    return bool(job.completed_at and other.completed_at and job.completed_at < other.completed_at)
