"""What reads are answered from: the state as it was a few seconds ago."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from bot.sim.state.refs import Push, Refs

_T = TypeVar("_T")
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Replica:
    """With no lag, it keeps nothing and shows everything as it is."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        self.lag = timedelta()
        self._now = now
        self._versions: dict[int, list[tuple[datetime, Any]]] = {}
        self._pushes: defaultdict[int, list[tuple[datetime, Push]]] = defaultdict(list)

    def fall_behind(self, seconds: float, existing: Iterable[Any]) -> None:
        self.lag = timedelta(seconds=seconds)
        self._versions = {thing.id: [(_LONG_AGO, _frozen(thing))] for thing in existing}
        self._pushes.clear()

    def note(self, thing: Any) -> None:
        """`thing` has just been made or changed."""
        if self.lag:
            versions = self._versions.get(thing.id, [])
            shown = [version for version in versions if self._has_arrived(version[0])]
            self._versions[thing.id] = [*shown[-1:], *versions[len(shown) :], (self._now(), _frozen(thing))]

    def note_push(self, refs: Refs, push: Push) -> None:
        if self.lag:
            self._pushes[id(refs)].append((self._now(), push))

    def listed(self, things: Iterable[_T]) -> list[_T]:
        """What is too new is left out."""
        return [shown for thing in things if (shown := self._version(thing)) is not None]

    def fetched(self, thing: _T) -> _T:
        """What is asked for by its id is never missing, though it may be out of date."""
        return self._version(thing) or thing

    def refs(self, refs: Refs) -> dict[str, str]:
        shown: dict[str, str | None] = dict(refs)
        for at, push in reversed(self._pushes[id(refs)]):
            if not self._has_arrived(at):
                shown[push.ref] = push.before
        return {name: sha for name, sha in sorted(shown.items()) if sha}

    def _version(self, thing: Any) -> Any:
        versions = self._versions.get(thing.id)
        if not versions or self._has_arrived(versions[-1][0]):
            return thing
        return next((version for at, version in reversed(versions) if self._has_arrived(at)), None)

    def _has_arrived(self, changed_at: datetime) -> bool:
        return changed_at <= self._now() - self.lag


def _frozen(thing: _T) -> _T:
    frozen = copy(thing)
    parts = vars(frozen)
    parts |= {name: copy(part) for name, part in parts.items() if isinstance(part, list | dict)}
    if "attempts" in parts:
        parts["attempts"] = [copy(attempt) for attempt in parts["attempts"]]
    return frozen
