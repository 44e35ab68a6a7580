"""Takes one line to its command, and is the one place that checks who may run it."""

from collections.abc import Iterable, Sequence
from typing import Any

from bot.commands import help
from bot.commands.context import CommandContext
from bot.commands.grammar import Command, UsageError
from bot.commands.label import spell
from bot.commands.scanning import Quoted, words
from bot.comments import replies
from bot.comments.text import code
from bot.model.errors import Refusal
from bot.model.spelling import nearest

_HELP_FLAGS = ("-h", "--help")
_LINE_LIMIT = 2000


class Dispatcher:
    def __init__(self, commands: Iterable[Command[Any]]) -> None:
        self.commands = tuple(commands)
        self._by_name = {name: one for one in self.commands for name in (one.name, *one.aliases)}

    def run(self, ctx: CommandContext, line: str) -> None:
        if len(line) > _LINE_LIMIT:
            raise Refusal(f"a command can have at most {_LINE_LIMIT:,} characters.")
        first, *rest = words(line)
        name = first.lower().rstrip(".!?")
        if name in ("help", *_HELP_FLAGS):
            self._help(ctx, rest[0].lower() if rest else None)
        elif name not in self._by_name:
            raise Refusal(replies.unknown_command(ctx.bot_name, first, self._guess(ctx, [first, *rest])))
        elif guess := self._meant_as_a_label(ctx, name, rest):
            raise Refusal(replies.unknown_command(ctx.bot_name, f"{first} {rest[0]}", guess))
        elif any(word in _HELP_FLAGS and not isinstance(word, Quoted) for word in rest):
            self._help(ctx, name)
        else:
            _run(ctx, self._by_name[name], rest)

    def _help(self, ctx: CommandContext, topic: str | None) -> None:
        roles = ctx.config.commands.roles
        if topic in self._by_name:
            ctx.say(help.details(ctx.bot_name, self._by_name[topic], roles))
        else:
            ctx.say(help.overview(ctx.bot_name, (one for one in self.commands if _is_on(ctx, one)), roles))

    def _meant_as_a_label(self, ctx: CommandContext, name: str, rest: Sequence[str]) -> str | None:
        """`release notes: arm` starts with a command's name, but goes on with none of its subcommands."""
        declared = [one.metadata for one in self._by_name[name].arguments[:1] if not one.metadata["flags"]]
        choices = declared[0]["options"].get("choices") if declared else None
        if not (choices and rest) or rest[0].lower() in choices or rest[0].startswith("-"):
            return None
        guess = self._guess(ctx, [name, *rest])
        return guess if guess and guess.startswith("label ") else None

    def _guess(self, ctx: CommandContext, typed: Sequence[str]) -> str | None:
        """The line that was probably meant."""
        names = [name for name, one in self._by_name.items() if _is_on(ctx, one)] + ["help"]
        if len(typed) > 1 and (joined := f"{typed[0]}-{typed[1]}".lower()) in names:
            return _retype([joined, *typed[2:]])
        spelled = spell(typed[:20], ctx.github.issues.repository_labels())
        as_labels = _retype(["label", *map(Quoted, spelled.labels)]) if spelled.labels else None
        if as_labels and not spelled.unclear:
            return as_labels
        similar = nearest(typed[0], names, cutoff=75)
        # `release notes: new` is a label, though its first word is close to `rebase`.
        looks_like_label = "/" in typed[0] or any(":" in word for word in typed[:2])
        if looks_like_label and similar not in (["label"], ["unlabel"]):
            return _retype(["label", *typed])
        return _retype([*similar, *typed[1:]]) if similar else None


def _run(ctx: CommandContext, command: Command[Any], typed: Sequence[str]) -> None:
    name = code(command.name)
    if not _is_on(ctx, command):
        raise Refusal(f"{name} is turned off in this repository.")
    if command.needs_server and ctx.settings.serverless:
        raise Refusal(f"{name} needs the bot's server: the Action remembers nothing between events.")
    if not (ctx.utterance.thread.is_pull or command.on_issues):
        raise Refusal(f"{name} works on pull requests, not on issues.")
    ctx.require(help.required_role(command, ctx.config.commands.roles), name)
    try:
        args = command.parse(typed)
        for flag, role in command.guarded_arguments(args):
            ctx.require(role, code(f"{command.name} {flag}"))
        command.run(ctx, args)
    except UsageError as error:
        raise Refusal(replies.misused(str(error), ctx.bot_name, command.usage, command.example)) from None


def _is_on(ctx: CommandContext, command: Command[Any]) -> bool:
    return command.name not in ctx.config.commands.disabled and command.enabled(ctx)


def _retype(typed: Sequence[str]) -> str:
    return " ".join(f'"{word}"' if isinstance(word, Quoted) else word for word in typed)
