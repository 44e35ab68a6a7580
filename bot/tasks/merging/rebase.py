"""Rebases a pull request's branch, and pushes it with a lease."""

from bot.comments import rebasing
from bot.comments.replies import addressed
from bot.git.mirror import Mirror, Token
from bot.git.rebasing import COMMIT_LIMIT, Stop, Stopped, replay
from bot.github.merging import Merging
from bot.model.errors import Refusal
from bot.model.merging import Rebase, Request
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.ciflow import workflows_approved
from bot.policy.ghstack import has_stack_branch
from bot.store.merges import Heads
from bot.tasks.approval import commit_is_approved
from bot.tasks.context import Context
from bot.tasks.landings import landing_branch
from bot.tasks.merging.stacks import for_stack
from bot.tasks.task import task


@task(lock="rebase/{number}", priority=Priority.COMMAND)
def rebase_pull(ctx: Context, *, number: int, sha: str, onto: str, request: Request) -> None:
    pull = ctx.pull(number)
    if has_stack_branch(pull):
        ctx.enqueue(for_stack(rebase_pull.work(ctx.repo, number=number, sha=sha, onto=onto, request=request)))
        return
    try:
        made = rebase_branch(ctx, pull, sha, onto, request.key)
    except Refusal as refusal:
        answer = f"**Not rebased**: {refusal}"
    else:
        bot = ctx.config.commands.mentions[0]
        answer = rebasing.rebased(pull, made) if made else rebasing.up_to_date(pull, onto, bot)
    ctx.reply(number, request.key, addressed(request.by, answer))


def default_target(ctx: Context, pull: Pull) -> str:
    """viable/strict follows the default branch, so it is no place for a pull request against another."""
    stable, base = ctx.config.viable_strict.branch, landing_branch(ctx, pull)
    on_trunk = base == ctx.repository.default_branch
    return stable if on_trunk and ctx.github.contents.ref(f"heads/{stable}") else base


def check_rewritable(ctx: Context, pull: Pull) -> None:
    """Refuses a branch that the bot must not change, whoever asks."""
    if not pull.is_open:
        raise Refusal("this pull request is closed.")
    if pull.head_repo is None:
        raise Refusal(rebasing.FORK_GONE)
    shared = (ctx.repository.default_branch, ctx.config.viable_strict.branch)
    if not pull.from_fork and (
        pull.head_ref in shared or Merging(ctx.github.api).is_protected(pull.head_ref)
    ):
        raise Refusal(rebasing.shared_branch(pull.head_ref))
    if pull.from_fork and not pull.maintainer_can_modify:
        raise Refusal(rebasing.FORK_CLOSED)
    if pull.from_fork and _may_be_held(ctx, pull):
        raise Refusal(rebasing.FORK_UNAPPROVED)


def rebase_branch(
    ctx: Context, pull: Pull, sha: str, onto: str, key: str, *, for_merge: bool = False
) -> Rebase | None:
    """Replaces the head `sha` with its rebase. None if it needs none. A rerun with `key` changes no more."""
    heads = Heads(ctx.db, ctx.repo, pull.number)
    earlier = heads.rebases().get(key)
    if earlier and earlier.after == pull.head_sha:
        return earlier
    if pull.head_sha != sha:
        raise Refusal("the branch changed after the command was given, so I left it alone.")
    check_rewritable(ctx, pull)
    url, token = (pull.head_clone_url, _fork_token(ctx)) if pull.from_fork else (None, None)
    with ctx.mirror() as mirror:
        # GitHub shows a push on its pull request only after a while, so the earlier one may have arrived.
        resumable = earlier and mirror.resolve(earlier.after)
        rebase = earlier if resumable else _replayed(ctx, mirror, pull, onto)
        if rebase is None:
            return None
        if for_merge and not rebase.keeps_approvals:
            raise Refusal(rebasing.outside_base(onto, pull.base_ref))
        heads.save_rebase(key, rebase, ctx.now())
        mirror.push(rebase.after, f"refs/heads/{pull.head_ref}", lease=sha, url=url, token=token)
    return rebase


def _may_be_held(ctx: Context, pull: Pull) -> bool:
    """GitHub may not hold the workflows of a commit that we push, so the head must already be let through."""
    actions = ctx.github.actions
    running_freely = workflows_approved(
        actions.runs(head_sha=pull.head_sha), lambda _: False, trust_unheld=True
    )
    return not running_freely and actions.in_use() and not commit_is_approved(ctx, pull)


def _replayed(ctx: Context, mirror: Mirror, pull: Pull, onto: str) -> Rebase | None:
    target, base = mirror.fetch_branch(onto), mirror.fetch_branch(pull.base_ref)
    head = mirror.fetch_commit(pull.head_sha)
    after = new_head(replay(mirror, head, base=base, onto=target, committer=ctx.committer), onto)
    return Rebase(head, after, onto, keeps_approvals=mirror.is_ancestor(target, base)) if after else None


def new_head(replayed: str | Stopped, onto: str) -> str | None:
    """None if the branch needs no rebase. Any other stop is a `Refusal`."""
    match replayed:
        case str(after):
            return after
        case Stopped(Stop.CONFLICT, commit, paths) if commit:
            raise Refusal(rebasing.conflict(commit, paths, onto))
        case Stopped(Stop.EDITED_MERGE, commit) if commit:
            raise Refusal(rebasing.edited_merge(commit))
        case Stopped(Stop.EMPTY):
            raise Refusal(rebasing.EMPTY)
        case Stopped(Stop.TOO_LONG):
            raise Refusal(rebasing.too_long(COMMIT_LIMIT))
        case _:
            return None


def _fork_token(ctx: Context) -> Token | None:
    """None means the bot's own token, which will do if it is a user's."""
    if ctx.settings.fork_token:
        return ctx.settings.fork_token.get_secret_value
    if ctx.github.login.endswith("[bot]"):
        raise Refusal(rebasing.NO_FORK_TOKEN)
    return None
