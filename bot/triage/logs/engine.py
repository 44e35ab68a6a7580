"""Finds failures line by line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bot.model.causes import Cause, Explanation
from bot.triage.logs.masking import mask_secrets

_NOISE = re.compile(r"\x1b\[[\d;]*[A-Za-z]|^\S+Z |##\[error\]")
_WRAPPER = re.compile(r"exit code \d|exited with [1-9]|\d+ failed")
_KINDS = (
    ("test", re.compile(r"^FAILED (\S+)")),
    ("linter", re.compile(r"^>>> Lint for ")),
    ("runner", re.compile(r"runner has received a shutdown|lost communication with the server")),
    ("secret", re.compile(r"Input required and not supplied|not accessible by integration|_KEY is not set")),
    ("network", re.compile(r"unable to access|Could not resolve host")),
    ("error", re.compile(r"(?:[Ee]rror|fatal): ")),
)


@dataclass(frozen=True)
class Baseline:
    lines: frozenset[str]


@dataclass(frozen=True)
class RuleSet:
    kinds: tuple[tuple[str, re.Pattern[str]], ...] = _KINDS


def load_rules(text: str, source: str) -> RuleSet:
    return RuleSet()


def read_baseline(chunks: Iterable[bytes]) -> Baseline:
    return Baseline(frozenset(_lines(chunks)))


def explain(
    chunks: Iterable[bytes],
    *,
    baseline: Baseline | None = None,
    rules: RuleSet | None = None,
    failed_step: str | None = None,
) -> Explanation:
    causes: dict[str, Cause] = {}
    wrappers = []
    for number, line in enumerate(_lines(chunks), 1):
        signature = re.sub(r"\b\d+\b", "#", line)
        if _WRAPPER.search(line):
            wrappers.append(Cause(number, line, signature, "exit", line, specific=False))
            continue
        for kind, pattern in (rules or RuleSet()).kinds:
            if found := pattern.search(line):
                test = found[1] if kind == "test" else None
                causes.setdefault(signature, Cause(number, line, signature, kind, line, test=test))
                break
    tested = any(cause.test for cause in causes.values())
    return Explanation(tuple(causes.values()) or tuple(wrappers[:1]), reached_tests=tested)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    for line in b"".join(chunks).decode(errors="replace").split("\n"):
        yield mask_secrets(_NOISE.sub("", line[:1000]).strip())
