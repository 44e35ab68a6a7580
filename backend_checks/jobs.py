"""What passes between the runner and the processes that run cells."""

import os
import textwrap
import traceback
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from backend_checks.results import TEXT_LIMIT, CellResult, StageStatus, status_of
from backend_checks.spec import Cell, Stage, Suite
from backend_checks.tools import search_path

LOG_FILE = "log.txt"
GENERATOR = "backend_checks.generated"
LISTING_FILE = "cases.json"
LINES_FILE = "lines.json"
PTE_FILE = "program.pte"
UNFINISHED = "the process ended during this stage"


class Job(BaseModel, frozen=True):
    target: str
    vendor: str
    backend: str
    case: str
    case_file: Path
    suites: tuple[Suite, ...]
    folder: Path
    source: Path | None
    unavailable: dict[Stage, str]
    """Stages whose tool is missing, with how to get it."""

    @property
    def result_file(self) -> Path:
        return self.folder / "result.json"

    def save(self, result: CellResult) -> None:
        draft = self.result_file.with_suffix(".tmp")
        draft.write_text(result.model_dump_json(indent=1), encoding="utf-8")
        draft.replace(self.result_file)


class Errand(BaseModel, frozen=True):
    """Any other work for a forked process: it calls `module:function` with the argument, in the folder."""

    function: str
    argument: str
    folder: Path


class Limits(BaseModel, frozen=True):
    workers: int = 1
    seconds: float = 900
    memory_mib: int = 8192


class Batch(BaseModel, frozen=True):
    jobs: Sequence[Job | Errand]
    limits: Limits


class Ending(BaseModel, frozen=True):
    """How the process of the batch's job number `index` ended."""

    index: int
    exit_code: int
    """Negative for a signal."""
    timed_out: bool
    seconds: float


def cell_folder(out: Path, cell_name: str) -> Path:
    return out / "cells" / cell_name


def job_for(cell: Cell, out: Path, source: Path | None) -> Job:
    missing = [tool for tool in cell.target.tools if not tool.present()]
    return Job(
        target=cell.target.name,
        vendor=cell.target.vendor,
        backend=cell.target.backend,
        case=cell.case.name,
        case_file=cell.case.file,
        suites=cell.case.suites,
        folder=cell_folder(out, cell.name).absolute(),
        source=source and source.resolve(),
        unavailable={tool.stage or "export": tool.complaint for tool in reversed(missing)},
    )


def environment() -> dict[str, str]:
    """A thread pool does not survive a fork, and hash order must not reach the `.pte`."""
    single_threaded = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    fixed = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", "HF_HUB_OFFLINE": "1", "PATH": search_path()}
    return {**os.environ, **single_threaded, **fixed}


def one_line(text: str) -> str:
    """Fit for a result's `reasons`. The cell's log has the rest."""
    return textwrap.shorten(text.encode(errors="replace").decode(), TEXT_LIMIT, placeholder="…")


def describe_error(error: BaseException) -> str:
    """Pass managers wrap an error in one that names only the pass, so both ends of the chain are told."""
    root = error
    while root.__cause__:
        root = root.__cause__
    # A bare assert has no message, so its line speaks for it.
    places = [f"{Path(f.filename).name}: {f.line}" for f in traceback.extract_tb(root.__traceback__)[-1:]]
    described = f"{type(root).__name__}: {str(root) or ''.join(places)}"
    return described if root is error else f"{described} ({error})"


def not_started(job: Job, status: StageStatus, reason: str) -> CellResult:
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
