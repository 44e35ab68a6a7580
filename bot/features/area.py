"""The shape of one feature area's tables."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from bot.commands.grammar import Command
from bot.config.reading import ConfigFile
from bot.github.events import EventKind
from bot.tasks.context import Context, StatusHooks
from bot.tasks.task import Task

E = TypeVar("E")


@dataclass(frozen=True)
class Together(Generic[E]):
    """Handles at once those events of a batch that have the same key, after the batch's other events."""

    key: Callable[[E], Hashable]
    handle: Callable[[Context, Sequence[E]], None]


@dataclass(frozen=True)
class On(Generic[E]):
    """A handler for a kind of event. It stores and enqueues, quickly, and is safe to run twice."""

    kind: EventKind[E]
    handle: Callable[[Context, E], None]
    together: Together[E] | None = None
    """A cheaper way to the same end, for events that come by the thousand."""


@dataclass(frozen=True)
class Area:
    events: tuple[On[Any], ...] = ()
    commands: tuple[Command[Any], ...] = ()
    tasks: tuple[Task[Any], ...] = ()
    sweeps: tuple[Task[[]], ...] = ()
    """Run periodically and on installation, after the index of open pull requests is brought up to date."""
    status: StatusHooks = field(default_factory=StatusHooks)
    files: tuple[ConfigFile[Any], ...] = ()
    """Checked by `check-config`, and on pull requests that change them."""
