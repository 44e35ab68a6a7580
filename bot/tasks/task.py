"""Declares a function as work that can be queued."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Concatenate, Generic, ParamSpec, get_type_hints

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from bot.model.work import Priority, Work
from bot.tasks.context import Context

P = ParamSpec("P")


@dataclass(frozen=True)
class Task(Generic[P]):
    run: Callable[Concatenate[Context, P], None]
    lock: str | None
    priority: Priority
    needs_server: bool = False

    @property
    def name(self) -> str:
        """Stored with queued work, as the arguments' names are, so neither may change lightly."""
        return self.run.__name__

    def work(self, repo: str, /, *args: P.args, **kwargs: P.kwargs) -> Work:
        lock = self.lock and self.lock.format(**kwargs)
        return Work(self.name, repo, to_jsonable_python(kwargs), lock, self.priority)

    def perform(self, ctx: Context, stored: dict[str, Any]) -> None:
        if self.needs_server and ctx.settings.serverless:
            return
        run: Callable[..., None] = self.run
        run(ctx, **{name: self._parameters[name].validate_python(value) for name, value in stored.items()})

    @cached_property
    def _parameters(self) -> dict[str, TypeAdapter[Any]]:
        hints = get_type_hints(self.run)
        return {name: TypeAdapter(hint) for name, hint in hints.items() if name not in ("ctx", "return")}


def task(
    *, lock: str | None = None, priority: Priority = Priority.REFRESH, needs_server: bool = False
) -> Callable[[Callable[Concatenate[Context, P], None]], Task[P]]:
    """For a function `(ctx, *, ...)` that is safe to run twice.

    `lock` is formatted with the arguments, as in `"pull/{number}"`. If there is an argument `number`, a
    refusal or a failure is reported on that issue or pull request. Work that `needs_server` rests on what
    the database remembers, so the Action leaves it out.
    """
    return lambda function: Task(function, lock, priority, needs_server)


def by_name(tasks: Iterable[Task[Any]]) -> dict[str, Task[Any]]:
    table: dict[str, Task[Any]] = {}
    for one in tasks:
        if table.setdefault(one.name, one) is not one:
            raise ValueError(f"two tasks are named {one.name}")
    return table
