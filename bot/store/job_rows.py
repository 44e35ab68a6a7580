"""Makes jobs of stored rows.

Trunk's jobs are read again and again, so what was made is kept. The key is always the whole of what is
stored, and so nothing kept is ever out of date.
"""

import json
from functools import lru_cache
from operator import itemgetter
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from pydantic import TypeAdapter
from sqlalchemy import Row, Text, cast, select

from bot.model.causes import Explanation
from bot.model.ci import Job
from bot.model.tests import ReportedTests
from bot.store.ci_tables import RUN_OF_JOB, jobs, runs

EXPLANATION = TypeAdapter(Explanation)
REPORT = TypeAdapter(ReportedTests)
FIXED = ("id", "run_id", "sha", "workflow", "name", "attempt", "html_url", "created_at")
MOVING = ("status", "conclusion", "runner", "failed_step", "started_at", "completed_at")
_PLAIN_COLUMNS = (*FIXED, *MOVING, "event", "workflow_path")
_KEPT_CHARACTERS = 4_000_000
_ROW_CHARACTERS = 500

WHOLE_JOBS = select(
    *(jobs.c[name] for name in (*FIXED, *MOVING)),
    runs.c.event,
    runs.c.run["path"].as_string().label("workflow_path"),
    *(cast(jobs.c[name], Text) for name in ("explanation", "report", "skipped_steps")),
).select_from(jobs.outerjoin(runs, RUN_OF_JOB))


def whole_job(row: Row[*tuple[Any, ...]]) -> Job:
    """From a row of `WHOLE_JOBS`."""
    plain, (explanation, report, skipped) = row[:-3], row[-3:]
    if explanation is None and report is None and skipped is None:
        return plain_job(_PLAIN_COLUMNS, plain)
    return explained_job(_PLAIN_COLUMNS, plain, explanation, report, skipped)


@lru_cache(maxsize=12_000)
def plain_job(names: tuple[str, ...], values: tuple[Any, ...]) -> Job:
    return Job(**dict(zip(names, values, strict=True)))


def explained_job(
    names: tuple[str, ...],
    values: tuple[Any, ...],
    explanation: str | None,
    report: str | None = None,
    skipped_steps: str | None = None,
) -> Job:
    """The last three are JSON."""
    return _sized_job(names, values, explanation, report, skipped_steps)[0]


# By size and not by number, since one log may have thousands of causes.
@cached(LRUCache(_KEPT_CHARACTERS, getsizeof=itemgetter(1)), lock=Lock())
def _sized_job(names: tuple[str, ...], values: tuple[Any, ...], *stored: str | None) -> tuple[Job, int]:
    # Pydantic's own parser would refuse a lone surrogate.
    explanation, report, skipped_steps = (json.loads(text or "null") for text in stored)
    job = Job(
        **dict(zip(names, values, strict=True)),
        explanation=explanation and EXPLANATION.validate_python(explanation),
        report=report and REPORT.validate_python(report),
        skipped_steps=tuple(skipped_steps or ()),
    )
    return job, _ROW_CHARACTERS + sum(len(text or "") for text in stored)
