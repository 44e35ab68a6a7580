"""Declares commands. Parsing, usage and help all come from the same declaration."""

import argparse
import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, Generic, NoReturn, TypeVar

from bot.commands.context import CommandContext
from bot.model.pulls import Role
from bot.model.spelling import nearest
from bot.tasks.context import Context

A = TypeVar("A")


class UsageError(Exception):
    """The words do not fit the command. The message is plain text."""


@dataclass(frozen=True)
class NoArgs:
    pass


def argument(
    *flags: str,
    help: str,
    needs: Role | None = None,
    phrase: bool = False,
    optional: bool = False,
    **options: Any,
) -> Any:
    """A field of a command's arguments; positional without `flags`. `options` are argparse's.

    `needs` is the role that giving it takes. A `phrase` is free text, quoted or not. An `optional`
    switch has a default in the class too, so that adding it breaks no caller.
    """
    metadata = {"flags": flags, "help": help, "needs": needs, "phrase": phrase, "options": options}
    return field(default=False, metadata=metadata) if optional else field(metadata=metadata)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


@dataclass(frozen=True)
class Command(Generic[A]):
    run: Callable[[CommandContext, A], None]
    args: type[A]
    needs: Role
    example: str
    aliases: tuple[str, ...]
    on_issues: bool
    enabled: Callable[[Context], bool]
    needs_server: bool = False

    @property
    def name(self) -> str:
        return self.example.split()[0]

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.run) or "").partition("\n")[0]

    @property
    def arguments(self) -> tuple[Field[Any], ...]:
        return fields(self.args)  # type: ignore[arg-type]

    @property
    def usage(self) -> str:
        return " ".join([self.name, *map(_usage, self.arguments)])

    def parse(self, words: Sequence[str]) -> A:
        parser = _Parser(add_help=False, allow_abbrev=False)
        for declared in self.arguments:
            flags, options = declared.metadata["flags"], dict(declared.metadata["options"])
            if declared.metadata["phrase"]:
                options.setdefault("nargs", "+")
            if "choices" in options:
                options.setdefault("type", str.lower)
            if flags:
                options["dest"] = declared.name
            parser.add_argument(*flags or [declared.name], **options)
        parsed, extra = parser.parse_known_intermixed_args(words)
        if extra:
            guess = nearest(
                extra[0], (flag for a in self.arguments for flag in a.metadata["flags"]), cutoff=70
            )
            raise UsageError(f"unexpected '{extra[0]}'" + (f"; perhaps {guess[0]}" if guess else ""))
        values = vars(parsed)
        for declared in self.arguments:
            if declared.metadata["flags"] and _lacks_value(values[declared.name]):
                raise UsageError(f"{declared.metadata['flags'][0]} needs a value")
            if declared.metadata["phrase"] and isinstance(values[declared.name], list):
                values[declared.name] = " ".join(values[declared.name])
        return self.args(**values)

    def guarded_arguments(self, args: A) -> list[tuple[str, Role]]:
        """The given flags that take a role of their own."""
        return [
            (declared.metadata["flags"][0], declared.metadata["needs"])
            for declared in self.arguments
            if declared.metadata["needs"] and getattr(args, declared.name) not in (None, False)
        ]


def command(
    args: type[A],
    *,
    needs: Role,
    example: str,
    aliases: tuple[str, ...] = (),
    on_issues: bool = False,
    enabled: Callable[[Context], bool] = lambda _ctx: True,
    needs_server: bool = False,
) -> Callable[[Callable[[CommandContext, A], None]], Command[A]]:
    """For a function that is safe to run twice. The example's first word is the command's name."""
    return lambda function: Command(function, args, needs, example, aliases, on_issues, enabled, needs_server)


def spelling(declared: Field[Any]) -> str:
    """An argument as help shows it, such as `--onto|--into BRANCH`."""
    options = declared.metadata["options"]
    value = options.get("metavar") or "|".join(options.get("choices", ())) or declared.name.upper()
    flags = "|".join(declared.metadata["flags"])
    if options.get("action") == "store_true":
        return flags
    if options.get("nargs") in ("+", "*") and not declared.metadata["phrase"]:
        value += "..."
    if flags and options.get("nargs") in ("?", "*"):
        value = f"[{value}]"
    return f"{flags} {value}".strip()


def _lacks_value(parsed: object) -> bool:
    """Some releases of argparse turn `--flag=--` into an empty list, whatever the flag takes."""
    return isinstance(parsed, list) and (not parsed or [] in parsed)


def _usage(declared: Field[Any]) -> str:
    options = declared.metadata["options"]
    required = (
        options.get("required") if declared.metadata["flags"] else options.get("nargs") not in ("?", "*")
    )
    return spelling(declared) if required else f"[{spelling(declared)}]"
