"""Workflow runs, and everything that reports a result on a commit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from bot.model.causes import Cause, Explanation
from bot.model.tests import ReportedTests, is_same_test

PASSING = frozenset({"success", "neutral", "skipped"})
CANCELLED = frozenset({"cancelled", "stale"})
FAILING = frozenset({"failure", "timed_out", "startup_failure"})
CODE_EVENTS = ("pull_request", "push", "merge_group", "workflow_dispatch", "schedule")
"""What starts CI. Other events, such as `pull_request_target`, mostly start chores like labelling."""
INFRASTRUCTURE_KINDS = frozenset({"runner", "network", "disk"})
RUNNER_SETUP = "Set up job"

_REVERT = re.compile(r"(?:\[[^\]]*\] ?)*(?:Revert|Back out)\b", re.IGNORECASE)
_SHARD = re.compile(
    r"(?:(?<=\()|, )\d{1,3}, \d{1,3}(?:, [^()]*)?(?=\)|\.\.\.)"  # (default, 1, 3, linux.2xlarge)
    r"|\b\d{1,3}(?:/| of |-of-)\d{1,3}\b"
    r"|(?<=shard)[ _-]?\d{1,3}\b"
    r"|(?<=\()\d(?=\))",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def _without_shards(name: str) -> str:
    return _SHARD.sub("", name)


class Source(StrEnum):
    JOB = "job"
    """A job of GitHub Actions."""
    RUN = "run"
    """A workflow run whose jobs do not tell its state: it awaits approval, failed to start or goes on."""
    CHECK = "check"
    """A check run of another App."""
    STATUS = "status"
    """A commit status."""
    RESULT = "result"
    """A result that another feature supplies with its causes, such as a backend cell."""


@dataclass(frozen=True, slots=True)
class Run:
    """The latest attempt of a workflow run."""

    id: int
    workflow: str
    """The workflow's name, never the title that `run-name` gives this run."""
    path: str
    """The workflow's file, which identifies it."""
    sha: str
    branch: str | None
    event: str
    attempt: int
    status: str
    conclusion: str | None
    html_url: str
    created_at: datetime
    updated_at: datetime
    started_at: datetime | None = None
    head_repo: str | None = None
    title: str = ""
    actor: str | None = None
    triggering_actor: str | None = None
    """Who started this attempt."""
    check_suite_id: int | None = None
    pulls: tuple[int, ...] = ()
    """Empty on a fork's runs."""

    @property
    def finished(self) -> bool:
        return self.status == "completed"

    @property
    def awaits_approval(self) -> bool:
        return "action_required" in (self.status, self.conclusion)

    def is_of(self, workflow: str) -> bool:
        """Whether `workflow` is the name, the path or the file's name of its workflow, in any letter case."""
        names = (self.workflow, self.path, self.path.rpartition("/")[2])
        return workflow.casefold() in map(str.casefold, names)

    def is_among(self, workflows: Iterable[str]) -> bool:
        """As `retryable_workflows` reads: each names a workflow, or is the start of its name."""
        return any(
            self.workflow.casefold().startswith(one.casefold()) or self.is_of(one) for one in workflows
        )


@dataclass(frozen=True, slots=True)
class Job:
    """One attempt of a job. Other systems' checks take the same shape; `source` tells them apart."""

    id: int
    workflow: str
    name: str
    sha: str
    status: str
    conclusion: str | None = None
    attempt: int = 1
    source: Source = Source.JOB
    run_id: int | None = None
    event: str | None = None
    """What triggered its run, where known."""
    html_url: str | None = None
    runner: str | None = None
    """The machine that took it; for another system's check, that system."""
    failed_step: str | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    explanation: Explanation | None = None
    """None when there is no log, or it has not been read."""
    pull: int | None = None
    author: str | None = None
    """With `pull`, set only on jobs of other pull requests."""
    workflow_path: str | None = None
    """Its workflow's file, where known. Two files may give their workflows one name."""
    skipped_steps: tuple[str, ...] = ()
    """If a step failed, those after it."""
    report: ReportedTests | None = None
    """None until its run's artifacts have been looked at."""

    @property
    def full_name(self) -> str:
        alone = not self.workflow or (self.source is Source.RUN and self.name == self.workflow)
        return self.name if alone else f"{self.workflow} / {self.name}"

    @property
    def family(self) -> str:
        """The full name without what may be shard numbers. `Suites` tells whether they are."""
        return _without_shards(self.full_name)

    @property
    def is_external(self) -> bool:
        """Another system's check or status."""
        return self.source in (Source.CHECK, Source.STATUS)

    def is_named(self, globs: Iterable[str]) -> bool:
        # Brackets are common in names, so they stand for themselves.
        return any(fnmatchcase(self.full_name, glob.replace("[", "[[]")) for glob in globs)

    @property
    def finished(self) -> bool:
        return self.status == "completed"

    @property
    def succeeded(self) -> bool:
        """Really ran and passed, which a skipped job did not."""
        return self.finished and self.conclusion == "success"

    @property
    def failed(self) -> bool:
        return self.finished and self.conclusion in FAILING

    @property
    def seconds(self) -> int:
        """How long it ran; 0 until it has."""
        if self.started_at is None or self.completed_at is None:
            return 0
        return max(0, int((self.completed_at - self.started_at).total_seconds()))

    @property
    def execution(self) -> object:
        """Equal for a job and its copies: a partial rerun lists an untouched job again under a new id."""
        times = self.started_at, self.completed_at
        return self.run_id, self.name, self.runner, times, self.seconds == 0 and self.id

    @property
    def causes(self) -> tuple[Cause, ...]:
        """Its log's, then those that only its JUnit reports name."""
        logged = self.explanation.causes if self.explanation else ()
        if not self.report or not self.report.causes:
            return logged
        named = [cause.test for cause in logged if cause.test]
        others = (
            one for one in self.report.causes if not any(is_same_test(one.test or "", n) for n in named)
        )
        return (*logged, *others)

    @property
    def stopped_early(self) -> str | None:
        """Why a failed job did not run all of its tests, if that is known."""
        if self.source is not Source.JOB or not self.failed:
            return None
        if self.explanation and self.explanation.stopped_early:
            return self.explanation.stopped_early
        if self.conclusion == "timed_out":
            return "it ran out of time"
        if self.explanation is None and self.failed_step is None:
            return "its runner was lost" if self.runner else "it never got a runner"
        kinds = {cause.kind for cause in self.causes}
        if "runner" in kinds or self.failed_step == RUNNER_SETUP:
            return "its runner failed"
        began = (self.explanation and self.explanation.reached_tests) or kinds & {"test", "linter"}
        return (
            "it failed before any test ran" if kinds & {*INFRASTRUCTURE_KINDS, "git"} and not began else None
        )


def not_named(jobs: Sequence[Job], globs: Sequence[str]) -> list[Job]:
    """Each name is matched once, however many commits have it."""
    by_name = {job.full_name: job for job in jobs} if globs else {}
    named = {name for name, job in by_name.items() if job.is_named(globs)}
    return [job for job in jobs if job.full_name not in named] if named else list(jobs)


@dataclass(frozen=True, slots=True)
class CheckRun:
    """An entry in a commit's list of check runs, where each job of Actions has one with its own id."""

    check: Job
    suite_id: int | None
    by_actions: bool
    app_id: int | None = None


@dataclass(frozen=True, slots=True)
class Artifact:
    id: int
    name: str
    size: int
    expired: bool
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class CheckReport:
    """What one of our own check runs should say."""

    name: str
    title: str
    summary: str
    conclusion: str | None
    """None while it is in progress."""
    details_url: str | None = None


@dataclass(frozen=True, slots=True)
class TrunkCommit:
    sha: str
    title: str
    author: str
    committed_at: datetime
    pull: int | None = None
    """The pull request that it landed, going by its message."""

    @property
    def is_revert(self) -> bool:
        return bool(_REVERT.match(self.title))
