"""Backend runs and cells as jobs, so that they get the same verdicts."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace

from backend_checks.results import CellResult
from bot.model.backends import BackendRequest, BackendRun
from bot.model.causes import Cause, Explanation
from bot.model.ci import CANCELLED, Job, Source
from bot.policy.backends import unanswered
from bot.triage.logs import mask_secrets
from bot.triage.logs.signatures import signature, steady

WORKFLOW = "Backend checks"


def is_failure(cell: CellResult) -> bool:
    """A missing tool is never a pass."""
    return cell.is_red


def head_jobs(runs: Sequence[BackendRun]) -> list[Job]:
    """One job for each run, and one for each cell that failed. Passing cells are left to the grid."""
    latest = {cell.name: (one, cell) for one in runs if one.results for cell in one.results.cells}
    failed = [_cell_job(one, cell) for one, cell in latest.values() if is_failure(cell)]
    return [*filter(None, map(_run_job, runs)), *failed]


def trunk_jobs(runs: Sequence[BackendRun], names: Collection[str]) -> list[Job]:
    """How the cells of these names fared."""
    return [
        _cell_job(one, cell)
        for one in runs
        if one.results
        for cell in one.results.cells
        if cell.name in names and not cell.not_supported
    ]


def tried_jobs(runs: Sequence[BackendRun], merge_base: str) -> list[Job]:
    """The failures that their own run tried on the base. That outweighs a trunk run of other tests."""
    latest = {cell.name: (one, cell) for one in runs if one.results for cell in one.results.cells}
    return [
        replace(_job(one, name, "success"), id=_id(f"{merge_base} {name}"), sha=merge_base)
        for name, (one, cell) in latest.items()
        if cell.status == "failed" and cell.tried_on_base
    ]


def undispatched_job(request: BackendRequest, *, approved: bool) -> Job:
    status, conclusion = ("queued", None) if approved else ("completed", "action_required")
    return Job(
        _id(request.id), WORKFLOW, _name(request), request.sha, status, conclusion, source=Source.RESULT
    )


def _run_job(one: BackendRun) -> Job | None:
    """None where its failed cells tell everything."""
    if one.run is None or not one.run.finished:
        return _job(one, _name(one.request), None)
    if one.run.conclusion in CANCELLED:
        return _job(one, _name(one.request), "cancelled")
    problem = one.problem
    if one.results is not None:
        if lacking := unanswered(one.request, one.results):
            problem = f"no results for {', '.join(lacking)}"
        elif any(map(is_failure, one.results.cells)):
            return None
        elif one.run.conclusion == "success":
            checked = not all(cell.not_supported for cell in one.results.cells)
            return _job(one, _name(one.request), "success" if checked else "skipped")
    text = mask_secrets(problem or "the run failed although no cell did")
    return _job(one, _name(one.request), "failure", Cause(0, text, "", "backend", specific=False))


def _cell_job(one: BackendRun, cell: CellResult) -> Job:
    if cell.works:
        return _job(one, cell.name, "success")
    reason = mask_secrets(cell.cause or "")
    text = f"{cell.failed_stage or 'unavailable'}: {reason.partition(chr(10))[0] or 'no reason given'}"
    mark = signature("backend", [cell.name, cell.failed_stage or "", steady(reason)])
    return _job(
        one, cell.name, "failure", Cause(0, f"{cell.name} {text}", mark, "backend", specific=bool(reason))
    )


def _job(one: BackendRun, name: str, conclusion: str | None, cause: Cause | None = None) -> Job:
    return Job(
        id=_id(f"{one.request.id} {name}"),
        workflow=WORKFLOW,
        name=name,
        sha=one.request.sha,
        status="completed" if conclusion else "in_progress",
        conclusion=conclusion,
        source=Source.RESULT,
        run_id=one.run.id if one.run else None,
        html_url=one.run.html_url if one.run else None,
        # With no runner and no failed step, a failure would pass for infrastructure's.
        runner=WORKFLOW,
        failed_step=name if cause else None,
        completed_at=one.run.updated_at if one.run and conclusion else None,
        explanation=Explanation((cause,), reached_tests=True) if cause else None,
    )


def _name(request: BackendRequest) -> str:
    return f"{', '.join(request.targets)} ({', '.join(request.suites)})"


def _id(name: str) -> int:
    """Negative, so that it is no real job's."""
    return -int(hashlib.sha256(name.encode()).hexdigest()[:12], 16)
