"""`viable-strict`."""

from bot.commands.branches import request_of
from bot.commands.context import CommandContext
from bot.commands.grammar import NoArgs, command
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.tasks.merging.viable import explain_viable_strict


@command(
    NoArgs,
    needs=Role.CONTRIBUTOR,
    example="viable-strict",
    aliases=("viable/strict",),
    on_issues=True,
    enabled=lambda ctx: ctx.config.viable_strict.enabled,
)
def viable_strict(ctx: CommandContext, _args: NoArgs) -> None:
    """Say how far viable/strict lags, and what holds it back."""
    if not ctx.config.viable_strict.maintained:
        raise Refusal(
            "I do not keep that branch here: `viable_strict.requires` in `.github/lamplighter.yml` "
            "names no workflow."
        )
    ctx.enqueue(explain_viable_strict.work(ctx.repo, number=ctx.number, request=request_of(ctx)))
