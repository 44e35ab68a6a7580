"""Failures that are understood. One is excused only at its stage, with its cause, in its versions."""

import shlex
import tomllib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from packaging.specifiers import SpecifierSet
from pydantic import BaseModel, Field, ValidationError, field_validator

from backend_checks.results import OUT_OPTION, TEXT_LIMIT, CellResult, run_command
from backend_checks.spec import BadInput, Stage
from backend_checks.text_files import decode, read_bytes

USER_KNOWN_FAILURES = Path(".github/backend_known_failures.toml")
_BUILT_IN = Path(__file__).with_suffix(".toml")


class KnownFailure(BaseModel, frozen=True, extra="forbid"):
    cells: Annotated[tuple[str, ...], Field(min_length=1)]
    """`target/case`, where `*` matches anything."""
    stage: Stage
    cause: Annotated[str, Field(min_length=1)]
    """Text that the cell's cause must contain."""
    versions: Annotated[str, Field(min_length=1)]
    """Of the installed ExecuTorch, as pip would write them."""
    reason: Annotated[str, Field(min_length=1, max_length=TEXT_LIMIT)]

    @field_validator("cause", "reason", mode="before")
    @classmethod
    def _on_one_line(cls, text: object) -> object:
        return " ".join(text.split()) if isinstance(text, str) else text

    @field_validator("versions")
    @classmethod
    def _is_a_specifier(cls, versions: str) -> str:
        SpecifierSet(versions)
        return versions

    @property
    def commands(self) -> list[str]:
        """Those that run its cells. A pattern or a test file has none: see the `summary.md` of a run."""
        cases = (cell.partition("/") for cell in self.cells if "*" not in cell and self.stage != "test")
        return [shlex.join([*run_command(target, case), *OUT_OPTION]) for target, _, case in cases]


class _File(BaseModel, extra="forbid"):
    failure: list[KnownFailure] = []


def load_known_failures(version: str, repository: Path = Path()) -> list[KnownFailure]:
    """The built-in entries and the `repository`'s own that hold for this `version` of ExecuTorch."""
    own = [repository / USER_KNOWN_FAILURES] if (repository / USER_KNOWN_FAILURES).exists() else []
    listed = [entry for file in (_BUILT_IN, *own) for entry in _read(file)]
    return [entry for entry in listed if SpecifierSet(entry.versions).contains(version, prereleases=True)]


def listed_reason(cell: str, stage: Stage | None, cause: str, known: Sequence[KnownFailure]) -> str | None:
    fitting = (entry for entry in _about(cell, known) if entry.stage == stage and entry.cause in cause)
    return next((entry.reason for entry in fitting), None)


def apply_known_failures(result: CellResult, known: Sequence[KnownFailure]) -> CellResult:
    if reason := listed_reason(result.name, result.failed_stage, result.cause or "", known):
        return result.model_copy(update={"status": "known_failure", "known_failure": reason})
    for entry in _about(result.name, known):
        if result.works and result.stages.get(entry.stage) == "passed":
            return result.model_copy(update={"known_failure": entry.reason})
    return result


def _about(cell: str, known: Sequence[KnownFailure]) -> list[KnownFailure]:
    return [entry for entry in known if any(fnmatchcase(cell, pattern) for pattern in entry.cells)]


def _read(file: Path) -> list[KnownFailure]:
    try:
        return _File.model_validate(tomllib.loads(decode(read_bytes(file), file))).failure
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file}: not valid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{file}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
