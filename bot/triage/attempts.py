"""Which of a commit's jobs still count, and what its reruns prove."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from bot.model.ci import CANCELLED, Job, Run, Source

_CUT = re.compile(r"(?= / | \()")


def successors(jobs: Iterable[Job]) -> dict[Job, Job]:
    """Each job that a later one of the same commit has replaced, with that one."""
    listed = list(jobs)
    by_name: defaultdict[tuple[str, str, str], list[Job]] = defaultdict(list)
    for job in listed:
        for name in _stands_in_for(job):
            by_name[job.sha, job.workflow, name].append(job)
    replaced = {}
    for job in listed:
        later = [other for other in by_name[job.sha, job.workflow, _stem(job)] if _replaces(other, job)]
        if later:
            replaced[job] = max(later, key=lambda other: (other.attempt, other.id))
    return replaced


def recoveries(jobs: Iterable[Job]) -> Iterator[Job]:
    """The failed jobs that then passed on the same commit."""
    by_name: defaultdict[tuple[str, str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        by_name[job.sha, job.workflow, job.name].append(job)
    for attempts in by_name.values():
        for failed in (job for job in attempts if job.failed):
            later = [job for job in attempts if _replaces(job, failed)]
            # Two jobs of one attempt may share a name, so a pass counts only if its namesakes passed too.
            spoilt = {(job.run_id, job.attempt) for job in later if not job.succeeded}
            if any((job.run_id, job.attempt) not in spoilt for job in later):
                yield failed


def executions(jobs: Iterable[Job]) -> list[Job]:
    """Without the copies that a partial rerun makes of the jobs that it leaves alone."""
    distinct: dict[object, Job] = {}
    ended = set()
    for job in sorted(jobs, key=lambda job: (job.attempt, job.id)):
        end = job.run_id, job.name, job.completed_at
        listed_late = job.created_at and job.completed_at and job.created_at > job.completed_at
        if not (listed_late and end in ended):
            distinct.setdefault((job.sha, job.execution), job)
        ended.add(end)
    return list(distinct.values())


def most_reruns(jobs: Iterable[Job]) -> int:
    """Of any one run. Attempt numbers do not tell, since approving a held run uses one up."""
    attempts: defaultdict[int | None, set[int]] = defaultdict(set)
    for job in jobs:
        attempts[job.run_id].add(job.attempt)
    return max(map(len, attempts.values()), default=1) - 1


def with_runs(jobs: Iterable[Job], runs: Iterable[Run]) -> list[Job]:
    """`jobs`, and a stand-in for each run whose jobs do not tell how it stands."""
    listed = list(jobs)
    by_run: defaultdict[int | None, list[Job]] = defaultdict(list)
    for job in listed:
        by_run[job.run_id].append(job)
    return listed + [_stand_in(run) for run in runs if not _jobs_tell_all(run, by_run[run.id])]


def _jobs_tell_all(run: Run, jobs: list[Job]) -> bool:
    current = [job for job in jobs if job.attempt >= run.attempt]
    if run.awaits_approval:
        return False
    if not run.finished:
        # A job that needs another does not exist until that one is over.
        return any(not job.finished for job in current)
    if run.conclusion in ("success", "skipped", "neutral"):
        return bool(jobs)
    return any(job.failed or job.conclusion in CANCELLED for job in current)


def _stand_in(run: Run) -> Job:
    return Job(
        id=run.id,
        workflow=run.workflow,
        name=run.workflow,
        sha=run.sha,
        status=run.status,
        conclusion=run.conclusion,
        attempt=run.attempt,
        source=Source.RUN,
        run_id=run.id,
        event=run.event,
        html_url=run.html_url,
        created_at=run.started_at or run.created_at,
        workflow_path=run.path,
    )


def _stem(job: Job) -> str:
    """The name under which a job's successors are found. A whole run goes by the empty name."""
    if job.source is Source.RUN:
        return ""
    if job.conclusion in CANCELLED and "${{" in job.name:
        return job.name.split(" (")[0]
    return job.name


def _stands_in_for(job: Job) -> set[str]:
    """A job that is cancelled early has no matrix values or called jobs in its name yet."""
    return {"", job.name, *(job.name[: cut.start()] for cut in _CUT.finditer(job.name))}


def _replaces(new: Job, old: Job) -> bool:
    other_file = new.workflow_path and old.workflow_path and new.workflow_path != old.workflow_path
    if other_file or not _is_later(new, old):
        return False
    if new.conclusion == "skipped":
        # Adding a label often starts a run in which all is skipped. That undoes nothing.
        return old.conclusion == "skipped"
    if old.conclusion in CANCELLED or old.conclusion == "skipped":
        return True
    same_trigger = new.event == old.event or None in (new.event, old.event)
    return same_trigger and (old.source is Source.RUN or (new.name, new.source) == (old.name, old.source))


def _is_later(new: Job, old: Job) -> bool:
    if new.run_id and old.run_id and new.run_id != old.run_id:
        if new.created_at and old.created_at:
            return (new.created_at, new.run_id) > (old.created_at, old.run_id)
        return new.run_id > old.run_id
    if new.attempt != old.attempt or old.run_id or old.conclusion not in CANCELLED:
        return new.attempt > old.attempt
    # Runs are not told apart here, and a cancelled job has no failure that a namesake could hide.
    if new.completed_at and old.completed_at:
        return new.completed_at > old.completed_at
    return not new.finished
