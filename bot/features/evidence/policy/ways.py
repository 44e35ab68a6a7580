"""The cheapest way to a wanted result: one that exists, a rerun of that job, or the evidence tag."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.features.evidence.model import Experiment, Progress, Stage, Standing, Want
from bot.model.ci import CANCELLED, Job, Run
from bot.triage import attempts

STARTS_WITHIN = timedelta(minutes=10)
"""What shows no run after this long has started nothing."""
_RERUNS_WITHIN = timedelta(days=30)
_SHARE_KEPT_FOR_TRUNK = 5
"""Pull requests leave one part in this many of the budget."""


@dataclass(frozen=True)
class Commit:
    """What is known of one commit's CI."""

    runs: Sequence[Run]
    """Those that may serve: on a trunk commit, only those that ran it as trunk."""
    jobs: Sequence[Job]
    experiments: Sequence[Experiment]
    tag: str | None
    may_rerun: Callable[[Run], bool]
    tag_starts: Callable[[str], bool]
    """Given a workflow's name."""
    now: datetime


@dataclass(frozen=True)
class Rerun:
    run: Run

    @property
    def key(self) -> str:
        return f"rerun/{self.run.id}/{self.run.attempt}"


@dataclass(frozen=True)
class PushTag:
    key: str


@dataclass(frozen=True)
class Join:
    """An experiment has been started that will give the result."""

    experiment: Experiment
    url: str | None = None


@dataclass(frozen=True)
class CutShort:
    """The bot's own run has failed the job, and GitHub reruns nothing until the rest of it is over."""

    experiment: Experiment
    run: Run


Way = Standing | Rerun | PushTag | Join | CutShort


def executions(jobs: Iterable[Job]) -> list[Job]:
    """Oldest first, without skipped jobs, and without the copies that a partial rerun makes."""
    return sorted(
        attempts.executions(job for job in jobs if job.conclusion != "skipped"), key=lambda job: job.id
    )


def way_to(want: Want, commit: Commit) -> Way:
    runs, listed = _runs_and_jobs(want, commit)
    real = executions(listed)
    if fresh := [job for job in real if _serves(job, want)]:
        return _standing_of(max(fresh, key=lambda job: (job.finished, job.id)), runs, commit)
    # A person or a concurrency group is stopping them, and two reruns may even cancel each other in turn.
    if sum(job.attempt > 1 and job.conclusion in CANCELLED for job in real[-2:]) == 2:
        return _impossible("its last two reruns were cancelled")
    having = sorted({job.run_id for job in real if job.run_id}, reverse=True)
    ways = [_by_rerun(want, runs[run_id], commit) for run_id in having]
    # A job that needs another does not exist until that one is over.
    may_come = [run for run in runs.values() if not run.finished and all(j.run_id != run.id for j in listed)]
    ways += [_joined(run, commit) or _waiting(run) for run in may_come]
    if possible := [way for way in ways if _order(way) is not None]:
        return min(possible, key=lambda way: _order(way) or 0)
    by_tag = None if want.run_id else _by_tag(want, real, runs, commit)
    if isinstance(by_tag, PushTag | Join):
        return by_tag
    return next(iter(ways), by_tag) or _impossible("that job has not run")


def ways_beside(want: Want, commit: Commit) -> list[Rerun | PushTag]:
    """What would give one more result at once, while fewer are on their way than are wanted."""
    if want.side_by_side == 1:
        return []
    runs, listed = _runs_and_jobs(want, commit)
    real = executions(listed)
    fresh = [job for job in real if _serves(job, want)]
    idle = {job.run_id for job in real if job.run_id} - {job.run_id for job in fresh}
    ways = [*(_by_rerun(want, runs[key], commit) for key in sorted(idle)), _by_tag(want, real, runs, commit)]
    coming = len(fresh) + sum(isinstance(way, Join) for way in ways)
    if coming >= want.side_by_side or any(job.finished for job in fresh):
        return []
    return [way for way in ways if isinstance(way, Rerun | PushTag)]


def has_served(experiment: Experiment, run: Run, jobs: Iterable[Job]) -> bool:
    """Whether a tag's run has ended every job that was asked of it. One that may yet be green runs on."""
    asked = {one.name for one in experiment.wants if one.workflow == run.workflow}
    ended = {job.name: job for job in jobs if job.run_id == run.id and job.name in asked and job.finished}
    return run.attempt == 1 and asked == ended.keys() and any(job.failed for job in ended.values())


def allowance(runs_per_day: int, *, for_trunk: bool) -> int:
    """A search for trunk's culprit helps every pull request, so they may not starve it."""
    return runs_per_day if for_trunk else runs_per_day - runs_per_day // _SHARE_KEPT_FOR_TRUNK


def _runs_and_jobs(want: Want, commit: Commit) -> tuple[dict[int, Run], list[Job]]:
    runs = {run.id: run for run in commit.runs if run.workflow == want.workflow}
    runs = {key: run for key, run in runs.items() if want.run_id in (None, key)}
    return runs, [job for job in commit.jobs if job.run_id in runs and job.name == want.name]


def _serves(job: Job, want: Want) -> bool:
    if job.conclusion in CANCELLED or job.id <= want.after:
        return False
    if want.since is None:
        return True
    began = job.started_at or job.created_at
    ended_before = job.completed_at is not None and job.completed_at <= want.since
    return began is not None and began >= want.since and not ended_before


def _standing_of(job: Job, runs: dict[int, Run], commit: Commit) -> Way:
    if job.finished:
        return Standing(Progress.DONE, url=job.html_url)
    joined = _joined(runs[job.run_id or 0], commit)
    return Join(joined.experiment, job.html_url) if joined else Standing(Progress.RUNNING, url=job.html_url)


def _joined(run: Run, commit: Commit) -> Join | None:
    """The open experiment that started the run's present attempt."""
    for one in commit.experiments:
        by_tag = one.tag is not None and one.tag == run.branch
        if one.is_open and (by_tag or (one.run_id, one.attempt + 1) == (run.id, run.attempt)):
            return Join(one, run.html_url)
    return None


def _by_rerun(want: Want, run: Run, commit: Commit) -> Way:
    if run.awaits_approval:
        return _impossible("its run has not been approved")
    if not commit.may_rerun(run):
        return _impossible("neither the evidence tag nor retryable_workflows covers its workflow")
    if commit.now - run.created_at > _RERUNS_WITHIN:
        return _impossible("GitHub reruns nothing after 30 days")
    own_tags = [one for one in commit.experiments if one.tag and one.tag == run.branch]
    if own_tags and all(one.stage is Stage.ENDED for one in own_tags):
        return _impossible("its tag is gone, and could not be checked out")
    if not run.finished:
        spent = (one for one in own_tags if one.is_open and has_served(one, run, commit.jobs))
        return next((CutShort(one, run) for one in spent), None) or _waiting(run)
    started = next((one for one in commit.experiments if one.key == Rerun(run).key), None)
    if started is None:
        return Rerun(run)
    if not started.is_open:
        return _impossible(started.refusal or "its rerun did not start")
    if any(other.name == want.name for other in started.wants):
        return Join(started, run.html_url)
    return _waiting(run)


def _by_tag(want: Want, real: list[Job], runs: dict[int, Run], commit: Commit) -> Way:
    if commit.tag is None:
        return _impossible("it did not run on that commit, and no evidence tag is set")
    if not commit.tag_starts(want.workflow):
        return _impossible("the evidence tag does not start its workflow")
    earlier = [one for one in commit.experiments if one.tag]
    tagged = [run for run in runs.values() if run.branch == commit.tag]
    had_it = {job.run_id for job in real}
    would_run = any(run.id in had_it or run.conclusion in CANCELLED for run in tagged)
    if tagged and not would_run:
        return _impossible("it does not run under the evidence tag")
    latest = max(earlier, key=lambda one: one.at, default=None)
    if latest is None or _may_be_pushed_again(latest, commit.now, would_run=would_run):
        return PushTag(f"tag/{want.sha}/{len(earlier)}")
    if latest.stage is Stage.PLANNED or (latest.is_open and commit.now < latest.at + STARTS_WITHIN):
        return Join(latest)
    return _impossible(latest.refusal or "the evidence tag did not start its workflow")


def _may_be_pushed_again(earlier: Experiment, now: datetime, *, would_run: bool) -> bool:
    if earlier.stage is Stage.REFUSED:  # Someone may have mended what stood in the way.
        return now > earlier.at + timedelta(days=1)
    return earlier.stage is Stage.ENDED and would_run


def _order(way: Way) -> int | None:
    """What is under way is free. Waiting costs nothing but time, which a rerun elsewhere saves."""
    if isinstance(way, Standing):
        return 3 if way.progress is Progress.WAITING else None
    return (Join, Rerun, CutShort).index(type(way))


def _waiting(run: Run) -> Standing:
    return Standing(Progress.WAITING, "its workflow is still running", run.html_url)


def _impossible(reason: str) -> Standing:
    return Standing(Progress.IMPOSSIBLE, reason)
