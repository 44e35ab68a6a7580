"""Whether a pull request's results are about what would land."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.model.ci import Job, Run
from bot.model.commits import Commit
from bot.model.pulls import IssueChange

# GitHub changes the base by itself when the branch under a pull request is merged and deleted.
_RETARGETS = ("base_ref_changed", "automatic_base_change_succeeded")


@dataclass(frozen=True)
class Results:
    """CI on a head commit: the jobs that still count, and every run."""

    jobs: Sequence[Job]
    runs: Sequence[Run]

    @property
    def all_skipped(self) -> bool:
        return bool(self.jobs) and all(job.conclusion == "skipped" for job in self.jobs)

    def older_than(self, moment: datetime) -> list[str]:
        """A rerun tests what its first attempt did, so a result is as old as its run."""
        began = {run.id: run.created_at for run in self.runs}
        dated = ((job, began.get(job.run_id or 0, job.completed_at)) for job in self._ended())
        return _names(job for job, date in dated if date and date < moment)

    def for_another_base(self, history: Sequence[IssueChange]) -> list[str]:
        """A push's run tests the head alone, whatever the base."""
        changed_at = _last(history, *_RETARGETS)
        if changed_at is None:
            return []
        earlier = {run.id for run in self._begun_before(changed_at)}
        return _names(
            job
            for job in self._ended()
            if job.run_id in earlier or (job.is_external and (job.completed_at or changed_at) < changed_at)
        )

    def skipping_while_draft(self, history: Sequence[IssueChange]) -> list[Run]:
        """The runs from before it was ready for review that skipped a job, for whatever reason."""
        ready_at = _last(history, "ready_for_review")
        if ready_at is None:
            return []
        ran = {job.full_name for job in self.jobs if job.conclusion != "skipped"}
        earlier = self._begun_before(ready_at)
        # A skipped job has no matrix values in its name, so a later run may not have replaced it.
        renewed = {run.path for run in self.runs if run not in earlier and _is_of_pull(run)}
        skipping = {job.run_id for job in self.jobs if job.full_name not in ran}
        return [run for run in earlier if run.id in skipping and run.path not in renewed]

    def _ended(self) -> list[Job]:
        return [job for job in self.jobs if job.finished and job.conclusion != "skipped"]

    def _begun_before(self, change: datetime) -> list[Run]:
        """Times have whole seconds. In that of the change, only a workflow's further run is due to it."""
        runs = [run for run in self.runs if _is_of_pull(run)]
        first = {run.path: run.id for run in sorted(runs, key=lambda run: -run.id)}
        return [
            run
            for run in runs
            if run.created_at < change or (run.created_at == change and first[run.path] == run.id)
        ]


def last_failures(jobs: Iterable[Job]) -> list[Job]:
    """The failures, on a pull request's earlier commits, that no later result of the same job followed."""
    decided = [job for job in jobs if job.failed or job.succeeded]
    latest = {job.full_name: job for job in sorted(decided, key=lambda job: (job.run_id or 0, job.attempt))}
    return [job for job in latest.values() if job.failed]


def brought_back(commits: Iterable[Commit], forced_off: Iterable[Commit]) -> list[Commit]:
    """A rebase gives a commit another id, and keeps its author, date and message."""
    gone = {(commit.author, commit.message) for commit in forced_off}
    return [commit for commit in commits if (commit.author, commit.message) in gone]


def _is_of_pull(run: Run) -> bool:
    return run.event.startswith("pull_request")


def _last(history: Iterable[IssueChange], *kinds: str) -> datetime | None:
    return max((change.at for change in history if change.kind in kinds), default=None)


def _names(jobs: Iterable[Job]) -> list[str]:
    return sorted({job.workflow or job.name for job in jobs})
