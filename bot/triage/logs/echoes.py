"""Findings that add nothing for a reader, because another one of the step says what went wrong."""

import re
from collections.abc import Sequence

from bot.triage.logs.findings import Finding
from bot.triage.logs.rules import Role
from bot.triage.logs.values import DURATION

_ANNOUNCEMENT = re.compile(
    r"(?i)\b(?:encountered|finished with|multiple|some|one or more) (?:an )?errors?\b(?:[\w ]*\.?$|: command)"
    r"|\bexited \(\d+\)$|^\W*(?:issues|problems|errors) found\W*$|\b(?:targets?|tasks?|run)\b[^:]* failed\W*$"
    # A spinner's caption, crossed out.
    r"|^ *[✗✘✖✕\xd7❌] \w+ing .*\.\.\.$"
)
_UNDER_SOURCE = re.compile(r"\|[ |_-]*[-^]+ ")
_WORD = re.compile(r"[^\W\d]\w*")


def echoes(findings: Sequence[Finding]) -> set[int]:
    """The lines of those that announce the others, mark a compiler's source, or repeat a test's name."""
    guesses = [
        found for found in findings if found.rule.kind == "error" and found.rule.role is not Role.FAILURE
    ]
    if not guesses:
        return set()
    tests = [{"retry", *_WORD.findall(found.test)} for found in findings[:100] if found.test]
    compiles = any(found.rule.kind == "compiler" for found in findings)

    def is_echo(text: str) -> bool:
        words = set(_WORD.findall(DURATION.sub("", text)))
        names_a_test = any(words <= test for test in tests)
        return names_a_test or bool(_ANNOUNCEMENT.search(text) or (compiles and _UNDER_SOURCE.match(text)))

    lines = {found.line for found in guesses if is_echo(found.text)}
    tells = any(
        found.rule.specific and not found.rule.sums_up and found.line not in lines for found in findings
    )
    return lines if tells else set()
