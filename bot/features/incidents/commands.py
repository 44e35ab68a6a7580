"""`bisect`."""

from dataclasses import dataclass

from bot.commands.branches import request_of
from bot.commands.context import CommandContext
from bot.commands.grammar import argument, command
from bot.features.incidents.tasks.tracking import search_by_hand
from bot.model.pulls import Role


@dataclass(frozen=True)
class BisectArgs:
    job: str = argument(phrase=True, metavar="JOB", help="Its name, or a part of that.")


@command(BisectArgs, needs=Role.WRITE, example="bisect trunk / models", on_issues=True, needs_server=True)
def bisect(ctx: CommandContext, args: BisectArgs) -> None:
    """Search for the commit that broke a job on trunk."""
    ctx.enqueue(search_by_hand.work(ctx.repo, number=ctx.number, request=request_of(ctx), job=args.job))
