"""`rebase`."""

from dataclasses import dataclass

from bot.commands.branches import request_of, require_own_branch_or_write
from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.comments.text import code
from bot.git.names import is_ref_name
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.store.merges import Heads
from bot.tasks.merging.rebase import default_target, rebase_pull


@dataclass(frozen=True)
class RebaseArgs:
    stable: bool = argument(
        "-s", "--stable", action="store_true", help="Onto `viable/strict`, the default if it exists."
    )
    branch: str | None = argument("-b", "--branch", metavar="BRANCH", help="Onto this branch.")


@command(
    RebaseArgs,
    needs=Role.CONTRIBUTOR,
    example="rebase -b main",
    enabled=lambda ctx: ctx.config.rebase.enabled,
)
def rebase(ctx: CommandContext, args: RebaseArgs) -> None:
    """Rebase the branch. One outside your own fork needs write access."""
    if args.stable and args.branch is not None:
        raise UsageError("give either -s or -b, not both")
    pull = ctx.pull(ctx.number)
    require_own_branch_or_write(ctx, pull)
    if ctx.key in Heads(ctx.db, ctx.repo, ctx.number).rebases():
        return  # Run again after a crash, and its task has already started.
    typed = ctx.config.viable_strict.branch if args.stable else args.branch
    onto = default_target(ctx, pull) if typed is None else existing_branch(ctx, typed)
    ctx.enqueue(
        rebase_pull.work(ctx.repo, number=pull.number, sha=pull.head_sha, onto=onto, request=request_of(ctx))
    )


def existing_branch(ctx: CommandContext, typed: str) -> str:
    if not is_ref_name(typed) or ctx.github.contents.ref(f"heads/{typed}") is None:
        raise Refusal(f"this repository has no branch {code(typed)}.")
    return str(typed)
