"""Runs that start and end by themselves, for the workflows that a story defines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from wcmatch import glob

from bot.sim.state.accounts import User
from bot.sim.state.actions import Job, Run
from bot.sim.state.base import Json, atomic
from bot.sim.state.merge_queue import Group
from bot.sim.state.pulls import Pull
from bot.sim.state.refs import Push
from bot.sim.state.workflows import Workflow

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

_PULL_ACTIONS = ("opened", "reopened", "synchronize")


@dataclass
class Definition:
    jobs: list[str]
    minutes: Mapping[str, float]
    checkout: str
    skip: Callable[[Run], bool]


@dataclass
class Failure:
    """Change `times` to 0 to end it."""

    job: str
    log: str
    when_present: str | None
    when: Callable[[Job], bool]
    times: int
    failed_step: str | None


class Runners:
    def __init__(self, repository: Repository) -> None:
        self.failures: list[Failure] = []
        self._repository = repository
        self._definitions: dict[Workflow, Definition] = {}
        self._test_merges: dict[Run, str] = {}

    @atomic
    def define(
        self,
        workflow: str,
        jobs: Iterable[str],
        *,
        on: Json | None = None,
        minutes: float | Mapping[str, float] = 10,
        checkout: str = "merge",
        skip: Callable[[Run], bool] = lambda run: False,
    ) -> Workflow:
        """From now on this workflow runs by itself, and its jobs pass unless told to `fail`.

        `on` is as in a workflow file. It defaults to the file's, or else to pull requests, dispatches, and
        pushes of the default branch and of `ciflow/WORKFLOW/*` tags. A pull request's run tests its `merge`
        with the base's tip, or its `head`. All jobs are skipped in a run for which `skip` holds.
        """
        if checkout not in ("merge", "head"):
            raise ValueError(f"checkout is merge or head, not {checkout!r}")
        defined = self._repository.workflows.add(workflow)
        pushes = {"branches": [self._repository.default_branch], "tags": [f"ciflow/{workflow}/*"]}
        usual = {"pull_request": None, "workflow_dispatch": None, "push": pushes}
        defined.triggers = on or defined.triggers or usual
        if "workflow_dispatch" in defined.triggers and defined.inputs is None:
            defined.inputs = {}
        each = minutes if isinstance(minutes, Mapping) else defaultdict(lambda: minutes)
        self._definitions[defined] = Definition(list(jobs), each, checkout, skip)
        return defined

    def fail(
        self,
        job: str,
        *,
        log: str,
        when_present: str | None = None,
        when: Callable[[Job], bool] = lambda job: True,
        times: int = 10**9,
        failed_step: str | None = "Run tests",
    ) -> Failure:
        """Jobs of this name, or `*`, fail the next `times` that the tested commit has that file.

        Where several failures hold, the job's log is all of theirs.
        """
        self.failures.append(Failure(job, log, when_present, when, times, failed_step))
        return self.failures[-1]

    def tested(self, run: Run) -> str:
        """The commit that the run's jobs check out, in every attempt."""
        return self._test_merges.get(run, run.sha)

    def hear(self, event: str, sender: User, facts: Json) -> None:
        if not self._definitions:
            return
        later, action = self._repository.github.agenda.add, facts.get("action")
        # What is done with GITHUB_TOKEN starts no workflow, but for a dispatch and a pull request.
        starts_runs = sender is not self._repository.github.actions_app.bot
        if event == "push" and starts_runs:
            later(0, partial(self._start_for_push, facts["push"]))
        elif event == "pull_request" and action in _PULL_ACTIONS:
            later(0, partial(self._start_for_pull, facts["pull_request"], facts["pull_request"].head_sha))
        elif event == "merge_group" and action == "checks_requested":
            later(0, partial(self._start_for_group, facts["merge_group"]))
        elif event == "workflow_run" and action == "requested":
            later(0, partial(self._fill, facts["workflow_run"]))
        elif event == "workflow_job" and action == "queued":
            job = facts["workflow_job"]
            if definition := self._definitions.get(job.run.workflow):
                skipped = definition.skip(job.run)
                later(
                    0 if skipped else 60 * definition.minutes[job.name], partial(self._finish, job, skipped)
                )

    def _listening(self, event: str) -> list[tuple[Workflow, Json]]:
        workflows = [one for one in self._repository.workflows.all() if one in self._definitions]
        return [(one, one.triggers[event] or {}) for one in workflows if event in one.triggers]

    def _start_for_push(self, push: Push) -> None:
        _, folder, name = push.ref.split("/", 2)
        kind, other = ("tags", "branches") if folder == "tags" else ("branches", "tags")
        for workflow, filters in self._listening("push") if push.after else ():
            only_other = _has_filter(filters, other) and not _has_filter(filters, kind)
            if not only_other and _passes(filters, kind, name):
                jobs = self._definitions[workflow].jobs
                self._repository.start_run(workflow.name, jobs, sha=push.after, branch=name, by=push.by)

    def _start_for_pull(self, pull: Pull, head: str) -> None:
        # GitHub starts nothing for a pull request that conflicts.
        if pull.state != "open" or pull.head_sha != head or (merge := pull.merge_commit_sha) is None:
            return
        held = pull.from_fork and self._repository.association(pull.user) == "NONE"
        for workflow, filters in self._listening("pull_request"):
            if _passes(filters, "branches", pull.base):
                definition = self._definitions[workflow]
                run = pull.start_run(workflow.name, definition.jobs, awaiting_approval=held)
                self._test_merges[run] = merge if definition.checkout == "merge" else head

    def _start_for_group(self, group: Group) -> None:
        for workflow, _ in self._listening("merge_group"):
            jobs = self._definitions[workflow].jobs
            self._repository.start_run(
                workflow.name, jobs, sha=group.sha, branch=group.branch, event="merge_group"
            )

    def _fill(self, run: Run) -> None:
        """A dispatched run starts with no jobs."""
        definition = self._definitions.get(run.workflow)
        if definition and run.status != "completed" and not run.jobs:
            for name in definition.jobs:
                run.add_job(name)

    def _finish(self, job: Job, skipped: bool) -> None:
        if job.status == "completed":
            return
        if skipped:
            job.finish("skipped")
            return
        failures = [failure for failure in self.failures if self._strikes(failure, job)]
        for failure in failures:
            failure.times -= 1
        if failures:
            log = "".join(failure.log for failure in failures)
            job.finish("failure", log=log, failed_step=failures[0].failed_step)
        else:
            job.finish("success")

    def _strikes(self, failure: Failure, job: Job) -> bool:
        path = failure.when_present
        return (
            failure.times > 0
            and failure.job in ("*", job.name)
            and (path is None or self._repository.objects.entry(self.tested(job.run), path) is not None)
            and failure.when(job)
        )


def _has_filter(filters: Json, kind: str) -> bool:
    return kind in filters or f"{kind}-ignore" in filters


def _passes(filters: Json, kind: str, name: str) -> bool:
    def matches(patterns: Any) -> bool:
        return glob.globmatch(name, patterns, flags=glob.GLOBSTAR | glob.NEGATE)

    return matches(filters[kind]) if kind in filters else not matches(filters.get(f"{kind}-ignore", []))
