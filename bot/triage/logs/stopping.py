"""Tells whether a failed step stopped before all of its tests had run."""

import re
from collections.abc import Sequence

from bot.triage.logs.findings import Finding
from bot.triage.logs.searching import machine_code
from bot.triage.logs.steps import Step

_ENDINGS = {
    "timeout": "it ran out of time",
    "runner": "its runner was lost",
    "cancelled": "it was cancelled",
    "memory": "it ran out of memory",
    "disk": "its disk was full",
    "crash": "it crashed",
}
_BEFORE_TESTS = {
    **dict.fromkeys(("compiler", "linker", "build", "syntax"), "the build"),
    **dict.fromkeys(("install", "container"), "an install"),
    **dict.fromkeys(("network", "download"), "a download"),
}
_GAVE_UP = re.compile(
    rb"(?m)^(?:!+ (?:xdist\.dsession\.Interrupted: )?stopping after \d+ failure|Bail out!"
    rb"|.{0,40}\btests? (?:was|were) not run due to| *\d+ did not run$|\[INFO\] .* \.+ SKIPPED$"
    rb"|Test Suites: \d+ failed, (?:\d+ passed, )?\d+ of \d+ total"
    rb"|error: test failed, to rerun(?!(?s:.*)error: \d+ targets? failed))"
)
_NOT_LOADED = machine_code(
    rb"(?m)^(?:!+ Interrupted: \d+ errors? during collection|_+ ERROR collecting |ERROR \S+\.py(?: - |\r?$)"
    rb"|FAIL\t\S+ \[(?:build|setup) failed\]| *\xe2\x97\x8f Test suite failed to run"
    rb"|ERROR: \S+ \(unittest\.loader\._FailedTest)"
)
_BEGAN = re.compile(rb"(?m)^(?:collecting \.\.\. )?collected \d+ items?\b|\[ *\d+%\]\r?$")
# Each of the first kind prints its totals once. How often the others do is not known.
_TEST_COMMAND = re.compile(
    r"(?P<counted>\b(?:pytest|unittest|ctest|jest|vitest|mocha|rspec|(?:npm|yarn|pnpm)(?: run)? test)"
    r"(?![\w.-]))"
    r"|\b(?:tox|nox|phpunit|(?:go|cargo|dotnet|mvn|gradlew?|make|bazel|swift|mix) test)\b"
)
_NO_RUN = re.compile(r"\s*(?:#|echo |export )|.*\b(?:install|add|--version)\b")
_FAILS_FAST = re.compile(r"\s--?(?:bail|fail-?fast|stop-on-(?:failure|error))(?![\w-]|[= ](?:0|false))")
_BRANCHES = re.compile(r"(?m)^\s*(?:if|case|for|while) |set \+e|\|\|")
_ONLY_CHECKS = re.compile(
    r"(?i)lint|\bvet\b|clippy|type-?check|\btsc\b|mypy|pyright|format|prettier|\bdocs?\b"
)


def why_stopped(step: Step, findings: Sequence[Finding], *, tests_began: bool) -> str | None:
    """`tests_began` is about the whole job so far."""
    commands = _test_commands(step.script)
    if reason := _cut_short(step, findings):
        return reason
    failed_tests = any(found.rule.kind == "test" for found in findings)
    if failed_tests and any(_FAILS_FAST.search(command.string) for command in commands):
        return "the run stopped at its first failures"
    if step.first_test_line is not None or step.progress.runs:
        return "later test commands did not run" if _has_later_command(step, findings, commands) else None
    what = _BEFORE_TESTS.get(findings[0].rule.kind) if findings else None
    if what and (commands or not (tests_began or _ONLY_CHECKS.search(step.script))):
        return f"{what} failed before the tests ran"
    if any(command["counted"] for command in commands):
        return "it failed before the tests ran"
    return None


def _cut_short(step: Step, findings: Sequence[Finding]) -> str | None:
    totals = [hit.line for hit in step.hits if hit.rule.is_test_totals]
    # A package's timeout ends its own tests. A crash that totals follow was only one test's, or came after.
    finished = max([step.progress.last_run.stop, *totals])
    for found in findings:
        ended = found.rule.kind == "timeout" or not finished or step.progress.marked
        if found.rule.kind in _ENDINGS and (ended or _began_again(step)):
            return _ENDINGS[found.rule.kind]
    if _NOT_LOADED.search(step.tail):
        return "some tests could not be loaded"
    if _GAVE_UP.search(step.tail) and b"[100%]" not in step.tail.rpartition(b"test session starts")[2]:
        return "the run stopped at its first failures"
    if _began_again(step):
        return "the test run never finished"
    return None


def _began_again(step: Step) -> bool:
    """Whether a test run shows after the latest totals."""
    lines = step.tail.split(b"\n")[-(step.last_line - step.progress.last_run.stop + 2) :]
    return bool(_BEGAN.search(b"\n".join(lines))) and not any(b"[100%]" in line for line in lines)


def _test_commands(script: str) -> list[re.Match[str]]:
    parts = (part for part in re.split(r"\n|&&|;", script.replace("\\\n", " ")) if not _NO_RUN.match(part))
    commands = filter(None, map(_TEST_COMMAND.search, parts))
    return [found for found in commands if not _names_a_check(found)]


def _names_a_check(command: re.Match[str]) -> bool:
    """As `npm run test:lint` does."""
    rest = command.string[command.end() :]
    return rest.startswith(":") and bool(_ONLY_CHECKS.search(rest.split()[0]))


def _has_later_command(step: Step, findings: Sequence[Finding], commands: list[re.Match[str]]) -> bool:
    """The shell stops at the first command that fails."""
    runs = step.progress.runs
    counted = [at for at, command in enumerate(commands) if command["counted"]]
    if not 0 < runs <= len(counted) or _BRANCHES.search(step.script):
        return False
    last_failed = any(found.line in step.progress.last_run for found in findings if found.rule.kind == "test")
    return runs < len(counted) or (last_failed and counted[-1] < len(commands) - 1)
