"""`results.json`. A pull request's code can write anything there, so every value is typed and capped."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from backend_checks.spec import NAME_PATTERN, BadInput, Stage, Suite

ARTIFACT_NAME = "backend-results"
RESULTS_FILE = "results.json"
OUT_OPTION = ("--out", "backend-results")

SIZE_LIMIT = 8 * 1024 * 1024
CELL_LIMIT = 5000
OPERATOR_LIMIT = 500
TEXT_LIMIT = 1000
LABEL_LIMIT = 200
UNTESTED_LIMIT = 300

NOT_SUPPORTED = "checkout not supported"
FAILS_ON_BASE = "It fails on the base too."

StageStatus = Literal["passed", "failed", "unavailable", "skipped"]
Status = Literal["passed", "failed", "known_failure", "partial", "unavailable"]
Standing = Literal[Status, "not_delegated", "not_supported"]

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Label = Annotated[str, Field(max_length=LABEL_LIMIT)]
Text = Annotated[str, Field(max_length=TEXT_LIMIT)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Amount = Annotated[float, Field(ge=0, le=1e30)]
Operators = Annotated[dict[Label, Count], Field(max_length=OPERATOR_LIMIT)]


class _Record(BaseModel):
    # Unknown keys are dropped, so that a workflow may be newer than the bot that reads it.
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, extra="ignore")


class Metrics(_Record):
    """None where a figure was not measured. Cycles, SRAM and flash are Vela's estimates."""

    pte_bytes: Count | None = None
    delegates: Count | None = None
    cycles: Count | None = None
    sram_bytes: Count | None = None
    flash_bytes: Count | None = None
    error: Amount | None = None
    """The largest difference from the reference, as a share of the reference's largest magnitude."""
    tolerance: Amount | None = None


class OperatorCost(_Record):
    """Vela's estimate for one operator of one partition."""

    partition: Count
    operator: Label
    name: Label
    cycles: Count
    sram_bytes: Count
    macs: Count


class TestCounts(_Record):
    """The tests of one file."""

    passed: Count = 0
    failed: Count = 0
    unavailable: Count = 0
    skipped: Count = 0
    """Skipped, or expected to fail, by their authors."""
    not_run: Count = 0

    @property
    def summary(self) -> str:
        return ", ".join(f"{times} {name.replace('_', ' ')}" for name, times in self if times)


class Untested(_Record):
    """A changed file that was not run, or not all of it."""

    path: Label
    why: Literal["not_run", "native", "wheel"]
    lines: Annotated[tuple[tuple[Count, Count], ...], Field(max_length=UNTESTED_LIMIT)] = ()
    """For `not_run`: the first and last of each run of lines."""

    @property
    def explanation(self) -> str:
        if self.why == "native":
            return "C and C++ are not compiled"
        if self.why == "wheel":
            return "it is not taken from the checkout"
        spans = [str(first) if first == last else f"{first}-{last}" for first, last in self.lines]
        shown = ", ".join([*spans[:12], "…"] if spans[12:] else spans)
        return f"nothing ran {'line' if shown.isdecimal() else 'lines'} {shown}"


class CellResult(_Record):
    target: Name
    case: Name
    suites: Annotated[tuple[Suite, ...], Field(max_length=5)] = ()
    status: Status
    stages: dict[Stage, StageStatus]
    reasons: dict[Stage, Text] = {}
    """Why each stage that failed or was unavailable did so."""
    known_failure: Text | None = None
    """The listed reason, if the cell failed as listed or is listed and no longer fails."""
    delegated: Operators = {}
    """How often each operator ended up on the accelerator, or in a vendor's own kernel."""
    undelegated: Operators = {}
    metrics: Metrics = Metrics()
    operator_costs: Annotated[tuple[OperatorCost, ...], Field(max_length=OPERATOR_LIMIT)] = ()
    seconds: Amount = 0
    test_file: Label | None = None
    """Its path in the checkout, if the cell is one of the checkout's own test files."""
    tests: TestCounts | None = None
    failed_tests: Annotated[tuple[Label, ...], Field(max_length=20)] = ()
    tried_on_base: bool = False
    """Whether its failure was tried on the base. If it is still `failed`, the base does not fail so."""

    @model_validator(mode="after")
    def _status_follows_from_stages(self) -> Self:
        earned = status_of(self.stages)
        excused = self.status == "known_failure" and earned == "failed"
        if self.status != earned and not excused:
            raise ValueError(f"the status is {self.status}, but the stages say {earned}")
        return self

    @property
    def name(self) -> str:
        return f"{self.target}/{self.case}"

    @property
    def failed_stage(self) -> Stage | None:
        return next((stage for stage, status in self.stages.items() if status == "failed"), None)

    @property
    def cause(self) -> str | None:
        """Why the cell failed, else why a stage could not run."""
        if self.failed_stage:
            return self.reasons.get(self.failed_stage)
        return next(iter(self.reasons.values()), None)

    @property
    def works(self) -> bool:
        """Whether something was checked and nothing failed."""
        return self.status in ("passed", "partial")

    @property
    def is_red(self) -> bool:
        """A target that cannot run is never a pass. Many test files need tools that nobody can install."""
        return self.status == "failed" or (
            self.status == "unavailable" and not self.test_file and not self.not_supported
        )

    @property
    def not_supported(self) -> bool:
        return self.status == "unavailable" and (self.cause or "").startswith(NOT_SUPPORTED)

    @property
    def not_delegated(self) -> bool:
        """A generated case that the backend declined. That is recorded, and is no failure."""
        return self.works and "generated" in self.suites and not self.delegated

    @property
    def standing(self) -> Standing:
        """The status, but for two that would mislead."""
        return (
            "not_supported" if self.not_supported else "not_delegated" if self.not_delegated else self.status
        )

    @property
    def unexpectedly_passed(self) -> bool:
        return self.works and self.known_failure is not None

    def reproduce(self, source: Path | None = Path(), case_files: Sequence[Path] = ()) -> str:
        """The command that runs this cell alone. It is built here, never taken from the file."""
        words = run_command(self.target, self.case)
        words += [word for file in case_files for word in ("--cases", str(file))]
        if self.test_file:
            # With `./`, a path from the file cannot pass for an option.
            tests = [f"./{self.test_file}::{test}" for test in self.failed_tests[:1]]
            words = ["lamplighter", "backends", "test", *(tests or [f"./{self.test_file}"])]
        words += ["--source", str(source)] if source else []
        return shlex.join([*words, *OUT_OPTION])


class Shard(_Record):
    """One job of the matrix: part `shard` of `shards` of a suite, on one target."""

    target: Name
    suite: Suite
    shard: Annotated[int, Field(ge=1, le=256)] = 1
    shards: Annotated[int, Field(ge=1, le=256)] = 1

    @property
    def name(self) -> str:
        """Also the name of the artifact that holds the job's results."""
        return f"cells-{self.target}-{self.suite}-{self.shard}"


class Results(_Record):
    format: Literal[1] = 1
    commit: Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")] | None = None
    run_id: Count | None = None
    run_attempt: Count | None = None
    request: Label | None = None
    versions: Annotated[dict[Label, Label], Field(max_length=50)] = {}
    cells: Annotated[tuple[CellResult, ...], Field(max_length=CELL_LIMIT)]
    planned: Annotated[tuple[Shard, ...], Field(max_length=256)] = ()
    """The jobs of the matrix, if there was one."""
    missing: Annotated[tuple[Shard, ...], Field(max_length=256)] = ()
    """Jobs that were planned and left no usable results."""
    from_checkout: Annotated[tuple[Label, ...], Field(max_length=20)] = ()
    """The top folders that were taken from the checkout. All else came from the wheel."""
    untested: Annotated[tuple[Untested, ...], Field(max_length=UNTESTED_LIMIT)] = ()
    left_out: Count = 0
    """How many test files and operator cases did not fit into the time."""

    @model_validator(mode="after")
    def _each_cell_appears_once(self) -> Self:
        for name, times in Counter(cell.name for cell in self.cells).most_common(1):
            if times > 1:
                raise ValueError(f"the cell {name} appears {times} times")
        return self

    @property
    def failed(self) -> list[CellResult]:
        return [cell for cell in self.cells if cell.status == "failed"]


def run_command(target: str, case: str) -> list[str]:
    return ["lamplighter", "backends", "run", "--target", target, "--case", case]


def status_of(stages: Mapping[Stage, StageStatus]) -> Status:
    outcomes = set(stages.values())
    if "failed" in outcomes:
        return "failed"
    passed = {stage for stage, status in stages.items() if status == "passed"}
    if not passed & {"lower", "compile", "compare", "test"}:
        return "unavailable"
    return "passed" if passed & {"compare", "test"} and "unavailable" not in outcomes else "partial"


def parse_results(content: bytes, *, commit: str | None = None, run_id: int | None = None) -> Results:
    """Validates `content`, and that it belongs to `commit` and `run_id` where those are given.

    The message of the `BadInput` may quote the file, so escape it like any foreign text.
    """
    if len(content) > SIZE_LIMIT:
        raise BadInput(f"larger than the limit of {SIZE_LIMIT // 2**20} MiB")
    try:
        results = Results.model_validate_json(content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError:
        raise BadInput("not UTF-8 text") from None
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = ".".join(map(str, first["loc"]))[:LABEL_LIMIT]
        message = first["msg"].removeprefix("Value error, ")
        raise BadInput(f"{where}: {message}" if where else message) from None
    if commit is not None and results.commit != commit:
        raise BadInput(f"belongs to commit {results.commit}, not {commit}")
    if run_id is not None and results.run_id != run_id:
        raise BadInput(f"belongs to run {results.run_id}, not {run_id}")
    return results
