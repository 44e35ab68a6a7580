"""What a workflow run uploaded, and the test results within."""

from dataclasses import dataclass

from bot.model.ci import Artifact


@dataclass(frozen=True, slots=True)
class CaseResult:
    name: str
    seconds: float = 0
    message: str = ""
    details: str = ""


@dataclass(frozen=True, slots=True)
class JUnitResults:
    """The counts are of every case read. The cases listed are only the first failures and the slowest."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    seconds: float = 0
    failures: tuple[CaseResult, ...] = ()
    slowest: tuple[CaseResult, ...] = ()
    problems: tuple[str, ...] = ()
    """Why some results may be missing."""
    flaky: int = 0
    """Those of the passed that had failed first."""
    flakes: tuple[CaseResult, ...] = ()


@dataclass(frozen=True, slots=True)
class KeptArtifact:
    artifact: Artifact
    attempt: int
    """The attempt of its run after which it was first seen."""
    tests: JUnitResults | None = None
    """None if it holds no JUnit XML, or was not opened."""
    unopened: str | None = None
    """Why it was not opened, although its name suggests test results."""


@dataclass(frozen=True, slots=True)
class RunArtifacts:
    run_id: int
    attempt: int
    """The last one whose artifacts are all listed here, or 0."""
    workflow: str
    html_url: str
    artifacts: tuple[KeptArtifact, ...]
