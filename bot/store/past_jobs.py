"""Read-only: each time that a job ran or a cause showed, on trunk and on pull requests."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select

from bot.model.ci import FAILING, Job
from bot.store.ci import CiHistory
from bot.store.ci_tables import RUN_OF_JOB, cause_texts, causes, jobs, runs
from bot.store.excuses import excused_causes, flakes
from bot.store.job_rows import plain_job
from bot.store.marks import flaky_marks
from bot.store.pulls import pulls
from bot.triage.attempts import executions

_READ = (
    *("id", "workflow", "name", "sha", "status", "conclusion", "attempt", "run_id", "html_url", "runner"),
    *("created_at", "started_at", "completed_at"),
)
_ended_at = func.coalesce(jobs.c.completed_at, jobs.c.created_at)


class PastJob(NamedTuple):
    """One real run of a job that passed or failed. A partial rerun's copies are left out."""

    job: Job
    """Without its causes."""
    at: datetime
    on_trunk: bool
    flaked_as: str | None
    """The signature under which it counts as a flake, if it does."""
    flaked_on: int | None
    """The pull request that this flake is counted for."""


@dataclass(frozen=True, slots=True)
class PullSummary:
    number: int
    title: str
    author: str
    is_open: bool
    merged: bool

    @property
    def state(self) -> Literal["open", "merged", "closed"]:
        return "open" if self.is_open else "merged" if self.merged else "closed"


class PastJobs(CiHistory):
    """Lists are newest first."""

    def of_family(self, family: str, since: datetime) -> list[PastJob]:
        return self._past(*self._in_family(family), _ended_at >= since)

    def any_named(self, full_name: str, family: str) -> Job | None:
        """However old it is, and also if it was skipped or has yet to end."""
        named = select(jobs.c.workflow, jobs.c.name).where(
            jobs.c.repo == self._repo, *self._in_family(family)
        )
        found = (Job(0, workflow, name, "", "") for workflow, name in self._rows(named.distinct()))
        return next((job for job in found if job.full_name == full_name), None)

    def showing(self, signatures: Collection[str], since: datetime) -> list[PastJob]:
        """A flake may have been recorded for a failure too vague to be filed under a cause."""
        filed = self._filed(causes.c.job_id).where(
            causes.c.signature.in_(signatures), causes.c.seen_at >= since
        )
        flaked = select(flakes.c.job_id).where(
            flakes.c.repo == self._repo, flakes.c.at >= since, flakes.c.signature.in_(signatures)
        )
        return self._past(jobs.c.id.in_(filed.union(flaked.correlate(None))), jobs.c.conclusion.in_(FAILING))

    def signatures_by_job(
        self, since: datetime, *, family: str | None = None, among: Collection[str] = ()
    ) -> dict[int, list[str]]:
        """Of the jobs of a family, or else of those with one of the signatures."""
        chosen = causes.c.family == family if family else causes.c.signature.in_(among)
        found = defaultdict(list)
        query = self._filed(causes.c.job_id, causes.c.signature).where(chosen, causes.c.seen_at >= since)
        for job_id, signature in self._rows(query):
            found[job_id].append(signature)
        return dict(found)

    def span(self, signatures: Collection[str]) -> tuple[datetime, datetime] | None:
        """When one of these causes was first and last seen, in all that is stored."""
        ends = self._filed(func.min(causes.c.seen_at), func.max(causes.c.seen_at))
        ((first, last),) = self._rows(ends.where(causes.c.signature.in_(signatures)))
        return (first, last) if first else None

    def latest_showing(self, signature: str) -> Job | None:
        filed = self._filed(func.max(causes.c.job_id)).where(causes.c.signature == signature)
        flaked = select(func.max(flakes.c.job_id)).filter_by(repo=self._repo, signature=signature)
        job_id = self._rows(filed)[0][0] or self._rows(flaked)[0][0]
        return self.whole([job_id]).get(job_id)

    def text_of(self, signature: str) -> str | None:
        """For a cause that no stored job names any more, or a flake whose log named none."""
        queries = (
            select(table.c.text).filter_by(repo=self._repo, signature=signature).limit(1)
            for table in (cause_texts, flakes, excused_causes, flaky_marks)
        )
        return next((row.text for query in queries for row in self._rows(query)), None)

    def whole(self, ids: Collection[int]) -> dict[int, Job]:
        """With their causes."""
        return {job.id: job for job in self._jobs(jobs.c.id.in_(ids))}

    def branches(self, run_ids: Collection[int]) -> dict[int, str | None]:
        query = select(runs.c.id, runs.c.run["branch"].as_string())
        return dict(map(tuple, self._rows(query.where(runs.c.repo == self._repo, runs.c.id.in_(run_ids)))))

    def pull_numbers(self, shas: Collection[str]) -> dict[str, int]:
        """The pull request of which each commit is or was the head."""
        pull, run = pulls.c, runs.c
        heads = (
            select(pull.head_sha, pull.number).where(pull.repo == self._repo).where(pull.head_sha.in_(shas))
        )
        numbers = dict(sorted(map(tuple, self._rows(heads))))
        if not (earlier := set(shas) - set(numbers)):
            return numbers
        # A fork's runs name no pull request, but they do name its branch.
        source = (pull.pull[name].as_string() for name in ("head_repo", "head_ref"))
        by_branch = defaultdict(list)
        of_pulls = select(*source, pull.number, pull.is_open, pull.updated_at).where(pull.repo == self._repo)
        for head_repo, ref, *state in self._rows(of_pulls.order_by(pull.number)):
            by_branch[head_repo, ref].append(state)
        source = (run.run[name].as_string() for name in ("head_repo", "branch"))
        query = select(run.sha, run.run["pulls"], run.updated_at, *source)
        query = query.where(run.repo == self._repo, run.event == "pull_request", run.sha.in_(earlier))
        for sha, named, at, *branch in self._rows(query):
            # A branch may serve one pull request after another.
            alive = [number for number, is_open, last in by_branch[tuple(branch)] if is_open or last >= at]
            if fitting := [number for number in named or () if number in alive] or alive or named:
                numbers[sha] = fitting[0]
        return numbers

    def pull_summaries(self, numbers: Collection[int]) -> dict[int, PullSummary]:
        pull = pulls.c
        said = (pull.pull[name].as_string() for name in ("title", "author"))
        query = select(pull.number, *said, pull.is_open, pull.pull["merged"].as_boolean())
        rows = self._rows(query.where(pull.repo == self._repo, pull.number.in_(numbers)))
        return {row.number: PullSummary(*row) for row in rows}

    def _in_family(self, family: str) -> tuple[ColumnElement[bool], ...]:
        """The one index with the family starts with the commit, so the commits are named too."""
        shas = select(runs.c.sha).where(runs.c.repo == self._repo).correlate(None)
        return jobs.c.sha.in_(shas), jobs.c.family == family

    def _filed(self, *columns: Any) -> Select[Any]:
        return select(*columns).where(causes.c.repo == self._repo)

    def _past(self, *conditions: ColumnElement[bool]) -> list[PastJob]:
        job = jobs.c
        query = (
            select(*(job[name] for name in _READ), runs.c.on_trunk, flakes.c.signature, flakes.c.pull)
            .outerjoin(runs, RUN_OF_JOB)
            .outerjoin(flakes, (flakes.c.repo == job.repo) & (flakes.c.job_id == job.id))
            .where(job.repo == self._repo, job.conclusion.in_(("success", *FAILING)), *conditions)
        )
        found = []
        for row in self._rows(query):
            one, (on_trunk, signature, pull) = plain_job(_READ, row[:-3]), row[-3:]
            if at := one.completed_at or one.created_at:
                found.append(PastJob(one, at, bool(on_trunk), signature, pull))
        rerun = {one.job.run_id for one in found if one.job.attempt > 1}
        real = {job.id for job in executions(one.job for one in found if one.job.run_id in rerun)}
        kept = (one for one in found if one.job.run_id not in rerun or one.job.id in real)
        return sorted(kept, key=lambda one: (one.at, one.job.id), reverse=True)
