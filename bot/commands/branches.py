"""What the commands that change a branch have in common."""

from bot.commands.context import CommandContext
from bot.model.errors import Refusal
from bot.model.merging import Request
from bot.model.pulls import Pull, Role
from bot.policy.ciflow import author_controls_head
from bot.tasks.merging.heads import is_unchanged_since


def request_of(ctx: CommandContext) -> Request:
    return Request(ctx.key, ctx.user, ctx.utterance.written_at, ctx.utterance.html_url)


def require_own_branch_or_write(ctx: CommandContext, pull: Pull) -> None:
    """Anyone can open a pull request from any branch, so being its author is not enough."""
    if not (pull.from_fork and pull.author == ctx.user and author_controls_head(pull)):
        ctx.require(Role.WRITE, "changing a branch outside your own fork")


def require_unchanged(ctx: CommandContext, pull: Pull) -> None:
    if not is_unchanged_since(ctx, pull, ctx.utterance):
        raise Refusal(
            "I cannot be sure that this pull request is still as it was when you asked: a push may have "
            "followed your command. Look at its latest commit, then ask again."
        )
