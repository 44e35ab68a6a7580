"""Asks GitHub about a pull request once, rather than on every refresh."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from bot.model.pulls import ChangedFiles, Pull
from bot.store.facts import Facts
from bot.tasks.context import Context

T = TypeVar("T")


@dataclass(frozen=True)
class Fact(Generic[T]):
    topic: str
    shape: type[T]

    def get(self, ctx: Context, number: int, basis: object) -> T | None:
        stored = Facts(ctx.db, ctx.repo, number).get(self.topic, _digest(ctx, basis))
        return None if stored is None else self._adapter.validate_python(stored)

    def put(self, ctx: Context, number: int, basis: object, value: T) -> None:
        stored = self._adapter.dump_python(value, mode="json")
        Facts(ctx.db, ctx.repo, number).put(self.topic, _digest(ctx, basis), stored, ctx.now())

    def recall(self, ctx: Context, number: int, basis: object, find_out: Callable[[], T]) -> T:
        value = self.get(ctx, number, basis)
        if value is None:
            value = find_out()
            self.put(ctx, number, basis, value)
        return value

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.shape)


_FILES = Fact("files", ChangedFiles)


def changed_files(ctx: Context, pull: Pull) -> ChangedFiles:
    return _FILES.recall(
        ctx, pull.number, (pull.head_sha, pull.base_ref), lambda: ctx.github.pulls.files(pull.number)
    )


def _digest(ctx: Context, basis: object) -> str:
    # What shadow mode noted as done was not done.
    return hashlib.sha256(ascii((ctx.settings.shadow, basis)).encode()).hexdigest()[:32]
