"""Runs of the backend workflow, with their results."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Index,
    Integer,
    Row,
    Table,
    Text,
    delete,
    func,
    select,
    update,
)

from backend_checks.results import Results
from bot.model.backends import BASELINE, BackendRequest, BackendRun, TrunkRun
from bot.model.ci import Run
from bot.store.columns import Moment, Words, metadata
from bot.store.database import Database

backend_runs = Table(
    "backend_runs",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("request", Text, primary_key=True),
    Column("number", Integer),
    Column("sha", Text, nullable=False),
    Column("asked_at", Moment, nullable=False, index=True),
    Column("run", JSON(none_as_null=True)),
    Column("problem", Words),
    # For each cell `[pte_bytes, cycles, sram_bytes]`, so that charts need not parse whole results.
    Column("figures", JSON(none_as_null=True)),
    Column("results", Text),
    Index(None, "repo", "sha"),
    Index(None, "repo", "number", "asked_at"),
)

_ON_TRUNK = backend_runs.c.number.is_(None) & ~backend_runs.c.request.endswith(f":{BASELINE}")
_RUN = TypeAdapter(Run)
_UNREAD = {"results": None, "figures": None, "problem": None}

Figures = dict[str, list[int | None]]


class BackendRuns:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def expect(self, request: BackendRequest, now: datetime) -> None:
        """Notes a dispatch before it is made, since making it twice would start two runs."""
        self._db.upsert(backend_runs, **self._identity(request), asked_at=now)

    def forget(self, request: BackendRequest) -> None:
        with self._db.write() as connection:
            connection.execute(delete(backend_runs).where(self._is(request)))

    def see(self, request: BackendRequest, run: Run) -> bool:
        """Keeps the later state of the run. True if that is news."""
        with self._db.write() as connection:
            first = self._db.insert(backend_runs).values(**self._identity(request), asked_at=run.created_at)
            connection.execute(first.on_conflict_do_nothing())
            stored = connection.scalar(select(backend_runs.c.run).where(self._is(request)).with_for_update())
            if stored is not None and _progress(_RUN.validate_python(stored)) >= _progress(run):
                return False
            changes = {"run": _RUN.dump_python(run, mode="json"), **_UNREAD}
            connection.execute(update(backend_runs).where(self._is(request)).values(changes))
        return True

    def conclude(self, read: BackendRun) -> None:
        """Keeps the results or the problem, unless the run has been rerun meanwhile."""
        changes: dict[str, Any] = {"problem": read.problem}
        if read.results:
            changes["results"] = read.results.model_dump_json(exclude_defaults=True)
            changes["figures"] = {
                cell.name: [cell.metrics.pte_bytes, cell.metrics.cycles, cell.metrics.sram_bytes]
                for cell in read.results.cells
                if not {"tests", "generated"} & set(cell.suites)
            }
        with self._db.write() as connection:
            stored = connection.scalar(
                select(backend_runs.c.run).where(self._is(read.request)).with_for_update()
            )
            if stored is not None and _RUN.validate_python(stored) == read.run:
                connection.execute(update(backend_runs).where(self._is(read.request)).values(changes))

    def of_commit(self, sha: str, number: int | None) -> list[BackendRun]:
        """Oldest first. `number` is None for a trunk commit."""
        return self._where((backend_runs.c.sha == sha) & (backend_runs.c.number == number))

    def has_any(self, sha: str, number: int) -> bool:
        query = select(backend_runs.c.request).filter_by(repo=self._repo, sha=sha, number=number)
        with self._db.read() as connection:
            return connection.scalar(query) is not None

    def latest_on_trunk(self, limit: int) -> list[BackendRun]:
        """Those with results, oldest first."""
        return self._where(_ON_TRUNK & backend_runs.c.results.is_not(None), limit)

    def count_on_trunk(self, suites: Sequence[str], *, since: datetime) -> int:
        """How many runs of just these suites were asked for."""
        row = backend_runs.c
        alike = row.request.endswith(f":{','.join(suites)}")
        query = select(func.count()).where(row.repo == self._repo, _ON_TRUNK, alike, row.asked_at > since)
        with self._db.read() as connection:
            return connection.scalar(query) or 0

    def trunk_runs(self, limit: int) -> list[TrunkRun]:
        """Newest first, whether or not they left results."""
        row = backend_runs.c
        query = select(row.sha, row.asked_at, row.run, row.problem, row.results.is_not(None).label("read"))
        query = query.where(row.repo == self._repo, _ON_TRUNK).order_by(row.asked_at.desc()).limit(limit)
        with self._db.read() as connection:
            return [
                TrunkRun(
                    one.sha,
                    one.asked_at,
                    one.run and _RUN.validate_python(one.run),
                    one.problem,
                    bool(one.read),
                )
                for one in connection.execute(query)
            ]

    def trunk_figures(self, limit: int) -> list[tuple[str, datetime, Figures]]:
        """Commit, time and figures, oldest first."""
        row = backend_runs.c
        query = select(row.sha, row.asked_at, row.figures).where(
            row.repo == self._repo, _ON_TRUNK, row.figures.is_not(None)
        )
        with self._db.read() as connection:
            found = connection.execute(query.order_by(row.asked_at.desc()).limit(limit))
            return [(one.sha, one.asked_at, one.figures) for one in found][::-1]

    def _where(self, condition: ColumnElement[bool], limit: int | None = None) -> list[BackendRun]:
        query = select(backend_runs).where(backend_runs.c.repo == self._repo, condition)
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(backend_runs.c.asked_at.desc()).limit(limit)).all()
        found = [_backend_run(row, request) for row in rows if (request := BackendRequest.parse(row.request))]
        return sorted(found, key=lambda one: (one.asked_at, one.run.id if one.run else 0))

    def _identity(self, request: BackendRequest) -> dict[str, Any]:
        return {"repo": self._repo, "request": request.id, "number": request.number, "sha": request.sha}

    def _is(self, request: BackendRequest) -> ColumnElement[bool]:
        return (backend_runs.c.repo == self._repo) & (backend_runs.c.request == request.id)


def _progress(run: Run) -> tuple[int, int, bool]:
    return run.id, run.attempt, run.finished


def _backend_run(row: Row[Any], request: BackendRequest) -> BackendRun:
    run = _RUN.validate_python(row.run) if row.run else None
    results = Results.model_validate_json(row.results) if row.results else None
    return BackendRun(request, row.asked_at, run, results, row.problem)
