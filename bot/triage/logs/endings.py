"""What a step's last words say, for when no rule knows the tool that failed."""

import re
from collections.abc import Callable, Iterator

from bot.triage.logs.baseline import Baseline
from bot.triage.logs.bodies import indent
from bot.triage.logs.findings import Finding, quote
from bot.triage.logs.hits import LINE_LIMIT
from bot.triage.logs.markers import is_runner_line
from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.rules import Role, Rule, RuleSet
from bot.triage.logs.signatures import steady
from bot.triage.logs.steps import ENDING_SIZE, Step

PARAGRAPH_LINES = 6
WARNING = "##[warning]"
"""A tool may report through the runner's warnings alone, and then fail."""

_LAST_WORDS = Rule("last-words", "", kind="unknown", role=Role.WRAPPER, rank=18)
_SILENT_ROLES = (Role.WRAPPER, Role.IGNORE, Role.TESTS)
_PYTHON_FRAMES = re.compile(rb"Traceback \(most recent call last\):\r?\n(?:  .*\n)+")
_BOILERPLATE = re.compile(
    r"(?i)\W*(?:(?:all )?done|finished|completed?|exiting|aborting|stop(?:ping)?|cleaning up|bye)"
    r"(?: (?:in|after) [\d.: hms]+)?\W*$"
    # A progress bar, and a package manager's echo of its script.
    r"|.*\[[=#]*>? {2,}\]|.*\[[=#]{5,}>? *\]|> \S+@\S+ "
    # Where to read on, and what to try next.
    r"|.{0,40}?\b(?:for (?:more|further|additional)\b|(?:more|further) (?:info|details|help)|learn more"
    r"|(?:see|visit|read|refer to|(?:documentation|docs|help) (?:at|on))\W.{0,60}https?://)"
    r"|\W*(?:to \w+ [^.]{0,60}, (?:run|use|try)\b[^.]*$|you can (?:use|run) |get more help|try:$)"
    r"|\W*https?://\S+$|\W*(?:re-?)?run .{0,40}(?:with|again)\b.* -|.*\blog of this run\b"
)
_CAPTION = re.compile(r"\W*[A-Z][a-z]+ing\b.*\.\.\.$")  # It says what a tool was about to do.
_WORDS = re.compile(r"(?!\++ ?\w|\$ ).*?[^\W\d_]{3}")


def last_words(step: Step, rules: RuleSet, baseline: Baseline | None) -> Finding | None:
    """The step's last paragraph, less wrappers and shell traces. Signatures rest on exactly these lines."""
    lines = _backwards(step)
    return _as_finding(_paragraph(lines, rules, baseline, lambda text: not _is_output(text)))


def closing_message(step: Step, rules: RuleSet, baseline: Baseline | None) -> Finding | None:
    """The last paragraph that is neither boilerplate nor what a passing run prints too."""
    lines = ((number, raw.removeprefix(WARNING.encode())) for number, raw in _backwards(step))
    paragraph = _paragraph(lines, rules, baseline, is_boilerplate)
    if len(paragraph) <= 2 and all(indent(text) for _, text in paragraph):
        # These only go on with an earlier line, as a command does with "To fix this, run:".
        paragraph[:0] = _paragraph(lines, rules, baseline, is_boilerplate)
    said = [line for line in paragraph if not _CAPTION.match(line[1])] or paragraph
    outermost = [line for line in said if not indent(line[1])] or said
    return (
        _as_finding(paragraph, outermost[0 if len(paragraph) <= PARAGRAPH_LINES else -1])
        if paragraph
        else None
    )


def _paragraph(
    backwards: Iterator[tuple[int, bytes]],
    rules: RuleSet,
    baseline: Baseline | None,
    says_nothing: Callable[[str], bool],
) -> list[tuple[int, str]]:
    paragraph: list[tuple[int, str]] = []
    only_totals = True  # What they count comes before them, perhaps a paragraph away.
    for number, raw in backwards:
        text, matching = rules.classify(raw[:LINE_LIMIT])
        rule = next((rule for rule in matching if not rule.reads_context), None)
        silent = says_nothing(text) or (rule is not None and rule.role in _SILENT_ROLES)
        if not silent and not (baseline and text in baseline):
            paragraph.insert(0, (number, text))
            only_totals &= rule is not None and rule.sums_up
        elif not only_totals:
            break
        if len(paragraph) > PARAGRAPH_LINES:
            break
    return paragraph


def _as_finding(paragraph: list[tuple[int, str]], shown: tuple[int, str] | None = None) -> Finding | None:
    if not paragraph:
        return None
    number, text = shown or paragraph[0 if len(paragraph) <= PARAGRAPH_LINES else -1]
    lines = [line for _, line in paragraph[-PARAGRAPH_LINES:]]
    identity = [steady(line) for line in lines]
    text = mask_secrets(text.strip())
    return Finding(_LAST_WORDS, number, text, quote(lines), identity, paragraph[-1][0], lines)


def _is_output(line: str) -> bool:
    return bool(_WORDS.match(line)) and not is_runner_line(line)


def is_boilerplate(line: str) -> bool:
    """Whether a line could stand under any failure: a shell's trace, "Done.", a link to a tool's manual."""
    return not _is_output(line) or bool(_BOILERPLATE.match(line))


def _backwards(step: Step) -> Iterator[tuple[int, bytes]]:
    ending = _PYTHON_FRAMES.sub(lambda frames: b"\n" * frames[0].count(b"\n"), step.ending)
    lines = ending.removesuffix(b"\n").split(b"\n")
    whole = lines[1:] if len(step.ending) == ENDING_SIZE else lines
    for back, line in enumerate(reversed(whole)):
        for part in reversed(line.rstrip(b"\r").split(b"\r")):
            yield step.last_line - back, part
