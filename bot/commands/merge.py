"""`merge`."""

from dataclasses import dataclass
from datetime import timedelta

from bot.commands.branches import request_of, require_own_branch_or_write, require_unchanged
from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.commands.rebase import existing_branch
from bot.comments.text import listing
from bot.model.errors import Refusal
from bot.model.merging import Merge
from bot.model.pulls import Pull, Role
from bot.policy.ghstack import has_stack_branch
from bot.store.merges import Merges
from bot.tasks.landings import landing_branch
from bot.tasks.merging.merge import wake
from bot.tasks.merging.readiness import check_mergeable_here, merging_is_on
from bot.tasks.merging.rebase import default_target
from bot.tasks.merging.waiting import waiting_merges


@dataclass(frozen=True)
class MergeArgs:
    force: str | None = argument(
        "-f",
        "--force",
        phrase=True,
        metavar="REASON",
        needs=Role.WRITE,
        help="Do not wait for CI. An approval is still needed, and the reason is recorded.",
    )
    ignore_current: bool = argument(
        "-i",
        "--ignore-current",
        action="store_true",
        needs=Role.WRITE,
        help="Ignore the jobs that have failed so far, but wait for the rest.",
    )
    rebase: str | None = argument(
        "-r", "--rebase", nargs="?", const="", metavar="BRANCH", help="Rebase first, as `rebase` would."
    )
    cancel: bool = argument("--cancel", action="store_true", help="Cancel the merge that is waiting.")


@command(MergeArgs, needs=Role.CONTRIBUTOR, example="merge", enabled=merging_is_on)
def merge(ctx: CommandContext, args: MergeArgs) -> None:
    """Merge this commit once nothing blocks it. Someone else's pull request needs write access."""
    _check_combination(args)
    if ctx.user != ctx.utterance.thread.author:
        ctx.require(Role.WRITE, "`merge` on someone else's pull request")
    earlier = [waiting.merge for waiting in waiting_merges(ctx, ctx.number)]
    store = Merges(ctx.db, ctx.repo)
    if store.knows(ctx.key):
        return  # Run again after a crash.
    wanted = None if args.cancel else _plan(ctx, ctx.pull(ctx.number), args)
    if not (wanted or earlier):
        if above := store.above(ctx.number):
            where = listing(f"#{one.number}" for one in above)
            raise Refusal(f"the merge that would land this is waiting in {where}. Cancel it there.")
        raise Refusal("no merge is waiting here.")
    # Each merge's own task answers, since only it can know that a withdrawal came in time.
    with ctx.db.write():
        for one in earlier:
            store.withdraw(one.request.key, request_of(ctx))
            wake(ctx, one)
        if wanted:
            store.add(wanted)
            wake(ctx, wanted)


def _check_combination(args: MergeArgs) -> None:
    if args.force is not None and args.ignore_current:
        raise UsageError("give either -f or -i, not both")
    if args.force is not None and not any(map(str.isalnum, args.force)):
        raise UsageError("-f needs a reason")
    if args.cancel and (args.force or args.ignore_current or args.rebase is not None):
        raise UsageError("--cancel takes no other option")


def _plan(ctx: CommandContext, pull: Pull, args: MergeArgs) -> Merge:
    check_mergeable_here(ctx, pull)
    if pull.base_ref != ctx.repository.default_branch:
        ctx.require(Role.WRITE, "merging into a branch other than the default")
    require_unchanged(ctx, pull)
    return Merge(
        request=request_of(ctx),
        number=pull.number,
        base=landing_branch(ctx, pull),
        stack_base=pull.base_ref if has_stack_branch(pull) else None,
        sha=pull.head_sha,
        deadline=ctx.utterance.written_at + timedelta(hours=ctx.config.merge.time_limit_hours),
        force_reason=args.force,
        ignores_failures=args.ignore_current,
        rebase_onto=None if args.rebase is None else _rebase_target(ctx, pull, args.rebase),
    )


def _rebase_target(ctx: CommandContext, pull: Pull, typed: str) -> str:
    commands = ctx.config.commands
    if not ctx.config.rebase.enabled or "rebase" in commands.disabled:
        raise Refusal("`rebase` is turned off in this repository, and so is `merge -r`.")
    ctx.require(Role[commands.roles.get("rebase", "anyone").upper()], "`merge -r`")
    require_own_branch_or_write(ctx, pull)
    return existing_branch(ctx, typed) if typed else default_target(ctx, pull)
