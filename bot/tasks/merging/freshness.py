"""Finds where a pull request's green results are not about what would land."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from bot.comments import merging as wording
from bot.git.mirror import Mirror, MissingRef
from bot.github.merging import Merging
from bot.model.ci import Job, Run, Source
from bot.model.commits import Commit
from bot.model.errors import Refusal
from bot.model.merging import Hold, Landing, Obstacle
from bot.model.pulls import IssueChange, Pull
from bot.model.snapshots import Snapshot
from bot.model.verdicts import Report, Verdict
from bot.policy.freshness import Results, brought_back, last_failures
from bot.store.ci import CiHistory
from bot.tasks.context import Context
from bot.tasks.merging.protection import has_merge_queue
from bot.tasks.triage.snapshots import is_ignored
from bot.triage.shards import Suites
from bot.triage.verdicts import is_ci

_EARLIER_RUNS = 300
_FORCED_PUSHES = 20


@dataclass(frozen=True)
class Freshness:
    ctx: Context
    mirror: Mirror
    pull: Pull
    landing: Landing
    base: str
    """The base branch's tip."""

    def refuse_forced_off_commits(self) -> None:
        """Whoever rewrote the branch meant them to be gone, and they may hold a secret."""
        found = brought_back(self.landing.commits, self._forced_off())
        if self.ctx.config.merge.method == "squash":
            # One that was only reworded is on the branch already, and a squash brings nothing of it.
            found = [commit for commit in found if self._paths_of(commit) & set(self.landing.paths)]
        if found:
            raise Refusal(wording.brings_back(found, self.pull.base_ref))

    def obstacles(self, report: Report, history: Sequence[IssueChange]) -> Iterator[Obstacle]:
        config, results = self.ctx.config.merge, results_of(self.ctx, report)
        fork_point = self.mirror.merge_base(self.base, self.pull.head_sha)
        if results.all_skipped:
            yield Obstacle(Hold.ALL_SKIPPED)
        elif drafts := [run for run in results.skipping_while_draft(history) if self._heeds_drafts(run)]:
            yield Obstacle(Hold.SKIPPED_AS_DRAFT, tuple(sorted({run.workflow for run in drafts})))
        if retargeted := results.for_another_base(history):
            yield Obstacle(Hold.OTHER_BASE, tuple(retargeted))
        if fork_point is None or fork_point == self.base:
            return
        days = config.max_result_age_days
        if days and (old := results.older_than(self.ctx.now() - timedelta(days=days))):
            yield Obstacle(Hold.OLD_RESULTS, tuple(old))
        if config.test_on_tip:
            shared = set(self.mirror.changed_paths(fork_point, self.base)) & set(self.landing.paths)
            if shared and not has_merge_queue(self.ctx, self.pull.base_ref):
                yield Obstacle(Hold.UNTESTED_ON_TIP, tuple(sorted(shared)))

    def removed_failures(self, report: Report) -> list[str]:
        """Jobs that last failed on an earlier commit, and that this one seems to have done away with."""
        results = results_of(self.ctx, report)
        if results.all_skipped or not results.jobs:
            return []
        runs = self._earlier_runs()
        # A push cancels the run before it, failed jobs and all.
        troubled = [run for run in runs if run.conclusion not in ("success", "skipped")]
        suspects = _lacking(results, [job for job in self._jobs_of(troubled) if job.failed])
        workflows = {job.workflow for job in suspects}
        failed = last_failures(self._jobs_of([run for run in runs if run.workflow in workflows]))
        paths = {run.id: run.path for run in runs}
        gone = [
            job for job in _lacking(results, failed) if self._removes(job, paths[job.run_id or 0], results)
        ]
        return sorted({job.full_name for job in gone})

    def _removes(self, job: Job, workflow_file: str, results: Results) -> bool:
        """A path filter may rightly leave a job out now, and the base branch may have dropped it."""
        if any(path.startswith(".github/") for path in self.landing.paths):
            return True
        siblings = [other for other in results.jobs if other.workflow == job.workflow]
        if not siblings or any(job.name.startswith(one.name) for one in siblings if not one.succeeded):
            return False
        with suppress(MissingRef):
            then = self.mirror.read(self.mirror.fetch_commit(job.sha), workflow_file)
            return then == self.mirror.read(self.base, workflow_file)
        return True

    def _heeds_drafts(self, run: Run) -> bool:
        return "pull_request.draft" in (self.mirror.read(self.pull.head_sha, run.path) or "")

    def _earlier_runs(self) -> list[Run]:
        pull, github = self.pull, self.ctx.github
        # A fork's branch may be called `main`, and trunk's own runs would crowd out its few.
        only = {"event": "pull_request"} if pull.from_fork else {}
        listed = github.actions.runs(workflow=None, limit=_EARLIER_RUNS, branch=pull.head_ref, **only)
        runs = [run for run in listed if run.head_repo == pull.head_repo and run.sha != pull.head_sha]
        if not runs:
            return []
        # A branch's name may have served another pull request before.
        opened_at = Merging(github.api).opened_at(pull.number)
        return [run for run in runs if run.created_at >= opened_at and run.event in ("pull_request", "push")]

    def _jobs_of(self, runs: Sequence[Run]) -> Iterator[Job]:
        history = CiHistory(self.ctx.db, self.ctx.repo)
        stored = {sha: history.jobs(sha) for sha in {run.sha for run in runs}}
        for run in runs:
            jobs = [job for job in stored[run.sha] if job.run_id == run.id]
            if not jobs or not all(job.finished for job in jobs):
                jobs = self.ctx.github.actions.jobs(run)
                history.save_jobs(jobs)
            yield from (job for job in jobs if not is_ignored(self.ctx, job))

    def _forced_off(self) -> Iterator[Commit]:
        for tip in Merging(self.ctx.github.api).tips_forced_away(self.pull.base_ref, _FORCED_PUSHES):
            with suppress(MissingRef):  # GitHub has collected it, so no branch was built on it.
                yield from self.mirror.log(self.mirror.fetch_commit(tip), exclude=[self.base], merges=False)

    def _paths_of(self, commit: Commit) -> set[str]:
        if not commit.parents:
            return set(self.landing.paths)
        return set(self.mirror.changed_paths(commit.parents[0], commit.sha))


def results_of(ctx: Context, report: Report) -> Results:
    status = ctx.config.status
    current = [judged.job for judged in report.jobs if judged.verdict is not Verdict.SUPERSEDED]
    terms = Snapshot(report.pull, (), ci_jobs=status.ci_jobs, cla_checks=status.cla_checks)
    on_actions = any(job.source in (Source.JOB, Source.RUN) and is_ci(terms, job) for job in current)
    jobs = [job for job in current if is_ci(replace(terms, expects_workflows=on_actions), job)]
    return Results(jobs, CiHistory(ctx.db, ctx.repo).runs(report.pull.head_sha))


def _lacking(results: Results, failed: Sequence[Job]) -> list[Job]:
    """Those that did not run here. A shard's tests may have moved to another."""
    suites = Suites([*results.jobs, *failed])
    ran = {suites.of(job) for job in results.jobs if job.conclusion != "skipped"}
    return [job for job in failed if suites.of(job) not in ran]
