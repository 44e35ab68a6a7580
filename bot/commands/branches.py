"""What the commands that change a branch have in common."""

from bot.commands.context import CommandContext
from bot.model.merging import Request
from bot.model.pulls import Pull, Role
from bot.policy.ciflow import author_controls_head


def request_of(ctx: CommandContext) -> Request:
    return Request(ctx.key, ctx.user, ctx.utterance.written_at, ctx.utterance.html_url)


def require_own_branch_or_write(ctx: CommandContext, pull: Pull) -> None:
    """Anyone can open a pull request from any branch, so being its author is not enough."""
    if not (pull.from_fork and pull.author == ctx.user and author_controls_head(pull)):
        ctx.require(Role.WRITE, "changing a branch outside your own fork")
