"""Replies about commands in general."""

from bot.comments.text import code, mention, text
from bot.model.pulls import Role

ROLE_NAMES = {
    Role.ANYONE: "anyone",
    Role.CONTRIBUTOR: "the author, a past contributor or someone with triage access",
    Role.TRIAGE: "someone with triage access",
    Role.WRITE: "someone with write access",
    Role.MAINTAIN: "a maintainer of the repository",
    Role.ADMIN: "an administrator of the repository",
}


def addressed(user: str, body: str) -> str:
    return f"{mention(user)} {body}"


def needs_role(what: str, role: Role) -> str:
    """`what` is already escaped."""
    return f"{what} is for {ROLE_NAMES[role]}."


def unknown_command(bot: str, typed: str, guess: str | None) -> str:
    advice = f"Did you mean {code(f'@{bot} {guess}')}?" if guess else f"{code(f'@{bot} help')} lists them."
    return f"{code(typed, 60)} is not a command. {advice}"


def misused(problem: str, bot: str, usage: str, example: str) -> str:
    return f"{text(problem)}.\n\nUsage: {code(f'@{bot} {usage}')}\nExample: {code(f'@{bot} {example}')}"


def command_failed(line: str, reason: str) -> str:
    return f"{code(line, 100)} failed and was not completed: {text(reason, 600)}"


def gave_up(task: str, reason: str) -> str:
    return (
        f"I gave up on {code(task)} here after several tries: {text(reason, 600)}\n\n"
        "The work is kept, and whoever runs this bot can retry it with `lamplighter tasks retry`."
    )


def describe_fault(error: Exception) -> str:
    """Only the kind: the message of an unforeseen error could hold anything, and it is in the log."""
    return f"an internal error ({type(error).__name__}); the bot's log has the details"
