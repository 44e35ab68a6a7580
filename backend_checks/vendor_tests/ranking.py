"""Which tests bear on a change: those that share its rare words. Nothing is imported or run to find out.

A word is an identifier, or a part of one (`~argmax`). Line coverage would choose badly, because nearly every
test runs nearly every pass.
"""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

from backend_checks.change import FileChange, Version
from backend_checks.vendor_tests.areas import area_of

Weights = dict[str, float]

_FILES_READ_CLOSELY = 40
_CHANGED_LINE, _ENCLOSING, _MODULE = 1.0, 2.0, 2.0
_PART_OF_A_WORD = 0.4
_REPEATED = 0.3
_EACH_CALLER = 0.6
_IN_A_HELPER = 0.5
_IN_THE_NAME = 2.0
_OWN_FILE = 0.5
_OTHER_AREA = 0.5
_WHOLE_MODELS = 0.3
_USUAL_WORDS, _BULK = 200, 0.5


@dataclass(frozen=True)
class Bearing:
    """How much one test file bears on the change."""

    path: str
    score: float = 1.0
    """For a test that `functions` does not name."""
    functions: Mapping[str, float] = field(default_factory=dict)

    @property
    def best(self) -> float:
        return max([self.score, *self.functions.values()])


@dataclass(frozen=True)
class Ranking:
    files: Sequence[Bearing]
    """The most telling first."""
    weights: Weights = field(default_factory=dict)
    """What each word of the change counts for, to order a test's parameters and the operator cases."""


def rank(changes: Sequence[FileChange], tests: Mapping[str, str]) -> Ranking:
    """`tests` has the text of each test file."""
    held = {path: words(text) | words(PurePosixPath(path).stem) for path, text in tests.items()}
    spread = Counter(word for found in held.values() for word in found)
    weights = {
        word: weight * math.log((len(tests) + 1) / spread[word])
        for word, weight in _words_of(changes).items()
        if spread[word]
    }
    areas = {area_of(change.path) for change in changes}
    touched = {change.path: change for change in changes if change.path in tests}
    fitness = {path: _fitness(path, area_of(path) in areas) for path in tests}
    whole = {
        path: worth(found, weights) / _bulk(found) + _IN_THE_NAME * worth(_in_name(path), weights)
        for path, found in held.items()
    }
    order = sorted(tests, key=lambda path: (path not in touched, -whole[path] * fitness[path], path))
    files = [
        _read_closely(path, tests[path], _OWN_FILE * whole[path], weights, fitness[path])
        if place < _FILES_READ_CLOSELY
        else Bearing(path, _OWN_FILE * whole[path] * fitness[path])
        for place, path in enumerate(order)
    ]
    lead = 2 * max((file.best for file in files), default=0) + 1
    files = [_ahead(file, touched[file.path], lead) if file.path in touched else file for file in files]
    return Ranking(sorted((file for file in files if file.best), key=lambda file: -file.best), weights)


def words(text: str) -> set[str]:
    return set().union(*map(_with_parts, set(re.findall(r"[A-Za-z_]\w{2,}", text))))


def worth(found: Iterable[str], weights: Weights) -> float:
    return math.fsum(weights.get(word, 0) for word in found)


@cache
def _with_parts(identifier: str) -> frozenset[str]:
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d\d+", identifier)
    return frozenset([identifier, *(f"~{part.lower().removesuffix('s')}" for part in parts if part[1:])])


def _words_of(changes: Sequence[FileChange]) -> Weights:
    weights: Weights = {}
    for change in changes:
        weighed = [(PurePosixPath(change.path.removesuffix("/__init__.py")).stem, _MODULE)]
        for version in (change.old, change.new):
            weighed += [(version.changed_text, _CHANGED_LINE), *_names_that_lead_to(version)]
        for text, weight in weighed:
            for word in words(text):
                share = weight * (_PART_OF_A_WORD if word.startswith("~") else 1)
                weights[word] = max(weights.get(word, 0), share)
    # A word that is on many of its lines is what the change is about.
    texts = (version.changed_text for change in changes for version in (change.old, change.new))
    lines = Counter(word for text in texts for line in text.split("\n") for word in words(line))
    return {word: weight * (1 + _REPEATED * math.log(lines[word] or 1)) for word, weight in weights.items()}


def _names_that_lead_to(version: Version) -> Iterator[tuple[str, float]]:
    """What holds the changed lines, then what uses that: a test seldom names a private function."""
    definitions = _definitions(version)
    reached = {name for name, lines, _ in definitions if not version.changed.isdisjoint(lines)}
    seen, weight = set(reached), _ENCLOSING
    while reached:
        yield from ((name, weight) for name in reached)
        reached = {name for name, _, used in definitions if used & reached} - seen
        seen |= reached
        weight *= _EACH_CALLER


def _definitions(version: Version) -> list[tuple[str, range, set[str]]]:
    """Classes, their methods, functions and constants, each with its lines and the words in them."""
    lines = version.text.split("\n")
    members = [inner for node in version.tree.body if isinstance(node, ast.ClassDef) for inner in node.body]
    found = []
    for node in (*version.tree.body, *members):
        if (name := _name_of(node)) and not name.startswith("__"):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            span = range(first, (node.end_lineno or first) + 1)
            found.append((name, span, words("\n".join(lines[first - 1 : span.stop - 1]))))
    return found


def _name_of(node: ast.stmt) -> str | None:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(node, "name", None)


def _read_closely(path: str, text: str, shared: float, weights: Weights, fitness: float) -> Bearing:
    definitions = _definitions(Version(text, frozenset()))
    helpers = {name: used for name, _, used in definitions if not name.lower().startswith("test")}
    helpers |= {name: used for name, _, used in definitions if name not in _tests_in(text) and name.islower()}
    functions: dict[str, float] = {}
    for name, _, own in definitions:
        if name in _tests_in(text):
            near = own.union(*(helpers[word] for word in own & helpers.keys()))
            far = near.union(*(helpers[word] for word in near & helpers.keys())) - own
            score = (
                worth(own, weights) / _bulk(own)
                + _IN_A_HELPER * worth(far, weights) / _bulk(far)
                + _IN_THE_NAME * worth(words(name), weights)
            )
            functions[name] = max(functions.get(name, 0), (shared + score) * fitness)
    return Bearing(path, shared * fitness, functions)


@cache
def _tests_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\bdef (test\w*)", text))


def _ahead(file: Bearing, change: FileChange, lead: float) -> Bearing:
    """A test file that the change touches comes first, and in it the tests that were touched."""
    edited = {name for name, weight in _names_that_lead_to(change.new) if weight >= _ENCLOSING * _EACH_CALLER}
    functions = {
        name: file.functions.get(name, 0) + lead * (4 if name in edited else 2)
        for name in _tests_in(change.new.text)
    }
    return Bearing(file.path, file.score + 2 * lead, functions)


def _in_name(path: str) -> set[str]:
    return words(PurePosixPath(path).stem.removeprefix("test_"))


def _bulk(found: set[str]) -> float:
    """A long text shares words with anything."""
    return max(1.0, (len(found) / _USUAL_WORDS) ** _BULK)


def _fitness(path: str, in_changed_area: bool) -> float:
    """A model takes as long as fifty other tests, and tells less about one change."""
    return (1 if in_changed_area else _OTHER_AREA) * (_WHOLE_MODELS if "/models/" in path else 1)
