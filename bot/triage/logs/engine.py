"""From a log to its ranked causes."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from bot.model.causes import Cause, Explanation
from bot.triage.logs.baseline import Baseline
from bot.triage.logs.describing import Describer
from bot.triage.logs.endings import closing_message, last_words
from bot.triage.logs.findings import Finding, examine
from bot.triage.logs.hits import Hit
from bot.triage.logs.reading import Reader
from bot.triage.logs.reading_ahead import ReaderAhead
from bot.triage.logs.rules import Role, RuleSet, built_in_rules
from bot.triage.logs.selection import NEAR_THE_END, prominence, score, select, unexplained, unreported
from bot.triage.logs.signatures import VERSION
from bot.triage.logs.steps import Step, read_steps
from bot.triage.logs.stopping import why_stopped

CAUSE_LIMIT = 2_000
FAILED_STEP_LIMIT = 1_000
EARLIER_LIMIT = 200
# Later steps often fail because of the first, so only a much plainer failure goes ahead of it.
FIRST_STEP_BONUS = 15
FIRST_STEP_FLOOR = 69


def explain(
    chunks: Iterable[bytes],
    *,
    baseline: Baseline | None = None,
    rules: RuleSet | None = None,
    failed_step: str | None = None,
    fork: bool = False,
) -> Explanation:
    """Every distinct failure in a log, the best first.

    `chunks` are the log's bytes in pieces of any size. `failed_step` is the name that the CI system gives
    the step that failed; where the log has a step of that name, its causes come first. With `fork`, a second
    process reads ahead, which pays for a very long log.
    """
    rules = rules or built_in_rules()
    reader = ReaderAhead(chunks, rules) if fork else Reader(chunks)
    survey = _Survey(rules, baseline, failed_step)
    for step in read_steps(reader.windows(), rules):
        survey.add(step)
        if survey.full:
            break
    causes = survey.causes()
    complete = reader.complete and survey.complete and not survey.full
    return Explanation(
        tuple(causes[:CAUSE_LIMIT]),
        complete,
        survey.reached_tests,
        stopped_early=survey.stopped_early(),
        seen=survey.describer.seen(),
        signature_version=VERSION,
    )


@dataclass(frozen=True, slots=True)
class _Account:
    """Why one step failed."""

    causes: list[Cause]
    strength: float


class _Survey:
    """Takes a log's steps one by one, and keeps only what the answer needs."""

    def __init__(self, rules: RuleSet, baseline: Baseline | None, failed_step: str | None) -> None:
        self._rules, self._baseline, self._failed_step = rules, baseline, failed_step
        self._accounts: list[_Account] = []
        self.describer = Describer(rules, baseline)
        self._last: Step | None = None
        """The latest step of which the log does not say how it ended."""
        self._earlier_tests: deque[Hit] = deque(maxlen=EARLIER_LIMIT)
        self._test_runs = 0
        self._stopped: str | None = None
        self.complete = True
        self.reached_tests = False

    @property
    def full(self) -> bool:
        return self.describer.count > CAUSE_LIMIT or len(self._accounts) >= FAILED_STEP_LIMIT

    def add(self, step: Step) -> None:
        self._test_runs += step.progress.runs
        self.reached_tests |= step.first_test_line is not None
        named = bool(step.title) and step.title == self._failed_step
        if step.failed or named:
            self._add_failed(step, named=named)
        elif step.cleanup and self._accounts:
            # How clean-up ended is not always told, but a program that died there did fail. It comes last.
            if deaths := [hit for hit in step.hits if hit.rule.uncaught]:
                self._account_for(select(deaths, step), step, -math.inf)
        elif not (self._accounts or step.cleanup or step.passed) and (
            step.title or step.hits or not self._last
        ):
            self._last = step
            self._earlier_tests += (
                hit for hit in step.hits if hit.rule.role is Role.FAILURE and hit.rule.kind == "test"
            )

    def causes(self) -> list[Cause]:
        if self._last and not self._accounts:
            self._add_failed(self._last)
        accounts = sorted(self._accounts, key=lambda account: -account.strength)
        causes = [cause for account in accounts for cause in account.causes]
        if not any(cause.specific for cause in causes):
            # A step may only pass on the verdict of an earlier one, whose tests were allowed to fail.
            causes[:0] = self.describer.causes(select(list(self._earlier_tests), Step()), Step())
        return sorted(causes, key=lambda cause: cause.routine)

    def stopped_early(self) -> str | None:
        fewer = self._accounts and self._baseline and self._test_runs < self._baseline.test_runs
        return self._stopped or ("a passing run goes on to more tests" if fewer else None)

    def _add_failed(self, step: Step, *, named: bool = False) -> None:
        self.complete &= not step.overflowed
        findings = self._findings_of(step)
        self._stopped = self._stopped or why_stopped(step, findings, tests_began=self.reached_tests)
        strength = score(findings[0].rule, findings[0].line, step) if findings else 0
        if named:
            strength = math.inf
        elif not self._accounts:
            strength = max(strength + FIRST_STEP_BONUS, FIRST_STEP_FLOOR)
        self._account_for(findings, step, strength)

    def _account_for(self, findings: list[Finding], step: Step, strength: float) -> None:
        self._accounts.append(_Account(self.describer.causes(findings, step), strength))

    def _findings_of(self, step: Step) -> list[Finding]:
        hits = step.hits
        findings = select(hits, step)
        if findings and not any(found.rule.role is Role.FAILURE for found in findings):
            _tie_to_ending(findings, last_words(step, self._rules, None))
        wrappers = unexplained(hits, findings)
        findings += unreported(step, findings)
        if self._baseline:
            # What a passing run prints too may have crowded out the real cause.
            listed = {found.line for found in findings}
            novel = select([hit for hit in hits if hit.text not in self._baseline], step)
            findings += [found for found in novel if found.line not in listed]
        if all(map(self.describer.is_routine, findings)):
            wrappers += self._stand_ins(step, hits)
        return sorted(findings + wrappers, key=lambda found: (-prominence(found, step), found.line))

    def _stand_ins(self, step: Step, hits: list[Hit]) -> list[Finding]:
        """The most telling lines of a step in which nothing specific went wrong."""
        if not step.failed and not any(hit.rule.role is Role.WRAPPER or hit.rule.sums_up for hit in hits):
            return []
        vague = [hit for hit in hits if not hit.rule.specific]
        if self._baseline:
            vague = [hit for hit in vague if hit.rule.role is Role.WRAPPER or hit.text not in self._baseline]
        best = max(vague, key=lambda hit: score(hit.rule, hit.line, step), default=None)
        ending = closing_message(step, self._rules, self._baseline)
        return list({found.line: found for found in (ending, best and examine(best)) if found}.values())


def _tie_to_ending(findings: list[Finding], ending: Finding | None) -> None:
    """An error that the step outlived may be harmless, so it matches only where the step also ends alike."""
    last = max(findings, key=lambda found: found.line)
    if ending and (last.rule.role is Role.HINT or ending.last_line - last.last_line > NEAR_THE_END):
        last.identity += ending.identity
