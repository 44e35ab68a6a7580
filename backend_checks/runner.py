"""Runs cells through the fork server and collects their results. This process imports no torch."""

import contextlib
import json
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from backend_checks import checkout, tools
from backend_checks.catalog import generated_case
from backend_checks.jobs import (
    GENERATOR,
    LISTING_FILE,
    UNFINISHED,
    Batch,
    Ending,
    Errand,
    Job,
    Limits,
    environment,
    job_for,
    not_started,
    one_line,
)
from backend_checks.known_failures import KnownFailure, apply_known_failures
from backend_checks.results import CellResult, Name
from backend_checks.spec import BadInput, Cell, Stage, Target

SERVER_LOG = "server.log"
SERVER_DIED = "the fork server died"
# However short the cells' time limit, importing torch on a busy machine must fit.
_LEAST_STARTUP_SECONDS = 300
_LISTING = TypeAdapter(dict[Name, str])
_ANY_GENERATED = "op.add.1"


class _Server:
    def __init__(self, arguments: Sequence[str], source: Path | None, log: Path) -> None:
        # -P: a checkout in the current folder must not shadow installed packages.
        command = [sys.executable, "-P", "-m", "backend_checks.server", *arguments]
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as errors:
            self.process = subprocess.Popen(
                [*command, f"--source={source.resolve()}"] if source else command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment(),
                process_group=0,  # Ctrl-C goes to the runner alone, which then stops the server.
            )
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout
        self.ready = False

    def wait_until_ready(self, seconds: float) -> bool:
        self.ready = bool(select.select([self.answers], [], [], seconds)[0] and self.answers.readline())
        return self.ready

    def run(self, batch: Batch) -> Iterator[Ending]:
        """Ends early if the server dies."""
        with contextlib.suppress(BrokenPipeError):
            self.requests.write(f"{batch.model_dump_json()}\n".encode())
            self.requests.flush()
        for _ in batch.jobs:
            if line := self.answers.readline():
                yield Ending.model_validate_json(line)

    def stop(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10 if self.ready else 0)
        self.process.kill()
        self.process.wait()
        self.answers.close()


class Runner:
    """A context manager. The server starts with the first cell, and preloads the backends of `targets`."""

    def __init__(
        self,
        targets: Sequence[Target],
        out: Path,
        source: Path | None = None,
        known_failures: Sequence[KnownFailure] = (),
        *,
        preload: Sequence[str] = (),
        watched: Mapping[str, Sequence[int]] | None = None,
        any_release: bool = False,
    ) -> None:
        """Each process notes which of the `watched` lines it ran. They are listed by path in `source`."""
        if not tools.EXECUTORCH.present():
            raise BadInput(tools.EXECUTORCH.complaint)
        if source:
            checkout.require_checkout(source)
        self._targets, self._out, self._source, self._known = targets, out, source, known_failures
        self._preload = preload
        self._watching = [f"--watch={json.dumps(file)}" for file in (watched or {}).items()]
        self._not_supported = None if any_release else checkout.why_not_supported(source)
        self._server: _Server | None = None
        self.startup_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, cells: Sequence[Cell], limits: Limits) -> Iterator[CellResult]:
        """One result for each cell, as they finish."""
        jobs = []
        for cell in cells:
            job = job_for(cell, self._out, self._source)
            _empty(job.folder)
            if obstacle := self._not_supported or job.unavailable.get("export"):
                yield not_started(job, "unavailable", obstacle)
            else:
                jobs.append(job)
        unfinished = dict(enumerate(jobs))
        try:
            if jobs and (server := self._start(limits)):
                for ending in server.run(Batch(jobs=jobs, limits=limits)):
                    yield self._collect(unfinished.pop(ending.index), ending, limits)
        finally:
            if unfinished:
                self.close()
        for job in unfinished.values():
            yield not_started(job, "failed", f"{SERVER_DIED}; see {self._out / SERVER_LOG}")

    def generated_cells(self, limits: Limits) -> list[Cell]:
        """The `generated` suite, which only a backend's own registry can list."""
        cells = []
        for target in (target for target in self._targets if target.generates):
            folder = (self._out / "listings" / target.name).absolute()
            names = [_ANY_GENERATED]  # If the backend cannot be asked, this cell says why.
            if not self._not_supported:
                errand = Errand(function=f"{GENERATOR}:list_cases", argument=target.backend, folder=folder)
                self.run_errands([errand], limits)
                with contextlib.suppress(OSError, ValueError):
                    names = list(_LISTING.validate_json((folder / LISTING_FILE).read_bytes())) or names
            cells += [Cell(target, generated_case(name)) for name in names]
        return cells

    def run_errands(self, errands: Sequence[Errand], limits: Limits) -> list[Ending | None]:
        """How each ended, in their order. None if the server died first."""
        for errand in errands:
            _empty(errand.folder)
        endings: dict[int, Ending] = {}
        try:
            if server := self._start(limits):
                endings = {end.index: end for end in server.run(Batch(jobs=errands, limits=limits))}
        finally:
            if len(endings) < len(errands):
                self.close()
        return [endings.get(index) for index in range(len(errands))]

    def _start(self, limits: Limits) -> _Server | None:
        loads = [*(target.backend for target in self._targets), *(f"--preload={m}" for m in self._preload)]
        # If a backend crashes or hangs while it is imported, each cell imports its own, and fails alone.
        for arguments in (loads, []):
            if self._server is None:
                started = time.monotonic()
                self._server = _Server([*arguments, *self._watching], self._source, self._out / SERVER_LOG)
                if not self._server.wait_until_ready(max(limits.seconds, _LEAST_STARTUP_SECONDS)):
                    self.close()
                self.startup_seconds = time.monotonic() - started
        return self._server

    def close(self) -> None:
        if self._server:
            self._server.stop()
            self._server = None

    def _collect(self, job: Job, ending: Ending, limits: Limits) -> CellResult:
        try:
            result = CellResult.model_validate_json(job.result_file.read_bytes())
        except (OSError, ValueError):
            result = not_started(job, "failed", UNFINISHED)
        stage: Stage | None = result.failed_stage
        if result.cause == UNFINISHED or (ending.exit_code and not stage):
            stage = stage or next(s for s in reversed(result.stages) if result.stages[s] != "skipped")
            result = _failed(result, stage, describe_ending(ending, limits))
        elif stage and any(sign in (result.cause or "") for sign in ("MemoryError", "allocate memory")):
            result = _failed(result, stage, f"out of memory (limit {limits.memory_mib} MiB): {result.cause}")
        result = apply_known_failures(result, self._known).model_copy(
            update={"seconds": round(ending.seconds, 2)}
        )
        job.save(result)
        return result


def _failed(result: CellResult, stage: Stage, reason: str) -> CellResult:
    stages, reasons = {**result.stages, stage: "failed"}, {**result.reasons, stage: one_line(reason)}
    return result.model_copy(update={"status": "failed", "stages": stages, "reasons": reasons})


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def describe_ending(ending: Ending | None, limits: Limits) -> str:
    if ending is None:
        return f"{SERVER_DIED}; see {SERVER_LOG}"
    if ending.timed_out:
        return f"timed out after {limits.seconds:g} s"
    if ending.exit_code < 0:
        return f"crashed with signal {-ending.exit_code} ({signal.strsignal(-ending.exit_code)})"
    return f"the process exited with code {ending.exit_code} before it had finished"
