"""Runs, jobs and other systems' checks. However events arrive, nothing here moves backwards."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Executable,
    Table,
    bindparam,
    case,
    delete,
    exists,
    func,
    select,
    tuple_,
    update,
)

from bot.model.causes import Cause, Explanation
from bot.model.ci import FAILING, Job, Run, Source
from bot.model.tests import ReportedTests
from bot.store.ci_tables import HAS_FAILED, RETRIED, RUN_OF_JOB, cause_texts, causes, checks, jobs, runs
from bot.store.database import Database
from bot.store.job_rows import EXPLANATION, FIXED, MOVING, REPORT, WHOLE_JOBS, whole_job
from bot.store.pulls import pulls

_RUN = TypeAdapter(Run)
_JOB = TypeAdapter(Job)
_FINISHED = 2
_BATCH = 500
_SEARCHED = 2000
# Built once, since most webhooks ask.
_AN_UNFINISHED_JOB = (
    select(jobs.c.progress)
    .where(jobs.c.repo == bindparam("repo"), jobs.c.sha == bindparam("sha"), jobs.c.progress < _FINISHED)
    .limit(1)
)
_MISNAMED_JOBS = select(jobs.c.id, jobs.c.name).where(
    *(jobs.c[name] == bindparam(name) for name in ("repo", "sha", "run_id")),
    jobs.c.workflow != bindparam("workflow"),
)
_A_RUN = select(runs.c.run).where(runs.c.repo == bindparam("repo"), runs.c.id == bindparam("id"))


@dataclass(frozen=True, slots=True)
class LogMisses:
    count: int
    last_at: datetime


class CiHistory:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def save_run(self, run: Run, *, on_trunk: bool) -> None:
        # Approval reopens a run that GitHub has already called completed.
        progress = _FINISHED if run.finished and not run.awaits_approval else 0
        state = {
            "attempt": run.attempt,
            "progress": progress,
            "updated_at": run.updated_at,
            "on_trunk": on_trunk,
            "run": _RUN.dump_python(run, mode="json"),
        }
        insert = self._db.insert(runs).values(
            repo=self._repo, id=run.id, sha=run.sha, event=run.event, **state
        )
        with self._db.write():
            self._advance(runs, insert, state, order=("attempt", "progress", "updated_at"))
            self._rename_jobs(run)

    def rename_workflow(self, path: str, name: str) -> None:
        """Gives `name` to every stored run of the file, and to their jobs."""
        of_file = runs.c.repo == self._repo, runs.c.run["path"].as_string() == path
        query = select(runs.c.run).where(*of_file, runs.c.run["workflow"].as_string() != name)
        with self._db.write() as connection:
            for stored in connection.scalars(query).all():
                renamed, this = stored | {"workflow": name}, runs.c.id == stored["id"]
                connection.execute(update(runs).where(runs.c.repo == self._repo, this).values(run=renamed))
                self._rename_jobs(_RUN.validate_python(renamed))

    def save_check(self, check: Job, now: datetime) -> None:
        state = {
            "id": check.id,
            "progress": _progress(check),
            "seen_at": now,
            "job": _JOB.dump_python(check, mode="json"),
        }
        system = check.runner if check.source is Source.CHECK else ""
        key = {"repo": self._repo, "sha": check.sha, "system": system or "", "name": check.name}
        self._advance(checks, self._db.insert(checks).values(**key, **state), state, order=("id", "progress"))

    def replace_checks(self, sha: str, listed: Iterable[Job], read_at: datetime) -> None:
        """Another system may reopen or withdraw a check. What a webhook has told since `read_at` stays."""
        outdated = (checks.c.repo == self._repo, checks.c.sha == sha, checks.c.seen_at <= read_at)
        with self._db.write() as connection:
            connection.execute(delete(checks).where(*outdated))
            for check in listed:
                self.save_check(check, read_at)

    def save_jobs(self, given: Sequence[Job]) -> None:
        """Under their runs' workflow. With `run-name`, what a job itself calls that is only a title."""
        known = {run_id: self.run(run_id) for run_id in {job.run_id for job in given} if run_id}
        named = (
            replace(job, workflow=run.workflow) if (run := known.get(job.run_id or 0)) else job
            for job in given
        )
        rows = [
            {name: getattr(job, name) for name in (*FIXED, *MOVING)}
            | {"repo": self._repo, "family": job.family, "progress": _progress(job), "log_misses": 0}
            | {"skipped_steps": job.skipped_steps or None}
            for job in sorted(named, key=lambda job: job.id)  # In one order, two writers cannot deadlock.
        ]
        if rows:
            with self._db.write() as connection:
                connection.execute(_advance_jobs(self._db), rows)

    def save_explanation(self, job: Job, explanation: Explanation, now: datetime) -> None:
        with self._db.write():
            self._update(job, explanation=EXPLANATION.dump_python(explanation, mode="json"))
            self._index(job, explanation.causes, now)

    def save_report(self, job: Job, report: ReportedTests, now: datetime) -> None:
        with self._db.write():
            self._update(job, report=REPORT.dump_python(report, mode="json"))
            self._index(job, [*report.causes, *map(_retried, report.flaky)], now)

    def note_missing_log(self, job: Job, now: datetime) -> None:
        self._update(job, log_misses=jobs.c.log_misses + 1, log_missed_at=now)

    def unchecked_cancels(self, sha: str) -> list[Job]:
        """The cancelled jobs that had started, and so may have run out of time."""
        cancelled = jobs.c.conclusion == "cancelled", jobs.c.runner.is_not(None)
        return self._jobs(jobs.c.sha == sha, *cancelled, jobs.c.cancel_checked.is_(None))

    def note_cancel_checked(self, checked: Iterable[Job], *, timed_out: bool) -> None:
        with self._db.write():
            for job in checked:
                self._update(job, cancel_checked=True, **({"conclusion": "timed_out"} if timed_out else {}))

    def log_misses(self, shas: Collection[str]) -> dict[int, LogMisses]:
        query = select(jobs.c.id, jobs.c.log_misses, jobs.c.log_missed_at).where(
            jobs.c.repo == self._repo, jobs.c.sha.in_(shas), jobs.c.log_misses > 0
        )
        return {row.id: LogMisses(row.log_misses, row.log_missed_at) for row in self._rows(query)}

    def run(self, run_id: int) -> Run | None:
        with self._db.read() as connection:
            stored = connection.scalar(_A_RUN, {"repo": self._repo, "id": run_id})
        return _RUN.validate_python(stored) if stored else None

    def runs(self, sha: str) -> list[Run]:
        query = select(runs.c.run).where(runs.c.repo == self._repo, runs.c.sha == sha)
        return sorted((_RUN.validate_python(row.run) for row in self._rows(query)), key=lambda run: run.id)

    def checks(self, sha: str) -> list[Job]:
        query = select(checks.c.job).where(checks.c.repo == self._repo, checks.c.sha == sha)
        return [_JOB.validate_python(row.job) for row in self._rows(query.order_by(checks.c.name))]

    def jobs(self, sha: str) -> list[Job]:
        """Every attempt of every job on a commit."""
        return self._jobs(jobs.c.sha == sha)

    def is_busy(self, sha: str) -> bool:
        """Whether a job on the commit is still to finish."""
        with self._db.read() as connection:
            return connection.scalar(_AN_UNFINISHED_JOB, {"repo": self._repo, "sha": sha}) is not None

    def trunk_jobs(
        self, shas: Collection[str], families: Collection[str] | None = None, *, with_failed: bool = True
    ) -> list[Job]:
        """The jobs that ran on these commits as trunk, rather than for a pull request or on request."""
        conditions = [jobs.c.sha.in_(shas), runs.c.on_trunk]
        conditions += [] if with_failed else [jobs.c.conclusion.is_(None) | ~HAS_FAILED]
        if families is None:
            return self._jobs(*conditions)
        return [
            job for some in _batches(families) for job in self._jobs(*conditions, jobs.c.family.in_(some))
        ]

    def failed_families_on_trunk(self, shas: Collection[str]) -> list[Job]:
        """Every attempt of each family, on those of the commits where it failed."""
        failed = (
            select(jobs.c.sha, jobs.c.family)
            .join(runs, RUN_OF_JOB)
            .where(jobs.c.repo == self._repo, jobs.c.sha.in_(shas), HAS_FAILED, runs.c.on_trunk)
        )
        return self._jobs(tuple_(jobs.c.sha, jobs.c.family).in_(failed.correlate(None)), runs.c.on_trunk)

    def failed_or_rerun_on_trunk(self, since: datetime) -> list[Job]:
        eventful = jobs.c.conclusion.in_(FAILING) | (jobs.c.attempt > 1)
        return self._jobs(jobs.c.completed_at >= since, eventful, runs.c.on_trunk)

    def families_failing(self, signatures: Collection[str], shas: Collection[str]) -> set[str]:
        return {family for _, family in self._sightings(signatures, causes.c.sha.in_(shas))}

    def rerun_heads_failing(self, signatures: Collection[str], since: datetime) -> dict[str, set[str]]:
        """For each pull request's head that had a rerun, the families that failed in one of these ways."""
        is_head = exists().where(pulls.c.repo == causes.c.repo, pulls.c.head_sha == causes.c.sha)
        had_rerun = exists().where(
            runs.c.repo == causes.c.repo, runs.c.sha == causes.c.sha, runs.c.attempt > 1
        )
        found: dict[str, set[str]] = {}
        for sha, family in self._sightings(signatures, causes.c.seen_at >= since, is_head, had_rerun):
            found.setdefault(sha, set()).add(family)
        return found

    def _index(self, job: Job, found: Sequence[Cause], now: datetime) -> None:
        seen = {
            "repo": self._repo,
            "sha": job.sha,
            "job_id": job.id,
            "family": job.family,
            "seen_at": job.completed_at or now,
        }
        signatures = {one for cause in found if cause.comparable for one in cause.signatures}
        texts = [
            {"repo": self._repo, "signature": cause.signature, "text": cause.text, "test": cause.test}
            | {"words": "\n".join(dict.fromkeys((cause.text, *cause.report))).casefold()[:_SEARCHED]}
            for cause in sorted(found, key=lambda cause: cause.signature)
            if cause.comparable
        ]
        if rows := [{**seen, "signature": signature} for signature in sorted(signatures)]:
            with self._db.write() as connection:
                connection.execute(self._db.insert(causes).on_conflict_do_nothing(), rows)
                connection.execute(self._db.insert(cause_texts).on_conflict_do_nothing(), texts)

    def _rename_jobs(self, run: Run) -> None:
        of_run = {"repo": self._repo, "sha": run.sha, "run_id": run.id, "workflow": run.workflow}
        with self._db.write() as connection:
            for job_id, name in connection.execute(_MISNAMED_JOBS, of_run).all():
                job = Job(job_id, run.workflow, name, run.sha, status="")
                self._update(job, workflow=job.workflow, family=job.family)
                its = causes.c.repo == self._repo, causes.c.sha == run.sha, causes.c.job_id == job_id
                connection.execute(update(causes).where(*its).values(family=job.family))

    def _sightings(
        self, signatures: Collection[str], *conditions: ColumnElement[bool]
    ) -> list[tuple[str, str]]:
        query = select(causes.c.sha, causes.c.family).where(causes.c.repo == self._repo, *conditions)
        batches = (query.where(causes.c.signature.in_(some)) for some in _batches(signatures))
        return [(row.sha, row.family) for batch in batches for row in self._rows(batch)]

    def _advance(self, table: Table, insert: Any, state: dict[str, Any], order: tuple[str, ...]) -> None:
        stored, given = (tuple_(*(side[name] for name in order)) for side in (table.c, insert.excluded))
        keys = [column.name for column in table.primary_key]
        with self._db.write() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=keys, set_=state, where=stored <= given)
            )

    def _update(self, job: Job, **values: Any) -> None:
        with self._db.write() as connection:
            connection.execute(
                update(jobs).where(jobs.c.repo == self._repo, jobs.c.id == job.id).values(values)
            )

    def _jobs(self, *conditions: ColumnElement[bool]) -> list[Job]:
        # Sorted here: with ORDER BY, SQLite would walk the repository's whole primary key.
        rows = self._rows(WHOLE_JOBS.where(jobs.c.repo == self._repo, *conditions))
        return sorted(map(whole_job, rows), key=lambda job: job.id)

    def _rows(self, query: Any) -> Sequence[Any]:
        with self._db.read() as connection:
            return connection.execute(query).all()


@lru_cache(maxsize=4)
def _advance_jobs(db: Database) -> Executable:
    """Built once: that takes twenty times as long as running it, and it runs for most webhooks."""
    insert = db.insert(jobs)
    changes = {
        name: func.coalesce(insert.excluded[name], jobs.c[name])
        for name in (*MOVING, "progress", "skipped_steps")
    }
    # GitHub goes on calling a job cancelled that is known to have run out of time.
    conclusion = case((jobs.c.conclusion == "timed_out", jobs.c.conclusion), else_=changes["conclusion"])
    forwards = jobs.c.progress <= insert.excluded.progress
    return insert.on_conflict_do_update(
        index_elements=["repo", "id"], set_={**changes, "conclusion": conclusion}, where=forwards
    )


def _retried(test: str) -> Cause:
    return Cause(0, test, RETRIED + sha256(test.encode(errors="replace")).hexdigest(), "test", test=test)


def _progress(job: Job) -> int:
    return _FINISHED if job.finished else int(job.status == "in_progress")


def _batches(values: Iterable[str]) -> list[list[str]]:
    """Databases limit how many values one statement may hold."""
    listed = sorted(values)
    return [listed[at : at + _BATCH] for at in range(0, len(listed), _BATCH)]
