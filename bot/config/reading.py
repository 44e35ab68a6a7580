"""Reads YAML and JSON as people really save them, or says on which line that fails."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, Event, NodeEvent
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from bot.model.errors import InputError
from bot.model.spelling import nearest
from bot.model.text import encodable

T = TypeVar("T")

SIZE_LIMIT = 256 * 1024
NESTING_LIMIT = 20
VALUE_LIMIT = 50_000
_ALIAS_LIMIT = 200
_MISTAKE_LIMIT = 100

_PASTED_SPACES = re.compile("(?:^|(?<=[:-]))[ \u00a0]+", re.MULTILINE)


@dataclass(frozen=True)
class ConfigFile(Generic[T]):
    """A file that the bot reads from a repository's default branch."""

    path: str
    parse: Callable[[str, str], T]
    """Takes the text and the name to use in errors. An absent file is parsed as empty text."""
    left_out: Callable[[T], Sequence[str]] = lambda _: ()
    """Names each part of a parsed file that cannot be used, though the rest is."""


@dataclass(frozen=True)
class Mistake:
    keys: tuple[int | str, ...]
    kind: str
    message: str


class Mistakes(InputError):
    """A file that is valid YAML, but not of the shape that is wanted."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__("; ".join(mistake.message for mistake in mistakes[:5]))
        self.mistakes = mistakes


class Lenient(BaseModel):
    """Part of a file that other tools read too, so unknown keys are theirs."""

    model_config = ConfigDict(frozen=True, extra="ignore", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _respell_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {_fold(field.alias or name): field.alias or name for name, field in cls.model_fields.items()}
        respelled: dict[str, Any] = {}
        for key, value in given.items():
            name = known.get(_fold(key))
            if name in respelled:
                raise PydanticCustomError("key", "this key is given twice", {"key": key})
            if name is not None:
                respelled[name] = value
            elif cls.model_config.get("extra") == "forbid":
                typed = encodable(str(key))
                advice = _advise(typed, known.values())
                raise PydanticCustomError("key", "unknown key; {advice}", {"key": typed, "advice": advice})
        # A key left without a value, as when all beneath it is commented out, means the default.
        return {name: value for name, value in respelled.items() if value is not None}


class Strict(Lenient):
    """Part of a file of our own, where an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")


class Feature(Strict):
    enabled: bool = True
    """Whether this feature runs at all."""


def decode(content: bytes, source: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    _check_size(len(content), source)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}:{line}: not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{source}:1: holds NUL bytes; save the file as UTF-8")
    return text


def read_yaml(shape: type[T], text: str, source: str, *, empty: Any) -> T:
    """`text`, which may also be JSON, as a `shape`. A file with no content stands for `empty`."""
    _check_size(len(text), source)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # Text copied from a web page often has non-breaking spaces where YAML needs plain ones.
    text = _PASTED_SPACES.sub(lambda match: " " * len(match[0]), text)
    try:
        data, root = _load(text, source)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise InputError(f"{source}:{mark.line + 1 if mark else 1}: {_describe_syntax(error)}") from None
    except (YAMLError, ValueError, TypeError, LookupError, OverflowError, AssertionError) as error:
        # ruamel lets Python's own errors through for bad dates, tags, escapes and keys.
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise InputError(f"{source}:{line}: not valid YAML: {' '.join(str(error).split())[:200]}") from None
    try:
        return TypeAdapter(shape).validate_python(empty if data is None else data)
    except ValidationError as error:
        root = root or _compose(text)
        found = error.errors()[:_MISTAKE_LIMIT]
        raise Mistakes([Mistake(e["loc"], e["type"], _describe(e, root, source)) for e in found]) from None


def _load(text: str, source: str) -> tuple[Any, Node | None]:
    """The data and, if it took the YAML reader, the tree that knows its lines."""
    try:
        # JSON may be indented with tabs, which YAML forbids.
        data, root = json.loads(text, object_pairs_hook=_unique_keys), None
    except (ValueError, RecursionError):
        data, root = _load_yaml(text, source)
    _check_expanded(data, source)
    return data, root


def _load_yaml(text: str, source: str) -> tuple[Any, Node | None]:
    """Parses once, since that is most of the time that a large file takes."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    composer = _Composer(yaml)
    composer.parser = _Replay(_check_nesting(yaml.parse(text), source))
    root = composer.get_single_node()
    return yaml.constructor.construct_document(root) if root else None, root


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")  # The YAML reader then names it and its line.
    return dict(pairs)


def _check_size(size: int, source: str) -> None:
    if size > SIZE_LIMIT:
        raise InputError(f"{source}:1: larger than the limit of {SIZE_LIMIT // 1024} KiB")


def _check_nesting(events: Iterable[Event], source: str) -> Iterator[Event]:
    """Runs on the event stream, before anything recurses or `<<` copies what an alias stands for."""
    unclosed: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    values = aliases = 0
    for event in events:
        if isinstance(event, CollectionStartEvent):
            unclosed.append((event.anchor, values))
        elif isinstance(event, CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
        if isinstance(event, AliasEvent):
            aliases += 1
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, NodeEvent):
            values += 1
        where = f"{source}:{event.start_mark.line + 1}"
        if aliases > _ALIAS_LIMIT:
            raise InputError(f"{where}: more than {_ALIAS_LIMIT} aliases")
        if len(unclosed) > NESTING_LIMIT:
            raise InputError(f"{where}: nested deeper than {NESTING_LIMIT} levels")
        if values > 2 * VALUE_LIMIT:  # Keys are among them here.
            raise InputError(f"{where}: more than {VALUE_LIMIT:,} values")
        yield event


class _Replay(deque[Event]):
    """Stands in for ruamel's parser, with events that it has already given."""

    def check_event(self, *kinds: type[Event]) -> bool:
        return isinstance(self[0], kinds)

    def peek_event(self) -> Event:
        return self[0]

    def get_event(self) -> Event:
        return self.popleft()


class _Composer(Composer):
    parser: Any = None  # In ruamel this is a property, which cannot be set.


class _Constructor(SafeConstructor):
    """Leaves the tree as it was written, where ruamel would leave what `<<` merges in it."""

    def construct_document(self, node: Node) -> Any:
        self._written: dict[MappingNode, list[Any]] = {}
        data = super().construct_document(node)
        for mapping, pairs in self._written.items():
            mapping.value = pairs
        return data

    def flatten_mapping(self, node: MappingNode) -> None:
        self._written.setdefault(node, list(node.value))
        super().flatten_mapping(node)


def _check_expanded(data: Any, source: str) -> None:
    """A few aliases can stand for billions of values, or for a loop."""
    waiting = [(data, 0)]
    for _ in range(VALUE_LIMIT):
        if not waiting:
            return
        value, depth = waiting.pop()
        if depth > NESTING_LIMIT:
            raise InputError(f"{source}:1: nested deeper than {NESTING_LIMIT} levels")
        if isinstance(value, dict | list | tuple):
            waiting += [(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]
    raise InputError(f"{source}:1: more than {VALUE_LIMIT:,} values")


def _compose(text: str) -> Node | None:
    try:
        root: Node | None = YAML(typ="safe", pure=True).compose(text.replace("\t", " "))
    except YAMLError:
        return None
    return root


def _describe_syntax(error: MarkedYAMLError) -> str:
    problem = " ".join((error.problem or error.context or "not valid YAML").split())[:200]
    if "another document" in problem:
        return "expected a single document, but `---` starts another"
    if "'`'" in problem:
        return "a backtick cannot start a value; remove any Markdown fence, or put the value in quotes"
    if "'\\t'" in problem:
        return "a tab is used to indent; use spaces"
    return problem


def _describe(error: ErrorDetails, root: Node | None, source: str) -> str:
    path = [*error["loc"], error["ctx"]["key"]] if error["type"] == "key" else list(error["loc"])
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] in ("model_type", "dict_type"):
        message = "expected keys with values"
    elif error["type"] in ("tuple_type", "list_type"):
        message = "expected a list"
    where = f"{'.'.join(map(str, path))[:200]}: " if path else ""
    return f"{source}:{_line_of(root, path)}: {where}{message}"


def _line_of(node: Node | None, path: list[Any]) -> int:
    line = node.start_mark.line if node else 0
    for step in path:
        if isinstance(node, MappingNode):
            for key, value in node.value:
                if _fold(key.value) == _fold(step):
                    line, node = key.start_mark.line, value
                    break
        elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1


def _fold(key: object) -> str:
    return str(key).strip().casefold().replace("-", "_")


def _advise(key: str, known: Iterable[str]) -> str:
    names = list(known)
    guess = nearest(key, names, cutoff=50)
    return f"did you mean '{guess[0]}'?" if guess else f"valid keys are {', '.join(names)}"
