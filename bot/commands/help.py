"""Help, generated from the commands' declarations."""

from collections.abc import Iterable, Mapping
from typing import Any

from bot.commands.grammar import Command, spelling
from bot.comments.replies import ROLE_NAMES
from bot.comments.text import cell, code, listing
from bot.model.pulls import Role


def required_role(command: Command[Any], raised: Mapping[Any, str]) -> Role:
    """A repository can raise the role that a command needs, but not lower it."""
    return max(command.needs, Role[raised.get(command.name, "anyone").upper()])


def command_table(commands: Iterable[Command[Any]], raised: Mapping[Any, str]) -> str:
    """Who may do what."""
    rows = [
        f"| {cell(code(command.usage))} | {command.summary} | {_who(command, raised)} |"
        for command in sorted(commands, key=lambda command: command.name)
    ]
    return "\n".join(["| Command | What it does | Who may |", "|---|---|---|", *rows])


def overview(bot: str, commands: Iterable[Command[Any]], raised: Mapping[Any, str]) -> str:
    return (
        f"start a line with {code(f'@{bot}')} and one of these. {code(f'@{bot} help COMMAND')} says more.\n\n"
        f"{command_table(commands, raised)}\n\nHere, a contributor is {ROLE_NAMES[Role.CONTRIBUTOR]}."
    )


def details(bot: str, command: Command[Any], raised: Mapping[Any, str]) -> str:
    lines = [f"{code(f'@{bot} {command.usage}')}", "", f"{command.summary} Who may: {_who(command, raised)}."]
    if command.aliases:
        lines += [f"Also spelled {listing(map(code, command.aliases), 'or')}."]
    lines += ["", *(f"- {code(spelling(one))}: {one.metadata['help']}" for one in command.arguments)]
    return "\n".join([*lines, "", f"Example: {code(f'@{bot} {command.example}')}"])


def _who(command: Command[Any], raised: Mapping[Any, str]) -> str:
    role = required_role(command, raised)
    guarded = [
        f"{code(one.metadata['flags'][0])}: {one.metadata['needs'].name.lower()}"
        for one in command.arguments
        if (one.metadata["needs"] or Role.ANYONE) > role
    ]
    return "; ".join([role.name.lower(), *guarded])
