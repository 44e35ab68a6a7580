"""Decides which of a step's findings are its distinct failures."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from bot.triage.logs.findings import Finding, examine
from bot.triage.logs.hits import Hit
from bot.triage.logs.rules import Role, Rule
from bot.triage.logs.signatures import steady
from bot.triage.logs.steps import Step

# How many lines may follow an error before it can no longer be taken for what stopped the step.
NEAR_THE_END = 10

# Kinds that a test run does not print in passing.
_FATAL_KINDS = ("crash", "memory", "disk")
_WORD = re.compile(r"\w+")


def select(hits: Sequence[Hit], step: Step) -> list[Finding]:
    """The specific failures among `hits`, each once."""
    failures = _merge_tests([examine(hit) for hit in hits if hit.rule.role is Role.FAILURE])
    claimed = {line.strip() for finding in failures for line in finding.context}
    test_lines = [hit.line for hit in hits if hit.rule.kind == "test"]
    in_tests = range(0)
    if any(finding.rule.kind == "test" for finding in failures):
        in_tests = range(step.first_test_line or 0, max(test_lines) + 1)

    def stands_alone(hit: Hit) -> bool:
        # What tests print, whether they pass or fail, is judged by the test runner's own report.
        return hit.text.strip() not in claimed and (hit.line not in in_tests or hit.rule.kind in _FATAL_KINDS)

    errors = [examine(hit) for hit in hits if hit.rule.role is Role.ERROR and stands_alone(hit)]
    claimed.update(line.strip() for finding in errors for line in finding.context)
    accounted = max((finding.last_line for finding in failures + errors), default=0)
    accounted = max([accounted, *in_tests[-1:]])
    hints = [hit for hit in hits if hit.rule.role is Role.HINT and hit.rule.specific]
    return (
        failures
        + errors
        + _as_one([hit for hit in hints if hit.line > accounted and stands_alone(hit)], step)
    )


def score(rule: Rule, line: int, step: Step) -> float:
    """What programs also print in passing counts for less with each doubling of its distance from the end."""
    if rule.kind in ("compiler", "linker") and rule.role is Role.FAILURE and step.first_test_line:
        return rule.weight - 8  # Tests ran all the same, or even provoked it, so a failed test says more.
    if rule.role in (Role.FAILURE, Role.WRAPPER):
        return rule.weight
    return rule.weight - 4 * int(math.log2(1 + max(0, step.last_line - line) / NEAR_THE_END))


def unexplained(hits: Sequence[Hit], findings: Sequence[Finding]) -> list[Finding]:
    """The wrappers that report a failure of a kind, or in a number, that `findings` do not hold."""
    left: dict[str, Finding] = {}
    for hit in hits:
        if hit.rule.role is Role.WRAPPER and hit.rule.explained_by:
            wrapper = examine(hit)
            if sum(found.rule.kind in hit.rule.explained_by for found in findings) < max(1, wrapper.count):
                left.setdefault(hit.rule.name, wrapper)
    return list(left.values())


def _as_one(hints: list[Hit], step: Step) -> list[Finding]:
    """Hints are too doubtful to list one by one. The best stands for all that come near it or after it."""
    if not hints:
        return []
    top = max(hints, key=lambda hit: score(hit.rule, hit.line, step))
    # Hints of a known kind, such as a linter's warnings, are a list in which every entry counts.
    entries = [hit for hit in hints if hit.rule is top.rule] if top.rule.kind != "error" else []
    best = examine(entries[0] if entries else top)
    best.identity += sorted(part for hit in entries for part in examine(hit).identity)
    best.identity += sorted({steady(hit.text) for hit in hints if hit.line > top.line - NEAR_THE_END})
    best.identity.append(str(step.hint_counts[top.rule] if entries else ""))
    return [best]


def _merge_tests(findings: list[Finding]) -> list[Finding]:
    """Runners name a failed test several times. The best report stands for it, and takes in the others."""
    kept: list[Finding] = []
    by_word: dict[str, list[tuple[Finding, set[str], dict[str, str]]]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: -finding.rule.weight):
        words = set(_WORD.findall(finding.test or ""))
        similar = min((by_word[word] for word in sorted(words) if word in by_word), key=len, default=[])
        for report, known, names in similar[:50]:
            name = finding.test or ""
            same = (words <= known or known <= words) and names.get(finding.rule.name, name) == name
            if same and finding.rule is not report.rule:
                names[finding.rule.name] = name
                _absorb(report, finding)
                break
        else:
            kept.append(finding)
            entry: tuple[Finding, set[str], dict[str, str]] = finding, words, {}
            for word in words:
                by_word[word].append(entry)
    return sorted(kept, key=lambda finding: finding.line)


def _absorb(report: Finding, mention: Finding) -> None:
    report.test = max(report.test or "", mention.test or "", key=len)
    report.identity += [part for part in mention.identity if part not in report.identity]
    if mention.context and not report.context:
        report.excerpt = mention.excerpt
    report.context += mention.context
    report.last_line = max(report.last_line, mention.last_line)
