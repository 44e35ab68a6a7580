"""Moves a whole stack, in one push, and leaves its branches as ghstack itself would."""

from dataclasses import dataclass

from bot.comments import rebasing as wording
from bot.comments.replies import addressed
from bot.features.stacks import comments, policy
from bot.features.stacks.model import Change
from bot.features.stacks.tasks.reading import Stacks
from bot.git.mirror import Mirror, Update
from bot.git.rebasing import replay
from bot.model.commits import Commit, Person
from bot.model.errors import Refusal, TryLater
from bot.model.merging import Rebase, Request
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy import ghstack
from bot.store.merges import Heads
from bot.tasks.context import Context
from bot.tasks.merging.rebase import check_rewritable, new_head
from bot.tasks.task import task

_AFTER_RETARGETING_SECONDS = 2


@task(lock="rebase/{number}", priority=Priority.COMMAND)
def rebase_pull_of_stack(ctx: Context, *, number: int, sha: str, onto: str, request: Request) -> None:
    pull = ctx.pull(number)
    try:
        made = rebase_stack(ctx, pull, {number: sha}, onto, request.key)
    except Refusal as refusal:
        answer = f"**Not rebased**: {refusal}"
    else:
        update = "git pull --rebase" if ghstack.is_orig_pull(pull) else f"ghstack checkout {number}"
        trunk, bot = ctx.repository.default_branch, ctx.config.commands.mentions[0]
        answer = comments.rebased(made, onto, update) if made else comments.up_to_date(onto, trunk, bot)
    ctx.reply(number, request.key, addressed(request.by, answer))


def rebase_stack(
    ctx: Context, pull: Pull, heads: dict[int, str], onto: str, key: str, *, for_merge: bool = False
) -> dict[int, Rebase]:
    """What moved, by pull request. `heads` must still be as given. A rerun with `key` changes no more."""
    check_rewritable(ctx, pull)
    with ctx.mirror() as mirror:
        target = mirror.fetch_branch(onto)
        stacks = Stacks(ctx, mirror, also_on=target)
        changes = [stacks.change(one) for one in stacks.whole(pull)]
        if earlier := _pushed_before(ctx, changes, key):
            return earlier
        if any(heads.get(one.pull.number, one.head.sha) != one.head.sha for one in changes):
            raise Refusal("the stack changed after the command was given, so I left it alone.")
        lowest = changes[0].pull
        bound_for = stacks.trunk if ghstack.is_stacked(lowest) else lowest.base_ref
        reviewed = mirror.is_ancestor(target, stacks.tip(bound_for))
        if not reviewed and for_merge:
            raise Refusal(wording.outside_base(onto, bound_for))
        if not reviewed and not _has_own_base(lowest):
            raise Refusal(comments.other_base(lowest))
        mover = _Mover(ctx, mirror, stacks, onto)
        moved = mover.move(changes, mover.ground(changes[0], target, stacks.tip(bound_for)))
        retarget_to_trunk(ctx, lowest)
        rebases = {
            one.pull.number: Rebase(one.head.sha, moved[one.pull.number].head.sha, onto, reviewed)
            for one in changes
            if moved[one.pull.number].updates
        }
        for number, rebase in rebases.items():
            Heads(ctx.db, ctx.repo, number).save_rebase(key, rebase, ctx.now())
        mirror.push_together([update for one in moved.values() for update in one.updates])
    return rebases


def retarget_to_trunk(ctx: Context, lowest: Pull) -> None:
    """For a pull request whose base is the branch of one that has landed."""
    if ghstack.is_stacked(lowest) and not _has_own_base(lowest):
        ctx.github.pulls.retarget(lowest.number, ctx.repository.default_branch)
        if not ctx.settings.shadow:
            # Only a run that begins after the change counts for the new base, so the push comes later.
            raise TryLater("its base has just changed", after=_AFTER_RETARGETING_SECONDS)


def _pushed_before(ctx: Context, changes: list[Change], key: str) -> dict[int, Rebase]:
    stored = ((one, Heads(ctx.db, ctx.repo, one.pull.number).rebases().get(key)) for one in changes)
    found = [(one, rebase) for one, rebase in stored if rebase]
    arrived = any(rebase.before != rebase.after == one.head.sha for one, rebase in found)
    return {one.pull.number: rebase for one, rebase in found} if arrived else {}


def _has_own_base(pull: Pull) -> bool:
    return ghstack.branch_kind(pull.base_ref) == "base"


@dataclass(frozen=True, slots=True)
class _Moved:
    head: Commit
    orig: Commit
    updates: tuple[Update, ...] = ()


@dataclass(frozen=True)
class _Mover:
    ctx: Context
    mirror: Mirror
    stacks: Stacks
    onto: str

    def ground(self, lowest: Change, target: str, trunk_tip: str) -> Commit:
        """What the stack will stand on. It never moves backwards, and never off a change that it needs."""
        mirror, stacks = self.mirror, self.stacks
        fork = mirror.merge_base(trunk_tip, lowest.orig.sha)
        ground = fork if fork and mirror.is_ancestor(target, fork) else target
        for commit in stacks.beneath(lowest.pull).landed:
            if not mirror.is_ancestor(commit.sha, ground):
                bot = self.ctx.config.commands.mentions[0]
                raise Refusal(comments.lacks_landed(self.onto, commit, stacks.trunk, bot))
        return mirror.commit(ground)

    def move(self, changes: list[Change], ground: Commit) -> dict[int, _Moved]:
        moved: dict[int, _Moved] = {}
        for change in changes:
            pull, beneath = change.pull, self.stacks.open_beneath(change.pull)
            if beneath and (beneath[-1].number not in moved or not ghstack.is_stacked(pull)):
                raise Refusal(comments.tangled(pull))
            lower = moved[beneath[-1].number] if beneath else _Moved(ground, ground)
            try:
                check_rewritable(self.ctx, pull)
                if ghstack.is_orig_pull(pull):
                    moved[pull.number] = self._replay(change, lower)
                else:
                    moved[pull.number] = self._resubmit(change, lower, ground)
            except Refusal as refusal:
                raise Refusal(comments.about(pull.number, refusal)) from None
        return moved

    def _replay(self, change: Change, lower: _Moved) -> _Moved:
        """An orig pull is an ordinary branch, with commits that are not its own at the bottom."""
        head, mirror = change.head, self.mirror
        result = replay(mirror, head.sha, base=change.root.sha, onto=lower.head.sha, committer=self._bot)
        if (sha := new_head(result, self.onto)) is None:
            return _Moved(head, head)
        return _Moved(mirror.commit(sha), mirror.commit(sha), (_update(change, "orig", head.sha, sha),))

    def _resubmit(self, change: Change, lower: _Moved, ground: Commit) -> _Moved:
        """`/orig` is replaced. `/base` and `/head` only gain commits, so reviews keep their place."""
        mirror, old = self.mirror, change.orig
        applied = mirror.merge_trees(change.start.tree, lower.orig.tree, change.head.tree)
        if not applied.clean:
            raise Refusal(wording.conflict(old, applied.conflicts, self.onto))
        if applied.tree == lower.orig.tree:
            raise Refusal(wording.EMPTY)
        orig = old
        if (old.tree, old.parents) != (applied.tree, (lower.orig.sha,)):
            message = policy.with_source_id(old.message, applied.tree)
            orig = self._commit(applied.tree, [lower.orig.sha], message, old.author)
        base, updates = lower.head.sha, [_update(change, "orig", old.sha, orig.sha)]
        if _has_own_base(change.pull):
            base = self._merged(
                self.stacks.tip(change.pull.base_ref), ground.sha, lower.orig.tree, policy.BASE_UPDATE
            )
            updates.append(_update(change, "base", self.stacks.tip(change.pull.base_ref), base))
        head = self._merged(change.head.sha, base, applied.tree, policy.HEAD_UPDATE)
        updates.append(_update(change, "head", change.head.sha, head))
        upcoming = self.stacks.branches(ghstack.sibling(change.pull.head_ref, "")).get("next")
        if upcoming and not _has_own_base(change.pull):
            if upcoming != change.head.sha:
                raise Refusal(comments.UNSUBMITTED)
            updates.append(_update(change, "next", upcoming, head))
        return _Moved(mirror.commit(head), orig, tuple(one for one in updates if one.sha != one.lease))

    def _merged(self, tip: str, other: str, tree: str, message: str) -> str:
        """A branch's next commit, which has this tree and contains `other`. It may be `tip` itself."""
        contains = self.mirror.is_ancestor(other, tip)
        if contains and self.mirror.commit(tip).tree == tree:
            return tip
        return self._commit(tree, [tip] if contains else [tip, other], message, self._bot).sha

    def _commit(self, tree: str, parents: list[str], message: str, author: Person) -> Commit:
        sha = self.mirror.make_commit(tree, parents, message, author=author, committer=self._bot)
        return self.mirror.commit(sha)

    @property
    def _bot(self) -> Person:
        return self.ctx.committer


def _ref(change: Change, kind: str) -> str:
    return f"refs/heads/{ghstack.sibling(change.pull.head_ref, kind)}"


def _update(change: Change, kind: str, before: str, after: str) -> Update:
    return Update(_ref(change, kind), after, lease=before)
