"""Runs cells through the fork server and collects their results. This process imports no torch."""

import contextlib
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from backend_checks import tools
from backend_checks.jobs import UNFINISHED, Batch, Ending, Job, Limits, environment, job_for, one_line
from backend_checks.known_failures import KnownFailure, apply_known_failures
from backend_checks.results import CellResult, StageStatus, status_of
from backend_checks.spec import BadInput, Cell, Stage, Target

SERVER_LOG = "server.log"
# However short the cells' time limit, importing torch on a busy machine must fit.
_LEAST_STARTUP_SECONDS = 300


class _Server:
    def __init__(self, backends: Sequence[str], source: Path | None, log: Path) -> None:
        # -P: a checkout in the current folder must not shadow installed packages.
        command = [sys.executable, "-P", "-m", "backend_checks.server", *backends]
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
    ) -> None:
        if not tools.EXECUTORCH.present():
            raise BadInput(tools.EXECUTORCH.complaint)
        if source and not (source / "backends").is_dir():
            raise BadInput(f"{source} is not a checkout of ExecuTorch: it has no backends folder")
        self._targets, self._out, self._source, self._known = targets, out, source, known_failures
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, cells: Sequence[Cell], limits: Limits) -> Iterator[CellResult]:
        """One result for each cell, as they finish."""
        jobs = []
        for cell in cells:
            job = job_for(cell, self._out, self._source)
            shutil.rmtree(job.folder, ignore_errors=True)
            job.folder.mkdir(parents=True)
            if "export" in job.unavailable:
                yield _not_started(job, "unavailable", job.unavailable["export"])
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
            yield _not_started(job, "failed", f"the fork server died; see {self._out / SERVER_LOG}")

    def _start(self, limits: Limits) -> _Server | None:
        # If a backend crashes or hangs while it is imported, each cell imports its own, and fails alone.
        for backends in ([target.backend for target in self._targets], []):
            if self._server is None:
                self._server = _Server(backends, self._source, self._out / SERVER_LOG)
                if not self._server.wait_until_ready(max(limits.seconds, _LEAST_STARTUP_SECONDS)):
                    self.close()
        return self._server

    def close(self) -> None:
        if self._server:
            self._server.stop()
            self._server = None

    def _collect(self, job: Job, ending: Ending, limits: Limits) -> CellResult:
        try:
            result = CellResult.model_validate_json(job.result_file.read_bytes())
        except (OSError, ValueError):
            result = _not_started(job, "failed", UNFINISHED)
        stage: Stage | None = result.failed_stage
        if result.cause == UNFINISHED or (ending.exit_code and not stage):
            stage = stage or next(s for s in reversed(result.stages) if result.stages[s] != "skipped")
            result = _failed(result, stage, _describe(ending, limits))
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


def _not_started(job: Job, status: StageStatus, reason: str) -> CellResult:
    stages: dict[Stage, StageStatus] = {"export": status}
    stages.update(dict.fromkeys(("quantize", "lower", "compile", "compare"), "skipped"))
    return CellResult(
        target=job.target,
        case=job.case,
        suites=job.suites,
        status=status_of(stages),
        stages=stages,
        reasons={"export": one_line(reason)},
    )


def _describe(ending: Ending, limits: Limits) -> str:
    if ending.timed_out:
        return f"timed out after {limits.seconds:g} s"
    if ending.exit_code < 0:
        return f"crashed with signal {-ending.exit_code} ({signal.strsignal(-ending.exit_code)})"
    return f"the process exited with code {ending.exit_code} before it had finished"
