"""Works out which existing labels a run of typed words spells."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.model.spelling import closeness, nearest

_TYPO_SIMILARITY = 85


@dataclass(frozen=True, slots=True)
class Unclear:
    typed: str
    ambiguous: bool
    """True if the words spell labels in several ways, False if in none."""
    suggestions: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Spelled:
    labels: tuple[str, ...]
    unclear: tuple[Unclear, ...]


@dataclass(frozen=True, slots=True, order=True)
class _Span:
    start: int
    end: int
    label: str


def spell_labels(words: Sequence[tuple[str, bool]], existing: Sequence[str]) -> Spelled:
    """`words` are each a text, and whether it was quoted. A quoted one is split only at commas."""
    by_key: dict[str, list[str]] = {}
    for label in existing:
        by_key.setdefault(_key(label), []).append(label)
    readings: list[Spelled] = []
    for quoted, run in groupby(words, key=lambda word: word[1]):
        texts = [text for text, _ in run]
        runs = (
            [_quoted_atoms(text, by_key) for text in texts]
            if quoted
            else [re.findall(r",|[^\s,]+", " ".join(texts))]
        )
        readings += [_spell_run(atoms, by_key, existing) for atoms in runs]
    return Spelled(
        tuple(dict.fromkeys(label for reading in readings for label in reading.labels)),
        tuple(unclear for reading in readings for unclear in reading.unclear),
    )


def _key(text: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())
    return re.sub(r" ?([:,]) ?", r"\1", folded)


def _quoted_atoms(text: str, by_key: dict[str, list[str]]) -> list[str]:
    return [text] if _key(text) in by_key else re.findall(r",|[^\s,][^,]*", text)


def _join(atoms: Sequence[str]) -> str:
    return " ".join(atoms).replace(" ,", ",")


def _spell_run(atoms: list[str], by_key: dict[str, list[str]], existing: Sequence[str]) -> Spelled:
    clear, contested = _best_readings(atoms, _spans(atoms, by_key))
    clear = {span for span in clear if not _belongs_to_a_typo(span, atoms, clear | contested, existing)}
    taken = {index for span in clear for index in range(span.start, span.end)}
    disputed = {index for span in contested for index in range(span.start, span.end)}
    unclear = []
    for leftover, run in groupby(
        range(len(atoms)), lambda i: i not in taken and (atoms[i] != "," or i in disputed)
    ):
        indexes = list(run)
        typed = _join([atoms[index] for index in indexes])
        if leftover and typed.casefold() != "and":
            rivals = sorted({span.label for span in contested if span.start in indexes})
            unclear.append(Unclear(typed, bool(rivals), tuple(rivals or _suggest(typed, existing))))
    return Spelled(tuple(span.label for span in sorted(clear)), tuple(unclear))


def _spans(atoms: list[str], by_key: dict[str, list[str]]) -> list[_Span]:
    spans = []
    for start in range(len(atoms)):
        # A label has at most 50 characters.
        for end in range(start + 1, min(len(atoms), start + 50) + 1):
            typed = _join(atoms[start:end])
            labels = by_key.get(_key(typed), [])
            exact = [label for label in labels if label.casefold() == typed.casefold()]
            spans += [_Span(start, end, label) for label in exact or labels]
    return spans


def _best_readings(atoms: list[str], spans: list[_Span]) -> tuple[set[_Span], set[_Span]]:
    """Of the readings that leave the fewest words over: the spans in all of them, and those in only some."""
    best: dict[int, tuple[int, set[_Span], set[_Span]]] = {len(atoms): (0, set(), set())}
    for start in reversed(range(len(atoms))):
        over, always, ever = best[start + 1]
        options = [(over + (atoms[start] != ","), always, ever)]
        for span in (span for span in spans if span.start == start):
            over, always, ever = best[span.end]
            options.append((over, always | {span}, ever | {span}))
        fewest = min(option[0] for option in options)
        tied = [option for option in options if option[0] == fewest]
        best[start] = (fewest, set.intersection(*(o[1] for o in tied)), set.union(*(o[2] for o in tied)))
    _, always, ever = best[0]
    return always, ever - always


def _belongs_to_a_typo(span: _Span, atoms: list[str], spans: set[_Span], existing: Sequence[str]) -> bool:
    """In `release notes: amr`, a label `release` was not meant."""
    used = {index for other in spans for index in range(other.start, other.end)}

    def loose(index: int) -> bool:
        return 0 <= index < len(atoms) and index not in used and atoms[index] != ","

    if loose(span.start - 1) and atoms[span.start - 1].endswith(":"):
        return True
    start, end = span.start, span.end
    while loose(start - 1):
        start -= 1
    while loose(end):
        end += 1
    longer = [label for label in existing if len(label) > len(span.label)]
    widenings = {(start, span.end), (span.start, end), (start, end)} - {(span.start, span.end)}
    together = max((closeness(_join(atoms[a:b]), longer) for a, b in widenings), default=0)
    apart = max(closeness(_join(atoms[a:b]), existing) for a, b in ((start, span.start), (span.end, end)))
    return together >= _TYPO_SIMILARITY and together > apart


def _suggest(typed: str, existing: Sequence[str]) -> list[str]:
    ending = [label for label in existing if _key(label).endswith((f":{_key(typed)}", f"/{_key(typed)}"))]
    return list(dict.fromkeys([*ending, *nearest(typed, existing, limit=3)]))[:3]
