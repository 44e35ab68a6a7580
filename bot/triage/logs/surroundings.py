"""Picks the lines that are kept beside a signature, by which two failures are compared."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from bot.triage.logs.baseline import Baseline
from bot.triage.logs.bodies import indent, is_frame
from bot.triage.logs.endings import WARNING, is_boilerplate
from bot.triage.logs.findings import Finding
from bot.triage.logs.hits import LINE_LIMIT, NEARBY, Hit
from bot.triage.logs.markers import since_runner_spoke, until_runner_speaks
from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.reading import split_lines, with_plain_line_ends
from bot.triage.logs.relation import OUTSIDE_KINDS
from bot.triage.logs.rules import Role, Rule, RuleSet
from bot.triage.logs.steps import Step
from bot.triage.logs.values import COMPARISON, DURATION

WIDTH = 400
REPORT_LINES = 12
AROUND_KNOWN = 3
AROUND_UNKNOWN = 40
BELOW_A_TEST = 20
COMPLAINTS = 60
SEEN_LINES = 500

_REPORT_REACH = 400
_SECTIONS = 5
_NEXT_SECTION = re.compile(r"\s*[-=_─━]{3}|\[")
_STALLS = ("timeout", "cancelled", "memory")
_RULER = re.compile(r"\s*[-=_─━]{4}")
_ENCODED_LINE = re.compile(rb"(?m)^[ \t]*[A-Za-z0-9+/=]{8,}(?=\s*$)")
_LIBRARY = re.compile(
    r"-packages/|node_modules|/gems/|/lib/(?:python|ruby)|/usr/|/rustc/|\bnode:|\binternal/|<anonymous>|0x[\da-f]"
    r"|at (?:java|jdk|sun|org\.junit|System)\."
)
_PERCENT_DONE = re.compile(rb"\[ *(\d+)%\]")
_MARKED_STATEMENT = re.compile(r"(?:> {3,}| +> *\d+ *\| *)(\S.*)")
_SOURCE = re.compile(r"\s*>? *\d+ *[|│:]")


class Surroundings:
    """Of the findings of one failed step."""

    def __init__(self, step: Step, rules: RuleSet, baseline: Baseline | None) -> None:
        self._step, self._rules, self._baseline = step, rules, baseline
        self._borders: set[str] = set()

    def add_borders(self, findings: Iterable[Finding]) -> None:
        """What belongs to one failure is no part of its neighbour, which may be excused on other grounds."""
        self._borders.update(hit.text.strip() for found in findings for hit in found.hits)

    def report(self, found: Finding) -> tuple[str, ...]:
        lines = [*(hit.text for hit in found.hits[:1]), found.text, *found.context]
        for hit in found.hits[:3]:
            lines += self._message(hit, found.context)
            lines += self._statement(hit) if hit.rule.kind == "test" and hit.rule.detail else ()
        if found.rule.kind in _STALLS and (done := _PERCENT_DONE.findall(self._step.tail)):
            lines.insert(1, f"(got as far as {int(done[-1][:3])} of 100)")
        return kept(lines, REPORT_LINES * 2)

    def nearby(self, found: Finding, *, leads: bool) -> tuple[str, ...]:
        """The step's leading failure also answers for what no other one does."""
        if found.rule.kind in OUTSIDE_KINDS:
            # An outage strikes whatever a job was doing, but the step may have gone on to fail otherwise.
            lines = [line for hit in found.hits for line in islice(self._below(hit), 2 * AROUND_KNOWN)]
            return kept(filter(self._tells, lines), AROUND_UNKNOWN)
        lines = [line for hit in found.hits[:3] for line in self._around(hit)]
        lines += self._printed_by(found)
        known = found.rule.role is Role.FAILURE
        if not found.rule.specific or (leads and not known):
            lines += self._last_lines(AROUND_UNKNOWN)
        if leads and known:
            just_before = range(found.line - AROUND_UNKNOWN, found.line)
            lines += (hit.text for hit in self._step.hints if hit.rule.specific and hit.line in just_before)
        elif leads:
            lines += self._complaints()
        return kept(filter(self._tells, lines), 5 * AROUND_UNKNOWN)

    def ending(self) -> tuple[str, ...]:
        return kept(self._last_lines(AROUND_UNKNOWN), AROUND_UNKNOWN)

    def seen(self) -> tuple[str, ...]:
        return kept([*self._last_lines(SEEN_LINES), *(hit.text for hit in self._step.hints)], 2 * SEEN_LINES)

    def _last_lines(self, count: int) -> list[str]:
        lines = _lines(self._step.tail[-200 * count :])[1:]
        return [line.removeprefix(WARNING) for line in lines if line][-count:]

    def _message(self, hit: Hit, context: Sequence[str]) -> Iterator[str]:
        """The lines that go on with the message: they keep its margin, or pytest's `E`."""
        below = list(islice(self._below(hit), _REPORT_REACH))
        start = max((at for at, line in enumerate(below) if line in context), default=-1)
        last = below[start] if start >= 0 else hit.text
        if last.startswith("E "):
            going_on = takewhile(lambda line: line[:2] in ("E", "E "), below[start + 1 :])
        else:
            margin = indent(last) + (start < 0 and hit.rule.kind != "traceback")
            going_on = takewhile(
                lambda line: indent(line) >= margin and not _is_code(line) and self._is_plain(line),
                filter(None, below[start + 1 :]),
            )
        return islice(going_on, REPORT_LINES)

    def _statement(self, hit: Hit) -> list[str]:
        """The one that failed, among the lines of a test that its report lists whether they failed or not."""
        below = islice(self._below(hit), _REPORT_REACH)
        marked = (found[1] for line in below if (found := _MARKED_STATEMENT.match(line)))
        return [f"failing statement: {statement}" for statement in islice(marked, 1)]

    def _around(self, hit: Hit) -> list[str]:
        below = filter(None, self._below(hit))
        if hit.rule.kind == "test" and hit.rule.role is Role.FAILURE:
            # Above a test's name is what other tests printed, and after a ruler is what this one did.
            own = takewhile(lambda line: not _RULER.match(line), below)
            if not hit.rule.reads_context:
                own = takewhile(lambda line: indent(line) > indent(hit.text), own)
            return list(islice(takewhile(self._is_plain, own), BELOW_A_TEST))
        above = list(filter(None, _lines(since_runner_spoke(with_plain_line_ends(hit.before)))))
        if hit.rule.kind == "traceback":
            while above and (indent(above[-1]) or above[-1].startswith("Traceback")):
                above.pop()
        reach = 2 * AROUND_KNOWN if _is_guess(hit.rule) else AROUND_KNOWN
        if any(line.strip() in self._borders for line in above[-REPORT_LINES:]):
            above = []
        return [*above[-reach:], *islice(below, reach)]

    def _printed_by(self, found: Finding) -> list[str]:
        """Some runners head a test's output with its name, and give the verdict later, by itself."""
        if not (found.test and found.hits):
            return []
        name = found.test.encode(errors="replace")
        text = self._step.tail if name in self._step.tail else found.hits[0].before
        lines: list[str] = []
        for following in text.split(name)[1:][-_SECTIONS:]:
            rest_of_line, *section = _lines(following[:NEARBY])
            if rest_of_line in ("", ":"):
                lines += takewhile(self._is_output, filter(None, section[:-1]))
        return lines[-BELOW_A_TEST:]

    def _is_output(self, line: str) -> bool:
        return not _NEXT_SECTION.match(line) and line.strip() not in self._borders and self._is_plain(line)

    def _below(self, hit: Hit) -> Iterator[str]:
        # The last piece is left out, since the end of what was kept may have cut it.
        text = with_plain_line_ends(hit.after)
        own = until_runner_speaks(text)
        lines = _lines(own)[1 : -1 if own == text else None]
        return takewhile(lambda line: line.strip() not in self._borders, lines)

    def _complaints(self) -> Iterator[str]:
        """Where no rule knows the tool, any line that sounds like trouble may begin its report."""
        for hit in self._step.hits[-COMPLAINTS:]:
            yield hit.text
            yield from islice(filter(None, self._below(hit)), 2)

    def _rule(self, line: str) -> Rule | None:
        _, matching = self._rules.classify(line[:LINE_LIMIT].encode())
        return next((rule for rule in matching if not rule.reads_context), None)

    def _is_plain(self, line: str) -> bool:
        """False where a runner goes on to another test, or to its totals."""
        rule = self._rule(line)
        if rule is None or rule.vague or is_frame(line):
            return True
        return not (rule.sums_up or rule.role in (Role.WRAPPER, Role.TESTS, Role.IGNORE, Role.FAILURE))

    def _tells(self, line: str) -> bool:
        if line.strip() in self._borders or (self._baseline and line in self._baseline):
            return False
        if COMPARISON.search(line):
            return True
        if is_frame(line):
            return not _LIBRARY.search(line)
        # Many tools list how long things took, in no fixed order.
        is_timing = DURATION.search(line) and self._rule(line) is None
        return self._is_plain(line) and not is_boilerplate(line) and not is_timing


def kept(lines: Iterable[str], limit: int) -> tuple[str, ...]:
    """Masked, then cut, lest half a secret escape."""
    distinct = dict.fromkeys(line[:LINE_LIMIT].removeprefix("##[error]").strip() for line in lines)
    masked = mask_secrets("\n".join(islice(filter(None, distinct), limit))).split("\n")
    return tuple(line if len(line) <= WIDTH else line[: WIDTH - 1] + "…" for line in masked if line)


def _lines(text: bytes) -> list[str]:
    """A private key's lines go at once, since one of them alone would not look like a secret."""
    return split_lines(_ENCODED_LINE.sub(b"", text) if b"PRIVATE KEY" in text else text)


def _is_guess(rule: Rule) -> bool:
    """Such a rule knows nothing of the tool, so it cannot say where the failure's report begins or ends."""
    return rule.role in (Role.HINT, Role.WRAPPER) or rule.is_general_error


def _is_code(line: str) -> bool:
    return is_frame(line) or bool(_SOURCE.match(line) or _RULER.match(line))
