"""Whether another job's log shows the same failure. Only `SAME` excuses, so every doubt is `UNSURE`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from bot.model.causes import Cause, Comparison, Difference, Explanation, Relation
from bot.triage.logs.seen import holds_line, holds_words
from bot.triage.logs.values import DURATION, states_a_result, values_agree, wording

DIFFERENCE_LIMIT = 6

# The machine or the network fails whatever a job was doing, and gives 502, 503 and 504 by turns.
OUTSIDE_KINDS = ("runner", "network", "disk")
# The same message once more in a file is another failure, which only its signature tells.
COUNTED_KINDS = ("compiler", "linter")


def compare(cause: Cause, other: Explanation | None) -> Comparison:
    """How `cause` relates to the failures in another log. What only that log holds is no difference."""
    if other is None or not other.causes:
        return Comparison(Relation.UNSURE, "the other log names no cause")
    if not cause.comparable:
        return Comparison(Relation.UNSURE, "the log says too little to compare")
    closest = None
    for candidate in _candidates(cause, other.causes):
        found = _compare_with(cause, candidate, other)
        if found.same:
            return found
        closest = closest or found
    return closest or _without_candidate(cause, other.causes)


def _candidates(cause: Cause, others: Sequence[Cause]) -> Iterator[Cause]:
    """Those with its signature. Then, as a signature may take in noise, those that begin with its words."""
    signatures = cause.signatures
    yield from (other for other in others if other.signature in signatures and other.comparable)
    if not cause.report or cause.kind in COUNTED_KINDS or (cause.kind == "test" and not cause.test):
        return
    sort = _sort(cause)
    for other in others:
        if _sort(other) != sort or not other.report or other.signature in signatures:
            continue
        if cause.kind == "unknown" or wording(other.text) == wording(cause.text):
            yield other


def _sort(cause: Cause) -> tuple[str, bool, str]:
    """A general rule may take a test's duration for part of its name."""
    return cause.kind, cause.specific, DURATION.sub("", cause.test or "")


def _compare_with(cause: Cause, candidate: Cause, other: Explanation) -> Comparison:
    if cause.details and candidate.details:
        cause, candidate = (replace(one, report=(*one.report, *one.details)) for one in (cause, candidate))
    signed_alike = cause.specific and candidate.signature in cause.signatures
    theirs = _lines(candidate)
    stated = () if cause.kind in OUTSIDE_KINDS else _stated(cause)
    if changed := list(_changed_values(stated, theirs)):
        return _unsure("the values differ", changed, candidate)
    # A log that an earlier release read has left too few lines to miss one in.
    lacking = _novel(cause, theirs, other.seen) if candidate.report else []
    # A step that died sooner than the other has nothing new to show, but lacks the other's last words.
    gone = [] if signed_alike else _lacking(candidate.report, _lines(cause))
    gone = [line for line in gone if not (cause.ending and holds_line(cause.ending, line))]
    if lacking or gone:
        spare = _lacking((*candidate.report, *candidate.nearby), _lines(cause))
        differences = _side_by_side(lacking, spare) or [Difference(line, None) for line in gone]
        return _unsure("the lines around it differ", differences, candidate)
    return Comparison(Relation.SAME, counterpart=candidate)


def _stated(cause: Cause) -> tuple[str, ...]:
    """The lines whose values count. A tool may print what it measured beside its verdict."""
    return (*(cause.report or (cause.text,)), *filter(states_a_result, cause.nearby))


def _without_candidate(cause: Cause, others: Sequence[Cause]) -> Comparison:
    namesake = next((other for other in others if cause.test and other.test == cause.test), None)
    shown = namesake or others[0]
    differences = _side_by_side(
        _lacking(_lines(cause), _lines(shown)), _lacking(_lines(shown), _lines(cause))
    )
    differences = differences or [Difference(shown.text, cause.text)]
    if not (cause.specific and any(other.specific for other in others)):
        return _unsure("the failed steps end differently", differences, None)
    reason = "the same test fails in another way" if namesake else "it fails differently"
    return Comparison(Relation.DIFFERENT, reason, tuple(differences[:DIFFERENCE_LIMIT]), namesake)


def _unsure(reason: str, differences: list[Difference], candidate: Cause | None) -> Comparison:
    return Comparison(Relation.UNSURE, reason, tuple(differences[:DIFFERENCE_LIMIT]), candidate)


def _lines(cause: Cause) -> tuple[str, ...]:
    return (*cause.report, *cause.nearby) or (cause.text, *cause.excerpt.splitlines())


def _changed_values(ours: Iterable[str], theirs: Sequence[str]) -> Iterator[Difference]:
    if not (unmatched := [line for line in ours if line not in theirs]):
        return
    by_wording: defaultdict[str, list[str]] = defaultdict(list)
    for line in theirs:
        by_wording[wording(line)].append(line)
    for line in unmatched:
        alike = by_wording[wording(line)] if wording(line) else []
        if alike and not any(values_agree(line, one) for one in alike):
            yield Difference(_most_like(line, alike), line)


def _novel(cause: Cause, theirs: Sequence[str], seen: str) -> list[str]:
    """Around a failure that a rule knows, output comes in any order, so only new words count there."""
    holds = holds_words if cause.specific else holds_line
    return [
        *(line for line in _lacking(cause.report, theirs) if not holds_line(seen, line)),
        *(line for line in cause.nearby if seen and line not in theirs and not holds(seen, line)),
    ]


def _lacking(ours: Iterable[str], theirs: Sequence[str]) -> list[str]:
    """Those of `ours` whose wording the other side has nowhere."""
    if not (unmatched := [line for line in ours if line not in theirs]):
        return []
    known = {"", *map(wording, theirs)}
    return [line for line in unmatched if wording(line) not in known]


def _side_by_side(ours: Sequence[str], theirs: Sequence[str]) -> list[Difference]:
    spare, differences = list(theirs), []
    for line in ours[:DIFFERENCE_LIMIT]:
        if (beside := _most_like(line, spare)) is not None:
            spare.remove(beside)
        differences.append(Difference(beside, line))
    return differences


def _most_like(line: str, others: Sequence[str]) -> str | None:
    found = process.extractOne(line, others, scorer=fuzz.ratio, score_cutoff=30)
    return found[0] if found else None
