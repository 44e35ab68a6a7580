"""Undoes a landed pull request, by a pull request or by a push."""

from dataclasses import replace

from bot.comments import reverting
from bot.comments.commit_messages import revert_message, revert_signature, revert_title
from bot.comments.replies import addressed
from bot.comments.text import code
from bot.git.mirror import Mirror, PushRefused, RefMoved
from bot.model.errors import Refusal, TryLater
from bot.model.events import PullEvent
from bot.model.merging import Request
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.exported import exported_revision
from bot.policy.reverts import revert_branch, reverted_by
from bot.store.reverts import Reverts
from bot.tasks.context import Context
from bot.tasks.landings import find_landing, landed_together
from bot.tasks.task import task


@task(lock="land/{base}", priority=Priority.COMMAND)
def revert_pull(
    ctx: Context, *, number: int, base: str, request: Request, category: str, reason: str
) -> None:
    """`base` only names the lock: where the pull request landed is looked up afresh."""
    try:
        with ctx.mirror() as mirror:
            answer = _Revert(ctx, mirror, ctx.pull(number), request, category, reason).make()
    except Refusal as refusal:
        answer = addressed(request.by, f"**Not reverted**: {refusal}")
    ctx.reply(number, request.key, answer)


def propose_revert(ctx: Context, pull: Pull, request: Request, category: str, reason: str) -> Pull | None:
    """Opens the revert of a landed pull request, whatever `revert.push` says. None in shadow mode.

    It returns the revert that is open, or else the one made for this request's `url`, even if someone has
    since merged or closed it. A conflict, or nothing to revert, is a `Refusal`.
    """
    earlier = ctx.github.pulls.where("all", branch=revert_branch(pull.number))
    asked_for = (one for one in earlier if reverting.asked(request) in one.body)
    if found := next((one for one in earlier if one.is_open), None) or next(asked_for, None):
        return found
    with ctx.mirror() as mirror:
        revert = _Revert(ctx, mirror, pull, request, category, reason)
        return revert.propose(revert.commit())


@task()
def announce_revert(ctx: Context, *, number: int, revert: int) -> None:
    ctx.reply(number, f"reverted:{revert}", reverting.landed(ctx.pull(number), ctx.pull(revert)))


def notice_landed_revert(ctx: Context, event: PullEvent) -> None:
    pull, original = event.pull, reverted_by(event.pull, ctx.github.login)
    if event.action == "closed" and pull.merged and original:
        ctx.enqueue(announce_revert.work(ctx.repo, number=original, revert=pull.number))


class _Revert:
    def __init__(
        self, ctx: Context, mirror: Mirror, pull: Pull, request: Request, category: str, reason: str
    ) -> None:
        landed = find_landing(ctx, mirror, pull)
        self._tip = mirror.fetch_branch(landed.branch)
        if not landed.commits or not mirror.is_ancestor(landed.commits[-1].sha, self._tip):
            raise Refusal(reverting.not_landed(pull, landed.branch))
        self._ctx, self._mirror, self._landed = ctx, mirror, landed.commits
        self._pull = replace(pull, base_ref=landed.branch)
        self._branch = revert_branch(pull.number)
        self._why = request, category, reason
        described = (pull.body, *(commit.message for commit in landed.commits))
        self._revision = next(filter(None, map(exported_revision, described)), None)
        self._together = landed_together(ctx, mirror, pull, landed)
        self._warnings = reverting.warnings(self._revision, self._together)

    def make(self) -> str:
        """What to say of it."""
        ctx, pull, why = self._ctx, self._pull, self._why
        signature = revert_signature(why[0])
        since = self._mirror.log(self._tip, exclude=[self._landed[-1].sha])
        if done := next((commit for commit in since if signature in commit.message), None):
            return reverting.pushed(pull, done.sha, *why) + self._warnings
        if proposed := ctx.github.pulls.where("open", branch=self._branch):
            return reverting.opened(pull, proposed[0], *why) + self._warnings
        sha = self.commit()
        # Nobody asked to undo the other pull requests of a shared commit, so that waits for a review.
        pushes = ctx.config.revert.push and not self._together
        if pushes and self._push(sha):
            return reverting.pushed(pull, sha, *why) + self._warnings
        fallback = f"\n\n{reverting.push_refused(pull.base_ref)}" if pushes else ""
        return reverting.opened(pull, self.propose(sha), *why) + fallback + self._warnings

    def commit(self) -> str:
        ctx, base, tip = self._ctx, self._pull.base_ref, self._mirror.commit(self._tip)
        refuses = ctx.config.revert.refuse_exported
        if self._revision and (ctx.config.merge.refuse_exported if refuses is None else refuses):
            raise Refusal(reverting.refused_export(self._revision))
        tree = tip.tree
        for commit in reversed(self._landed):
            undone = self._mirror.revert(commit, tree)
            if not undone.clean:
                raise Refusal(reverting.conflict(base, undone.conflicts))
            tree = undone.tree
        if tree == tip.tree:
            raise Refusal(f"its changes are already gone from {code(base)}.")
        shas = [commit.sha for commit in self._landed]
        Reverts(ctx.db, ctx.repo).add(self._pull, shas, *self._why)
        message = revert_message(ctx.repo, self._pull, shas, *self._why)
        return self._mirror.make_commit(
            tree, [tip.sha], message, author=ctx.committer, committer=ctx.committer
        )

    def propose(self, sha: str) -> Pull | None:
        ctx, mirror, pull, ref = self._ctx, self._mirror, self._pull, f"refs/heads/{self._branch}"
        # A crash or a closed proposal leaves the branch behind. Only our own commit may be replaced.
        left = mirror.remote_tip(ref)
        if left and mirror.commit(mirror.fetch_commit(left)).committer.email != ctx.committer.email:
            raise Refusal(f"{code(self._branch)} holds someone else's work. Delete it, then ask again.")
        mirror.push(sha, ref, create=left is None, lease=left)
        body = reverting.description(ctx.repo, pull, *self._why) + self._warnings
        return ctx.github.pulls.create(revert_title(pull), body, branch=self._branch, base=pull.base_ref)

    def _push(self, sha: str) -> bool:
        try:
            self._mirror.push(sha, f"refs/heads/{self._pull.base_ref}")
        except RefMoved:
            raise TryLater(f"{self._pull.base_ref} moved during the revert") from None
        except PushRefused:
            return False
        return True
