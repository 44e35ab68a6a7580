"""Snapshots as JSON files. A job carries its log, the log's path, or the causes already found in it."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.config.flaky_rules import FlakyRuleEntry
from bot.model.ci import Job, Source
from bot.model.errors import InputError
from bot.model.snapshots import Snapshot, Subject
from bot.triage.logs import Baseline, explain, read_baseline

T = TypeVar("T")

_JOB_LISTS = ("jobs", "trunk_jobs", "other_jobs")
_SNAPSHOT = TypeAdapter(Snapshot)
_RULES = TypeAdapter(dict[str, list[FlakyRuleEntry]])
_Log = str | Path


def snapshot_json(snapshot: Snapshot) -> str:
    return _SNAPSHOT.dump_json(snapshot, indent=1, exclude_defaults=True).decode() + "\n"


def read_snapshot(path: Path) -> Snapshot:
    try:
        given = _respell(_load(path))
        snapshot = _validate(_SNAPSHOT, given)
        _validate(_RULES, {"flaky_rules": given.get("flaky_rules", [])})
        _check_ids(snapshot.jobs)
        return _with_causes(snapshot, given, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _load(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        if not content.strip():
            raise InputError("the file is empty")
        given = json.loads(content)  # Given bytes, this also takes UTF-16 and a byte order mark.
        # JSON can spell half of a surrogate pair, which nothing later could print.
        given = json.loads(json.dumps(given, ensure_ascii=False).encode(errors="replace"))
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON at line {error.lineno}: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    except (RecursionError, ValueError):
        raise InputError("nested too deeply, or holds too long a number") from None
    if not isinstance(given, dict):
        raise InputError("expected a JSON object with the keys pull and jobs")
    return given


def _respell(given: dict[str, Any]) -> dict[str, Any]:
    """Expands the short forms that a file may use. A null stands for a key's default."""
    spelled = _without_nulls(given)
    if isinstance(pull := spelled.get("pull"), dict):
        spelled["pull"] = _without_nulls(pull)
    for key in ("unstable", "disabled"):
        if isinstance(names := spelled.get(key), list):
            spelled[key] = [{"name": name} if isinstance(name, str) else name for name in names]
    for key in _JOB_LISTS:
        if isinstance(jobs := spelled.get(key), list):
            spelled[key] = [_without_nulls(job) if isinstance(job, dict) else job for job in jobs]
    return spelled


def _without_nulls(given: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None}


def _validate(shape: TypeAdapter[T], given: object) -> T:
    try:
        return shape.validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None


def _check_ids(jobs: tuple[Job, ...]) -> None:
    for (_, job_id), uses in Counter((job.source, job.id) for job in jobs).items():
        if uses > 1:
            raise InputError(f"jobs: the id {job_id} is used {uses} times")


def _with_causes(snapshot: Snapshot, given: dict[str, Any], folder: Path) -> Snapshot:
    logged = {
        key: [
            (_normalised(job, raw, snapshot.pull), _log_of(job, raw, folder))
            for job, raw in zip(getattr(snapshot, key), given.get(key, []), strict=True)
        ]
        for key in _JOB_LISTS
    }
    passing = {job.full_name: log for job, log in logged["trunk_jobs"] if job.succeeded and log}
    baselines: dict[str, Baseline] = {}

    def explained(job: Job, log: _Log | None) -> Job:
        if not job.failed or log is None:
            return job
        if job.full_name in passing and job.full_name not in baselines:
            baselines[job.full_name] = read_baseline(_chunks(passing[job.full_name]))
        found = explain(_chunks(log), baseline=baselines.get(job.full_name), failed_step=job.failed_step)
        return replace(job, explanation=found)

    jobs, trunk, others = (tuple(explained(*pair) for pair in logged[key]) for key in _JOB_LISTS)
    return replace(snapshot, jobs=jobs, trunk_jobs=trunk, other_jobs=others)


def _normalised(job: Job, raw: dict[str, Any], pull: Subject) -> Job:
    # A run that has no jobs is written as one job with its workflow's name and no runner.
    is_run = "source" not in raw and job.name == job.workflow and job.runner is None and not job.failed_step
    return replace(
        job,
        source=Source.RUN if is_run and not (raw.get("log") or raw.get("log_file")) else job.source,
        sha=_in_full(job.sha, pull),
        status=job.status.strip().lower(),
        conclusion=job.conclusion and job.conclusion.strip().lower(),
        created_at=_in_utc(job.created_at),
        completed_at=_in_utc(job.completed_at),
    )


def _in_full(sha: str, pull: Subject) -> str:
    """The head commit or the merge base, if `sha` is another spelling of one, so that its jobs count."""
    typed = sha.strip().lower()
    for known in filter(None, (pull.head_sha, pull.merge_base)):
        shorter, longer = sorted((typed, known.strip().lower()), key=len)
        if shorter == longer or (len(shorter) >= 7 and longer.startswith(shorter)):
            return known
    return sha


def _in_utc(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment and moment.tzinfo is None else moment


def _log_of(job: Job, raw: dict[str, Any], folder: Path) -> _Log | None:
    log, log_file = raw.get("log", ""), raw.get("log_file", "")
    if not isinstance(log, str) or not isinstance(log_file, str):
        raise InputError(f"job {job.id}: log and log_file must be text")
    return log or (folder / log_file if log_file else None)


def _chunks(log: _Log) -> Iterator[bytes]:
    if isinstance(log, str):
        yield log.encode(errors="replace")
        return
    try:
        with log.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the log {log}: {getattr(error, 'strerror', error)}") from None
