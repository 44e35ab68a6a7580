"""Turns failed steps' findings into causes: each once, signed, and with the lines to compare it by."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.model.causes import Cause
from bot.triage.logs.baseline import Baseline
from bot.triage.logs.echoes import echoes
from bot.triage.logs.findings import Finding
from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.relation import COUNTED_KINDS, OUTSIDE_KINDS
from bot.triage.logs.rules import RuleSet
from bot.triage.logs.seen import pack
from bot.triage.logs.signatures import signatures, steady_name
from bot.triage.logs.steps import Step
from bot.triage.logs.surroundings import Surroundings, kept
from bot.triage.logs.values import values_agree

# Beyond these, a cause keeps only its own lines, and a step's lines are not remembered.
SURROUNDED_LIMIT = 100
SEEN_STEP_LIMIT = 4
VARIANT_LIMIT = 5


class Describer:
    """Serves one log."""

    def __init__(self, rules: RuleSet, baseline: Baseline | None) -> None:
        self._rules, self._baseline = rules, baseline
        self._texts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._seen: list[str] = []
        self._steps = 0
        self._has_comparable = False
        self.count = 0

    def seen(self) -> str:
        return pack(self._seen)

    def causes(self, findings: Sequence[Finding], step: Step) -> list[Cause]:
        """Those that no earlier finding has shown."""
        around = Surroundings(step, self._rules, self._baseline)
        around.add_borders(found for found in findings if found.rule.specific)
        causes = [
            self._describe(found, signed, around, self._report(found, findings, step, around), leads=at == 0)
            for at, (found, signed) in enumerate(_signed(findings))
            if self._is_new(found, signed[0], step)
        ]
        echoing = echoes([found for found in findings if not self.is_routine(found)])
        causes = [replace(cause, routine=True) if cause.line in echoing else cause for cause in causes]
        self._has_comparable |= any(cause.comparable for cause in causes)
        self._steps += 1
        if self._steps <= SEEN_STEP_LIMIT:
            self._seen += around.seen()
        return causes

    def is_routine(self, found: Finding) -> bool:
        if self._baseline is None or not found.rule.specific:
            return False
        return all(line in self._baseline for line in (found.text, *found.context))

    def _is_new(self, found: Finding, signature: str, step: Step) -> bool:
        """The same message with other values is another failure, and so is another step's exit code."""
        earlier = self._texts[signature, "" if found.rule.specific else step.script]
        if found.text in earlier or len(earlier) >= VARIANT_LIMIT:
            return False
        if earlier and (
            found.rule.kind in (*OUTSIDE_KINDS, *COUNTED_KINDS)
            or any(values_agree(found.text, text) for text in earlier)
        ):
            return False
        earlier.append(found.text)
        return True

    def _report(
        self, found: Finding, findings: Sequence[Finding], step: Step, around: Surroundings
    ) -> tuple[str, ...]:
        """Empty where nothing tells this failure from any other."""
        if found.rule.specific:
            return around.report(found)
        if found.count and found.rule.kind == "test":
            return ()  # Tests that were counted but not named may be any.
        if last_words := next((one for one in findings if one.rule.kind == "unknown"), None):
            return tuple(dict.fromkeys((*around.report(found), *around.report(last_words))))
        # A silent command says something only as the consequence of a failure that did speak.
        if self._has_comparable or any(one.rule.specific for one in findings):
            return (*around.report(found), *kept([step.script], 10))
        return ()

    def _describe(
        self,
        found: Finding,
        signed: tuple[str, ...],
        around: Surroundings,
        report: tuple[str, ...],
        *,
        leads: bool,
    ) -> Cause:
        self.count += 1
        nearby, ending = tuple[str, ...](), ""
        details = tuple(dict.fromkeys(line for one in found.details[:2] for line in around.report(one)))
        if self.count <= SURROUNDED_LIMIT:
            nearby = (*around.nearby(found, leads=leads), *details)
            ending = "" if found.rule.specific else pack(around.ending())
            self._seen += (*report, *nearby)
        return Cause(
            found.line,
            found.text,
            signed[0],
            found.rule.kind,
            found.excerpt,
            specific=found.rule.specific,
            test=found.test and mask_secrets(found.test),
            routine=self.is_routine(found),
            report=report,
            nearby=nearby,
            former_signatures=signed[1:],
            ending=ending,
            details=details,
        )


def _signed(findings: Sequence[Finding]) -> Iterator[tuple[Finding, tuple[str, ...]]]:
    places: dict[str, dict[str, int]] = defaultdict(dict)
    for found in findings:
        signed = signatures(found.rule.kind, steady_name(found.test or ""), found.identity)
        if found.rule.kind in COUNTED_KINDS:
            # Line numbers are not part of a signature, yet the same mistake made once more is new.
            seen = places[signed[0]]
            if repeat := seen.setdefault("\n".join([found.text, *found.context]), len(seen)):
                signed = tuple(f"{one}+{repeat}" for one in signed)
        yield found, signed
