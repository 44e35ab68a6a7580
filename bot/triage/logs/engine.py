"""From a log to its ranked causes."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.model.causes import Cause, Explanation
from bot.triage.logs.baseline import Baseline
from bot.triage.logs.endings import last_words
from bot.triage.logs.findings import Finding, examine
from bot.triage.logs.hits import Hit
from bot.triage.logs.reading import Reader
from bot.triage.logs.rules import Role, RuleSet, built_in_rules
from bot.triage.logs.selection import NEAR_THE_END, score, select, unexplained
from bot.triage.logs.signatures import signature, steady_name
from bot.triage.logs.steps import Step, read_steps

CAUSE_LIMIT = 2_000
FAILED_STEP_LIMIT = 1_000
EARLIER_LIMIT = 200

_COUNTED_KINDS = ("compiler", "linter")


def explain(
    chunks: Iterable[bytes],
    *,
    baseline: Baseline | None = None,
    rules: RuleSet | None = None,
    failed_step: str | None = None,
) -> Explanation:
    """Every distinct failure in a log, the best first.

    `chunks` are the log's bytes in pieces of any size. `failed_step` is the name that the CI system gives
    the step that failed; where the log has a step of that name, its causes come first.
    """
    reader, rules = Reader(chunks), rules or built_in_rules()
    survey = _Survey(rules, baseline, failed_step)
    for step in read_steps(reader.windows(), rules):
        survey.add(step)
    causes = survey.causes()
    complete = reader.complete and survey.complete and len(causes) <= CAUSE_LIMIT
    return Explanation(tuple(causes[:CAUSE_LIMIT]), complete, survey.reached_tests)


class _Survey:
    """Takes a log's steps one by one, and keeps only what the answer needs."""

    def __init__(self, rules: RuleSet, baseline: Baseline | None, failed_step: str | None) -> None:
        self._rules, self._baseline, self._failed_step = rules, baseline, failed_step
        self._failed: list[list[Cause]] = []
        self._listed = 0
        self._last: Step | None = None
        self._earlier: deque[Hit] = deque(maxlen=EARLIER_LIMIT)
        self.complete = True
        self.reached_tests = False

    def add(self, step: Step) -> None:
        self.reached_tests |= step.first_test_line is not None
        named = bool(step.title) and step.title == self._failed_step
        if step.failed or named:
            if self._listed > CAUSE_LIMIT or len(self._failed) >= FAILED_STEP_LIMIT:
                self.complete = False
                return
            causes = self._causes_of(step)
            self._listed += len(causes)
            self._failed.insert(0 if named else len(self._failed), causes)
        elif not (self._failed or step.cleanup or step.passed) and (
            step.title or step.hits or not self._last
        ):
            if self._last:
                self._earlier += (hit for hit in self._last.hits if hit.rule.role is Role.FAILURE)
            self._last = step

    def causes(self) -> list[Cause]:
        steps = self._failed
        if self._last and not steps:
            steps = [self._causes_of(self._last)]
        elif self._last:
            self._earlier += (hit for hit in self._last.hits if hit.rule.role is Role.FAILURE)
        causes = [cause for step in steps for cause in step]
        if not any(cause.specific for cause in causes):
            # A step may only pass on the verdict of an earlier one, whose tests were allowed to fail.
            earlier = [hit for hit in self._earlier if hit.rule.kind == "test"]
            causes = [*self._as_causes(select(earlier, Step())), *causes]
        distinct = {cause.signature: cause for cause in reversed(causes)}
        return sorted((c for c in causes if distinct[c.signature] is c), key=lambda cause: cause.routine)

    def _causes_of(self, step: Step) -> list[Cause]:
        self.complete &= not step.overflowed
        hits = step.hits
        findings = select(hits, step)
        if findings and not any(found.rule.role is Role.FAILURE for found in findings):
            _tie_to_ending(findings, last_words(step, self._rules, None))
        if self._baseline:
            # What a passing run prints too may have crowded out the real cause.
            listed = {found.line for found in findings}
            novel = select([hit for hit in hits if hit.text not in self._baseline], step)
            findings += [found for found in novel if found.line not in listed]
        wrappers = unexplained(hits, findings)
        if all(map(self._is_routine, findings)):
            wrappers += self._stand_ins(step, hits)
        ranked = sorted(
            findings + wrappers, key=lambda found: (-score(found.rule, found.line, step), found.line)
        )
        return list(self._as_causes(ranked))

    def _stand_ins(self, step: Step, hits: list[Hit]) -> list[Finding]:
        """The most telling lines of a step in which nothing specific went wrong."""
        if not step.failed and not any(hit.rule.role is Role.WRAPPER for hit in hits):
            return []
        vague = [hit for hit in hits if not hit.rule.specific]
        if self._baseline:
            vague = [hit for hit in vague if hit.rule.role is Role.WRAPPER or hit.text not in self._baseline]
        best = max(vague, key=lambda hit: score(hit.rule, hit.line, step), default=None)
        ending = last_words(step, self._rules, self._baseline)
        return [found for found in (best and examine(best), ending) if found]

    def _is_routine(self, finding: Finding) -> bool:
        baseline = self._baseline
        if baseline is None or not finding.rule.specific:
            return False
        return all(line in baseline for line in (finding.text, *finding.context))

    def _as_causes(self, findings: Iterable[Finding]) -> Iterator[Cause]:
        places: dict[str, dict[str, int]] = defaultdict(dict)
        for found in findings:
            kind = found.rule.kind
            cause = Cause(
                found.line,
                found.text,
                signature(kind, [steady_name(found.test or ""), *found.identity]),
                kind,
                found.excerpt,
                specific=found.rule.specific,
                test=found.test,
                routine=self._is_routine(found),
            )
            if kind in _COUNTED_KINDS:
                # Line numbers are not part of a signature, yet the same mistake made once more is new.
                seen = places[cause.signature]
                if repeat := seen.setdefault("\n".join([found.text, *found.context]), len(seen)):
                    cause = replace(cause, signature=f"{cause.signature}+{repeat}")
            yield cause


def _tie_to_ending(findings: list[Finding], ending: Finding | None) -> None:
    """An error that the step outlived may be harmless, so it matches only where the step also ends alike."""
    last = max(findings, key=lambda found: found.line)
    if ending and (last.rule.role is Role.HINT or ending.last_line - last.last_line > NEAR_THE_END):
        last.identity += ending.identity
