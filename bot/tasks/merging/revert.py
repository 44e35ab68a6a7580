"""Undoes a landed pull request, by a pull request or by a push."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.comments import reverting
from bot.comments.commit_messages import revert_message, revert_signature, revert_title
from bot.comments.replies import addressed
from bot.comments.text import code
from bot.git.mirror import Mirror, PushRefused, RefMoved
from bot.model.commits import Commit
from bot.model.errors import Refusal, TryLater
from bot.model.events import PullEvent
from bot.model.merging import Request
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.store.reverts import Reverts
from bot.tasks.context import Context
from bot.tasks.releases.landing import landed_commits
from bot.tasks.task import task

_BRANCH = "lamplighter/revert-"


@task(lock="land/{base}", priority=Priority.COMMAND)
def revert_pull(
    ctx: Context, *, number: int, base: str, request: Request, category: str, reason: str
) -> None:
    pull = replace(ctx.pull(number), base_ref=base)
    try:
        with ctx.mirror() as mirror:
            answer = _Revert(ctx, mirror, pull, request, category, reason).make()
    except Refusal as refusal:
        answer = addressed(request.by, f"**Not reverted**: {refusal}")
    ctx.reply(number, request.key, answer)


@task()
def announce_revert(ctx: Context, *, number: int, revert: int) -> None:
    ctx.reply(number, f"reverted:{revert}", reverting.landed(ctx.pull(number), ctx.pull(revert)))


def notice_landed_revert(ctx: Context, event: PullEvent) -> None:
    pull, original = event.pull, re.fullmatch(rf"{_BRANCH}(\d{{1,9}})", event.pull.head_ref)
    if event.action == "closed" and pull.merged and original and pull.author == ctx.github.login:
        ctx.enqueue(announce_revert.work(ctx.repo, number=int(original[1]), revert=pull.number))


@dataclass(frozen=True)
class _Revert:
    ctx: Context
    mirror: Mirror
    pull: Pull
    request: Request
    category: str
    reason: str

    def make(self) -> str:
        """What to say of it."""
        ctx, pull, why = self.ctx, self.pull, (self.request, self.category, self.reason)
        tip = self.mirror.fetch_branch(pull.base_ref)
        landed = landed_commits(ctx, self.mirror, pull)
        if not landed or not self.mirror.is_ancestor(landed[-1].sha, tip):
            raise Refusal(f"this pull request has not landed on {code(pull.base_ref)}.")
        signature = revert_signature(self.request)
        since = self.mirror.log(tip, exclude=[landed[-1].sha])
        if done := next((commit for commit in since if signature in commit.message), None):
            return reverting.pushed(pull, done.sha, *why)
        if proposed := self._open_proposal():
            return reverting.opened(pull, proposed, *why)
        sha = self._commit(landed, self.mirror.commit(tip))
        Reverts(ctx.db, ctx.repo).add(pull, [commit.sha for commit in landed], *why)
        if ctx.config.revert.push and self._push(sha):
            return reverting.pushed(pull, sha, *why)
        fallback = f"\n\n{reverting.push_refused(pull.base_ref)}" if ctx.config.revert.push else ""
        return reverting.opened(pull, self._propose(sha), *why) + fallback

    @property
    def _branch(self) -> str:
        return f"{_BRANCH}{self.pull.number}"

    def _open_proposal(self) -> Pull | None:
        return next(iter(self.ctx.github.pulls.where("open", branch=self._branch)), None)

    def _commit(self, landed: Sequence[Commit], tip: Commit) -> str:
        tree, base = tip.tree, self.pull.base_ref
        for commit in reversed(landed):
            undone = self.mirror.revert(commit, tree)
            if not undone.clean:
                raise Refusal(reverting.conflict(base, undone.conflicts))
            tree = undone.tree
        if tree == tip.tree:
            raise Refusal(f"its changes are already gone from {code(base)}.")
        shas = [commit.sha for commit in landed]
        message = revert_message(self.ctx.repo, self.pull, shas, self.request, self.category, self.reason)
        bot = self.ctx.committer
        return self.mirror.make_commit(tree, [tip.sha], message, author=bot, committer=bot)

    def _push(self, sha: str) -> bool:
        try:
            self.mirror.push(sha, f"refs/heads/{self.pull.base_ref}")
        except RefMoved:
            raise TryLater(f"{self.pull.base_ref} moved during the revert") from None
        except PushRefused:
            return False
        return True

    def _propose(self, sha: str) -> Pull | None:
        ctx, pull, ref = self.ctx, self.pull, f"refs/heads/{self._branch}"
        # A crash or a closed proposal leaves the branch behind. Only our own commit may be replaced.
        left = self.mirror.remote_tip(ref)
        if left and self.mirror.commit(self.mirror.fetch_commit(left)).committer.email != ctx.committer.email:
            raise Refusal(f"{code(self._branch)} holds someone else's work. Delete it, then ask again.")
        self.mirror.push(sha, ref, create=left is None, lease=left)
        body = reverting.description(ctx.repo, pull, self.request, self.category, self.reason)
        return ctx.github.pulls.create(revert_title(pull), body, branch=self._branch, base=pull.base_ref)
