"""`revert`."""

from dataclasses import dataclass

from bot.commands.branches import request_of
from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.comments.reverting import CATEGORIES
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.tasks.landings import landing_branch
from bot.tasks.merging.revert import revert_pull


@dataclass(frozen=True)
class RevertArgs:
    reason: str = argument(
        "-m", "--message", required=True, phrase=True, help="What it broke, for its author and the record."
    )
    category: str = argument(
        "-c",
        "--classification",
        required=True,
        choices=tuple(CATEGORIES),
        help="; ".join(f"`{name}`: {meaning}" for name, meaning in CATEGORIES.items()) + ".",
    )


@command(
    RevertArgs,
    needs=Role.WRITE,
    example='revert -m "breaks the Arm tests on trunk" -c nosignal',
    enabled=lambda ctx: ctx.config.revert.enabled,
)
def revert(ctx: CommandContext, args: RevertArgs) -> None:
    """Undo this pull request after it has landed."""
    if not any(map(str.isalnum, args.reason)):
        raise UsageError("-m needs a reason")
    pull = ctx.pull(ctx.number)
    if pull.is_open:
        raise Refusal("this pull request has not been merged, so there is nothing to revert.")
    ctx.enqueue(
        revert_pull.work(
            ctx.repo,
            number=pull.number,
            base=landing_branch(ctx, pull),
            request=request_of(ctx),
            category=args.category,
            reason=args.reason,
        )
    )
