"""GitHub Actions: workflows, runs, attempts, jobs and artifacts. Stories say how each job ends."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from bot.sim.state.accounts import User
from bot.sim.state.base import ApiError, Json, atomic
from bot.sim.state.checks import PASSING, CheckRun
from bot.sim.state.workflows import Workflow

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

_RERUN_WITHIN = timedelta(days=30)
_CANCELLED = "##[error]The operation was canceled.\n"


@dataclass(eq=False, kw_only=True)
class Job(CheckRun):
    """A job is also a check run, with the same id."""

    run: Run = field(repr=False)
    attempt: int
    runner: str = "runner-1"
    labels: tuple[str, ...] = ("ubuntu-latest",)
    steps: tuple[tuple[str, str], ...] = ()
    log: bytes | None = field(default=None, repr=False)
    expired: bool = False

    @property
    def html_url(self) -> str:
        return f"{self.run.html_url}/job/{self.id}"

    @atomic
    def begin(self) -> None:
        if self.status == "queued":
            self.status, self.started_at = "in_progress", self.repository.github.now()
            self.run.begin()
            self.announce_job()

    @atomic
    def finish(
        self,
        conclusion: str = "success",
        *,
        log: str | bytes | None = None,
        failed_step: str | None = "Run tests",
        runner: str | None = None,
        minutes: float | None = None,
    ) -> Job:
        """End the job, and with the last job the run. `failed_step=None` means that no step ran."""
        if self.status == "completed":
            raise ValueError(f"{self.name} has already finished; rerun it first")
        self.status, self.conclusion = "completed", conclusion
        self.completed_at = self.repository.github.now()
        if minutes is not None:
            self.started_at = self.completed_at - timedelta(minutes=minutes)
        self.runner = runner or self.runner
        text = f"The job ended with {conclusion}.\n" if log is None else log
        if conclusion != "skipped":
            self.log = text.encode() if isinstance(text, str) else text
            self.steps = _steps(failed_step, conclusion)
        self.announce_job()
        self.announce("completed")
        self.run.settle()
        return self

    @atomic
    def time_out(self, *, log: str = "", failed_step: str = "Run tests", minutes: int = 90) -> Job:
        """Run out of time. Only an annotation tells this from a cancel: the conclusion and log do not."""
        self.annotate(f"The job has exceeded the maximum execution time of {minutes // 60}h{minutes % 60}m0s")
        return self.finish("cancelled", log=log + _CANCELLED, failed_step=failed_step, minutes=minutes)

    def annotate(self, message: str) -> None:
        place = {"path": ".github", "start_line": 1, "end_line": 1}
        self.annotations = [*self.annotations, {**place, "annotation_level": "failure", "message": message}]

    def announce_job(self) -> None:
        self.repository.emit(
            "workflow_job", self.run.actor, lambda: {"action": self.status, "workflow_job": self}
        )


def _steps(last: str | None, conclusion: str) -> tuple[tuple[str, str], ...]:
    if last is None:
        return ()
    outcome = (last, "cancelled" if conclusion == "timed_out" else conclusion)
    if last == "Set up job":
        return (outcome,)
    return ("Set up job", "success"), outcome, ("Complete job", "success")


@dataclass(eq=False)
class Artifact:
    id: int
    run: Run = field(repr=False)
    name: str
    archive: bytes = field(repr=False)
    created_at: datetime
    expired: bool = False


@dataclass
class Attempt:
    number: int
    actor: User
    started_at: datetime
    updated_at: datetime
    status: str = "queued"
    conclusion: str | None = None


class Run:
    def __init__(
        self, repository: Repository, workflow: Workflow, sha: str, branch: str, event: str, actor: User
    ) -> None:
        self.repository = self.head_repository = repository
        self.github = repository.github
        self.id, self.suite_id = self.github.next_id(), self.github.next_id()
        self.workflow = workflow
        self.number = workflow.next_run_number()
        self.sha = sha
        self.branch = branch
        self.event = event
        self.actor = actor
        subject = repository.objects.commit(sha).message.partition("\n")[0]
        self.title = workflow.title({}, sha) if workflow.run_name else subject
        self.inputs: Json = {}
        self.more_jobs_to_come = False
        """Keeps the run going when all its jobs so far have finished."""
        self.created_at = self.github.now()
        self.attempts = [Attempt(1, actor, self.created_at, self.created_at)]
        self.all_jobs: list[Job] = []
        self.artifacts: list[Artifact] = []
        self._unapproved_jobs: list[str] = []

    def __repr__(self) -> str:
        return f"<Run {self.workflow.name} #{self.number} {self.conclusion or self.status}>"

    @property
    def url(self) -> str:
        return f"{self.repository.url}/actions/runs/{self.id}"

    @property
    def html_url(self) -> str:
        return f"{self.repository.html_url}/actions/runs/{self.id}"

    @property
    def name(self) -> str:
        """With `run-name`, GitHub gives the title where the workflow's name would be."""
        return self.title if self.workflow.run_name else self.workflow.name

    @property
    def attempt(self) -> int:
        return len(self.attempts)

    @property
    def status(self) -> str:
        return self.attempts[-1].status

    @property
    def conclusion(self) -> str | None:
        return self.attempts[-1].conclusion

    @property
    def awaiting_approval(self) -> bool:
        return self.conclusion == "action_required"

    @property
    def jobs(self) -> list[Job]:
        """The jobs of the latest attempt."""
        return [job for job in self.all_jobs if job.attempt == self.attempt]

    def job(self, name: str) -> Job:
        return {job.name: job for job in self.jobs}[name]

    def start(self, jobs: Iterable[str], *, awaiting_approval: bool = False) -> None:
        self.repository.runs.append(self)
        if awaiting_approval:
            self._unapproved_jobs = list(jobs)
            self._become("completed", "action_required", actions=("requested", "completed"))
        else:
            self._queue(jobs)

    @atomic
    def approve(self, *, by: str | User = "maintainer") -> None:
        if not self.awaiting_approval:
            raise ApiError(403, "This run is not waiting for approval")
        if self.repository.workflows.approval_adds_attempt:
            now = self.github.now()
            self.attempts.append(Attempt(self.attempt + 1, self.github.user(by), now, now))
        self.attempts[-1].actor = self.github.user(by)
        self._queue(self._unapproved_jobs)

    @atomic
    def add_job(self, name: str) -> Job:
        github = self.github
        job = Job(
            self.repository,
            github.next_id(),
            github.actions_app,
            self.suite_id,
            self.sha,
            name,
            github.now(),
            run=self,
            attempt=self.attempt,
        )
        self._register(job)
        job.announce_job()
        job.announce("created")
        return job

    def begin(self) -> None:
        if self.status == "queued":
            self._become("in_progress", None, actions=("in_progress",))

    @atomic
    def finish(self, conclusion: str = "success", *, log: str | None = None) -> Run:
        """End every unfinished job this way. A run with no jobs, as in `startup_failure`, just ends."""
        if self.status == "completed":
            return self
        self.more_jobs_to_come = True
        for job in self.jobs:
            if job.status != "completed":
                job.finish(conclusion, log=log)
        self.more_jobs_to_come = False
        if self.jobs and conclusion != "cancelled":
            self.settle()
        else:
            self._become("completed", conclusion, actions=("completed",))
        return self

    def settle(self) -> None:
        outcomes = {job.conclusion for job in self.jobs}
        if None in outcomes or self.more_jobs_to_come:
            self.begin()
            return
        bad = outcomes.difference(PASSING)
        conclusion = "success" if not bad else "cancelled" if bad == {"cancelled"} else "failure"
        self._become("completed", conclusion, actions=("completed",))

    @atomic
    def cancel(self) -> None:
        if self.status == "completed":
            raise ApiError(409, "Cannot cancel a workflow run that is completed.")
        for job in self.jobs:
            if job.status != "completed":
                job.annotate("The run was canceled.")
        self.finish("cancelled", log=_CANCELLED)

    @atomic
    def ask_to_cancel(self) -> None:
        """As the API does. Until it takes effect the run goes on, and it may still end by itself."""
        if self.status == "completed" or not self.github.cancel_seconds:
            self.cancel()
            return
        asked = self.attempts[-1]
        self.github.agenda.add(
            self.github.cancel_seconds, lambda: asked.status == "completed" or self.cancel()
        )

    @atomic
    def rerun(self, jobs: Iterable[str] | None = None, *, by: str | User = "maintainer") -> Run:
        """Start a new attempt of these jobs, or all. The others are copied: new ids, old timestamps."""
        if self.status != "completed" or self.awaiting_approval:
            raise ApiError(403, "This workflow run cannot be rerun: it has not finished")
        previous, now = self.jobs, self.github.now()
        if now - self.created_at > _RERUN_WITHIN:
            raise ApiError(403, "Unable to retry this workflow run because it was created over a month ago")
        again = [job.name for job in previous] if jobs is None else list(jobs)
        self.attempts.append(Attempt(self.attempt + 1, self.github.user(by), now, now))
        for job in previous:
            if job.name not in again:
                self._register(replace(job, id=self.github.next_id(), attempt=self.attempt))
        # GitHub sends no `requested` for a rerun.
        self._become("in_progress", None, actions=("in_progress",))
        for name in again:
            self.add_job(name)
        return self

    def rerun_failed(self, *, by: str | User = "maintainer") -> Run:
        failed = [job.name for job in self.jobs if job.conclusion not in PASSING]
        if not failed:
            raise ApiError(403, "This workflow run cannot be retried")
        return self.rerun(failed, by=by)

    @atomic
    def upload(self, name: str, files: Mapping[str, str | bytes] | bytes) -> Artifact:
        """Add an artifact from files, or from the bytes of a ready archive."""
        archive = files if isinstance(files, bytes) else _zipped(files)
        self.artifacts.append(Artifact(self.github.next_id(), self, name, archive, self.github.now()))
        return self.artifacts[-1]

    def _queue(self, jobs: Iterable[str]) -> None:
        self._become("queued", None, actions=("requested",))
        for name in jobs:
            self.add_job(name)

    def _register(self, job: Job) -> None:
        self.all_jobs.append(job)
        self.repository.checks.runs[job.id] = job
        self.github.replica.note(job)

    def _become(self, status: str, conclusion: str | None, actions: tuple[str, ...]) -> None:
        attempt = self.attempts[-1]
        attempt.status, attempt.conclusion, attempt.updated_at = status, conclusion, self.github.now()
        for action in actions:
            self._announce(action)

    def _announce(self, action: str) -> None:
        facts = {"action": action, "workflow": self.workflow, "workflow_run": self}
        self.repository.emit("workflow_run", self.attempts[-1].actor, lambda: facts)


def _zipped(files: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()
