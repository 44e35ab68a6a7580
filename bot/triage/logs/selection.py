"""Decides which of a step's findings are its distinct failures."""

import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.triage.logs.findings import EXCERPT_LINES, Finding, count_in, examine, quote
from bot.triage.logs.hits import Hit
from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.progress import UNREPORTED
from bot.triage.logs.rules import Role, Rule
from bot.triage.logs.signatures import steady, steady_name
from bot.triage.logs.steps import Step

# How many lines may follow an error before it can no longer be taken for what stopped the step.
NEAR_THE_END = 10
SIMILAR_LIMIT = 100
# A hint that scores less lies too far from the step's end to be taken for its cause.
FAINTEST_HINT = 18
# How many lines above the best hint the same report may begin.
REPORT_REACH = 40
ANNOUNCEMENT_PENALTY = 15

# Kinds that a test run does not print in passing.
_FATAL_KINDS = ("crash", "memory", "disk")
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(?:encountered|finished with|multiple|some|one or more) (?:an )?errors?\b(?:[\w ]*$|: command)"
    r"|\bexited \(\d+\)$|\.\.\.$"
)
_QUOTED = re.compile(r"'([^' ]+)'")
_WORD = re.compile(r"\w+")


def select(hits: Sequence[Hit], step: Step) -> list[Finding]:
    """The specific failures among `hits`, each once."""
    failures = _merge_tests([examine(hit) for hit in hits if hit.rule.role is Role.FAILURE])
    claimed = {line.strip() for finding in failures for line in finding.context}
    claimed.update(_attach_details(failures, [hit for hit in hits if hit.text.strip() not in claimed]))
    test_hits = [hit for hit in hits if hit.rule.kind == "test"]
    in_tests = range(0)
    if any(finding.rule.kind == "test" for finding in failures):
        in_tests = range(step.first_test_line or 0, test_hits[-1].line + 1)

    def stands_alone(hit: Hit) -> bool:
        if hit.text.strip() in claimed:
            return False
        # What tests print, whether they pass or fail, is judged by the test runner's own report.
        if hit.line not in in_tests or hit.rule.kind in _FATAL_KINDS:
            return True
        # After one run's totals, though, a script may have died before the next run began.
        earlier = test_hits[: bisect(test_hits, hit.line, key=lambda test: test.line)]
        return hit.rule.uncaught and bool(earlier) and earlier[-1].rule.role is Role.WRAPPER

    errors = [examine(hit) for hit in hits if hit.rule.role is Role.ERROR and stands_alone(hit)]
    claimed.update(line.strip() for finding in errors for line in finding.context)
    accounted = max((finding.last_line for finding in failures + errors), default=0)
    accounted = max([accounted, *in_tests[-1:]])
    if not failures and all(error.rule.is_general_error for error in errors):
        accounted = 0  # A tool that no rule knows may give the reason first, and "error: giving up" last.
    found = failures + errors
    hints = [hit for hit in _fresh_hints(hits, found) if hit.line > accounted and stands_alone(hit)]
    if not found and not any(_is_telling(hit, step) for hit in hints):
        return []
    return found + _as_one(hints, step)


def score(rule: Rule, line: int, step: Step) -> float:
    """What programs also print in passing counts for less with each doubling of its distance from the end."""
    if rule.kind in ("compiler", "linker") and rule.role is Role.FAILURE and step.first_test_line:
        return rule.weight - 8  # Tests ran all the same, or even provoked it, so a failed test says more.
    if rule.role in (Role.FAILURE, Role.WRAPPER):
        return rule.weight
    return rule.weight - 4 * int(math.log2(1 + max(0, step.last_line - line) / NEAR_THE_END))


def prominence(found: Finding, step: Step) -> float:
    """A line that only says that there were errors comes after those that say which."""
    announces = found.rule.is_general_error and _ANNOUNCEMENT.search(found.text)
    return score(found.rule, found.line, step) - (ANNOUNCEMENT_PENALTY if announces else 0)


def unexplained(hits: Sequence[Hit], findings: Sequence[Finding]) -> list[Finding]:
    """The wrappers that report a failure of a kind, or in a number, that `findings` do not hold."""
    left: dict[str, Finding] = {}
    kinds = Counter(found.rule.kind for found in findings)
    for hit in hits:
        if hit.rule.role is not Role.WRAPPER or not hit.rule.explained_by or hit.rule.name in left:
            continue
        if sum(kinds[kind] for kind in hit.rule.explained_by) < max(1, count_in(hit)):
            left[hit.rule.name] = examine(hit)
    return list(left.values())


def unreported(step: Step, findings: Sequence[Finding]) -> list[Finding]:
    """Failures that only progress marks show, because the run ended before it could report them."""
    reports = [found.line for found in findings if found.rule.kind == "test"]
    totals = [hit.line for hit in step.hits if hit.rule.is_test_totals] if step.progress.marked else []
    if not (marked := step.progress.unreported(reports, totals)):
        return []
    lines = [text for _, text in marked]
    text = f"Tests failed, but the run ended before it reported them: {mask_secrets(lines[0])[:200]}"
    return [
        Finding(UNREPORTED, marked[0][0], text, quote(lines[:EXCERPT_LINES]), lines, marked[-1][0], lines)
    ]


def _attach_details(failures: list[Finding], hits: list[Hit]) -> Iterator[str]:
    """Some runners only name a test, whose own message quotes its name. Gives the lines that were taken."""
    tests = {found.test.split()[-1]: found for found in failures if found.test}
    for hit in hits if tests else ():
        quoted = _QUOTED.search(hit.text) if hit.rule.kind == "traceback" else None
        if quoted and (report := tests.get(quoted[1])):
            detail = examine(hit)
            if not (report.context or report.details):
                report.excerpt = f"{report.text}\n{detail.excerpt}"
            report.details.append(detail)
            yield from map(str.strip, (hit.text, *detail.context))


def _fresh_hints(hits: Sequence[Hit], findings: list[Finding]) -> Iterator[Hit]:
    """The specific hints, less those that only point at one of `findings` or count them."""
    lines = {finding.line for finding in findings}
    kinds = Counter(finding.rule.kind for finding in findings)
    uncounted = ""  # The kind of the latest failure, until some tool's totals close its report.
    for hit in hits:
        rule = hit.rule
        if rule.role is not Role.HINT:
            uncounted = "" if rule.role is Role.WRAPPER else rule.kind
        elif uncounted in rule.explained_by:
            if max(1, count_in(hit)) > kinds[uncounted]:
                yield hit
        elif rule.specific and not (rule.points_at and examine(hit).line in lines):
            yield hit


def _is_telling(hint: Hit, step: Step) -> bool:
    return not hint.rule.sums_up and score(hint.rule, hint.line, step) >= FAINTEST_HINT


def _best_hint(hints: list[Hit], step: Step) -> Hit:
    """In a run of complaints, the later ones follow from the first."""
    telling = [hit for hit in hints if _is_telling(hit, step)]
    best = max(telling or hints, key=lambda hit: score(hit.rule, hit.line, step))
    for hit in reversed(telling):
        if 0 < best.line - hit.line <= NEAR_THE_END and hit.rule.weight >= best.rule.weight:
            best = hit
    return best


def _as_one(hints: list[Hit], step: Step) -> list[Finding]:
    """Hints are too doubtful to list one by one. The best stands for all that come near it or after it."""
    if not hints:
        return []
    top = _best_hint(hints, step)
    # Hints of a known kind, such as a linter's warnings, are a list in which every entry counts.
    entries = [hit for hit in hints if hit.rule is top.rule] if top.rule.kind != "error" else []
    best = examine(entries[0] if entries else top)
    best.identity += sorted(part for hit in entries for part in examine(hit).identity)
    best.identity += sorted({steady(hit.text) for hit in hints if hit.line > top.line - REPORT_REACH})
    best.identity.append(str(step.hint_counts[top.rule] if entries else ""))
    return [best]


@dataclass(slots=True)
class _Report:
    """A runner's best account of one failed test."""

    finding: Finding
    words: set[str]
    mentions: dict[Rule, str] = field(default_factory=dict)

    def covers(self, mention: Finding, words: set[str]) -> bool:
        """Whether `mention` names this test, in short or in full. Each form has one name for a test."""
        alike = words <= self.words or self.words <= words
        first_of_its_form = self.mentions.get(mention.rule, mention.test) == mention.test
        return alike and first_of_its_form and mention.rule is not self.finding.rule

    def absorb(self, mention: Finding) -> None:
        report = self.finding
        name = self.mentions[mention.rule] = mention.test or ""
        if report.test and len(name) > len(report.test):
            report.identity.append(steady_name(report.test))
            report.test = name
        report.identity += [part for part in mention.identity if part and part not in report.identity]
        if mention.context and not report.context:
            report.excerpt = mention.excerpt
        report.context += mention.context
        report.hits += mention.hits
        report.last_line = max(report.last_line, mention.last_line)


def _merge_tests(findings: list[Finding]) -> list[Finding]:
    """Runners name a failed test several times. The best report stands for it, and takes in the others."""
    kept: list[Finding] = []
    by_word: dict[str, list[_Report]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: -finding.rule.weight):
        words = set(_WORD.findall(finding.test or ""))
        similar = min((by_word[word] for word in sorted(words) if word in by_word), key=len, default=[])
        if fitting := [report for report in similar[:SIMILAR_LIMIT] if report.covers(finding, words)]:
            min(
                fitting, key=lambda report: (len(report.words ^ words), report.finding.test != finding.test)
            ).absorb(finding)
        else:
            kept.append(finding)
            report = _Report(finding, words)
            for word in words:
                by_word[word].append(report)
    return sorted(kept, key=lambda finding: finding.line)
