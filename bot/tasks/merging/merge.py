"""Takes a stored merge one step on: it lands, waits, or is cancelled."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from bot.comments import merging as wording
from bot.comments.commit_messages import merge_message, merge_title
from bot.comments.merge_state import with_state
from bot.comments.text import code
from bot.model.errors import Refusal
from bot.model.merging import Decision, Hold, Landing, Merge, Obstacle
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.merging import failures_at
from bot.store.merges import Merges
from bot.tasks.context import Context
from bot.tasks.merging import readiness
from bot.tasks.merging.landing import land
from bot.tasks.merging.protection import rule_obstacles
from bot.tasks.merging.queueing import leave_queue
from bot.tasks.merging.rebase import rebase_branch
from bot.tasks.merging.stacks import for_stack
from bot.tasks.runner import report as reply_later
from bot.tasks.task import task
from bot.tasks.triage.status import fresh_report, refresh_status

# Seconds until the next full look. Events wake a merge sooner.
_USUAL_RECHECK = 600
# No event tells when GitHub has made up its mind or a conversation is resolved, so these are polled.
_POLLED = {Hold.GITHUB, Hold.PROTECTION, Hold.REQUIRED_REVIEWS, Hold.REQUIRED_CHECKS}
_FIRST_POLL, _SLOWEST_POLL = 15, 120
_MOST_TIP_REBASES = 3
# How long GitHub may take to show a push on its pull request.
_PUSH_LAG = timedelta(minutes=2)


@task(lock="land/{base}", priority=Priority.COMMAND)
def advance_merge(ctx: Context, *, number: int, base: str, key: str) -> None:
    if waiting := Merges(ctx.db, ctx.repo).get(key):
        ctx.refresh_repository()  # The merge just before this one may have changed the rules.
        MergeStep(ctx, waiting.merge).take()


@task(lock="poll-merge/{number}")
def poll_merge(ctx: Context, *, number: int, key: str, waited: int) -> None:
    """Looks only at the branch's rules, for a fraction of a full look's requests, and ever less often."""
    waiting = Merges(ctx.db, ctx.repo).get(key)
    if waiting is None or not waiting.merge.polled:
        return
    merge = waiting.merge
    try:
        unchanged = merge.waits_for == _in_words(
            rule_obstacles(ctx, ctx.pull(number), forced=bool(merge.force_reason))
        )
    except Refusal:
        unchanged = False
    if unchanged:
        _poll(ctx, merge, min(2 * waited, _SLOWEST_POLL))
    else:
        wake(ctx, merge)


def _poll(ctx: Context, merge: Merge, delay: int) -> None:
    ctx.enqueue(poll_merge.work(ctx.repo, number=merge.number, key=merge.request.key, waited=delay), delay)


def _in_words(obstacles: tuple[Obstacle, ...]) -> tuple[str, ...]:
    return tuple(wording.describe(one, str) for one in obstacles)


def wake(ctx: Context, merge: Merge, delay: float = 0) -> None:
    work = advance_merge.work(ctx.repo, number=merge.number, base=merge.base, key=merge.request.key)
    ctx.enqueue_awaited(for_stack(work) if merge.stack_base else work, delay)


class MergeStep:
    """One look at a waiting merge. Another way of landing overrides `_go_on`."""

    def __init__(self, ctx: Context, merge: Merge) -> None:
        self._ctx = ctx
        self._merge = merge
        self._store = Merges(ctx.db, ctx.repo)
        self._bot = ctx.config.commands.mentions[0]

    def take(self) -> None:
        merge, pull = self._merge, self._ctx.pull(self._merge.number)
        if pull.merged:
            ours = merge.account and pull.head_sha == merge.sha
            said = wording.merged(merge, pull.merge_commit) if ours else wording.merged_by_others(merge)
            self._end(said, merged=True)
            return
        if self._store.is_replaced(merge.request.key):
            self._hand_over_place_in_queue()
            self._end(wording.replaced(merge), merged=False)
            return
        try:
            self._go_on(pull)
        except Refusal as refusal:
            if not self._leave_queue():
                return
            # An edit notifies nobody. GitHub tells people of a merge, but not that there will be none.
            self._end(wording.cancelled(self._merge, str(refusal)), merged=False, notify=True)

    def _go_on(self, pull: Pull) -> None:
        ctx = self._ctx
        self._check_still_wanted(pull)
        if self._merge.ignores_failures and self._merge.ignored is None:
            self._save(ignored=failures_at(fresh_report(ctx, pull), self._merge.request.at))
        if self._merge.rebase_onto:
            self._rebase(pull, self._merge.rebase_onto)
            pull = ctx.pull(pull.number)
        rebased_at = self._merge.rebased_at
        if pull.head_sha == self._merge.rebased_from and rebased_at and ctx.now() < rebased_at + _PUSH_LAG:
            wake(ctx, self._merge, _FIRST_POLL)
            return
        if pull.head_sha != self._merge.sha:
            raise Refusal(wording.moved(self._merge))
        landing = readiness.inspect_landing(ctx, pull)
        decision = readiness.judge(ctx, self._merge, pull, landing)
        if decision.obstacles and not self._leave_queue():
            return
        if self._should_test_on_tip(decision):
            self._save(rebase_onto=self._merge.base, tip_rebases=self._merge.tip_rebases + 1)
            wake(ctx, self._merge)
        elif obstacles := decision.obstacles or self._try_to_land(decision, landing):
            self._wait(decision, obstacles)

    def _should_test_on_tip(self, decision: Decision) -> bool:
        """Only once nothing else is amiss, since the base branch may move again meanwhile."""
        holds, config = {obstacle.hold for obstacle in decision.obstacles}, self._ctx.config
        may_rebase = config.rebase.enabled and "rebase" not in config.commands.disabled
        due = holds - {Hold.OLD_RESULTS} == {Hold.UNTESTED_ON_TIP}
        return due and may_rebase and self._merge.tip_rebases < _MOST_TIP_REBASES

    def _leave_queue(self) -> bool:
        """False if the queue has just landed it. The next look then finds it merged."""
        merge = self._merge
        if not (merge.queued_at and merge.account) or leave_queue(self._ctx, merge.number):
            return True
        wake(self._ctx, merge, _FIRST_POLL)
        return False

    def _hand_over_place_in_queue(self) -> None:
        merge = self._merge
        for later in self._store.waiting(merge.number) if merge.queued_at and merge.account else ():
            if later.merge.request.key != merge.request.key:
                # A removal that came before the later command is no reason to refuse that.
                since = later.merge.request.at
                self._store.save(replace(later.merge, queued_at=since, account=merge.account))
                wake(self._ctx, later.merge)

    def _check_still_wanted(self, pull: Pull) -> None:
        merge, stored = self._merge, self._store.get(self._merge.request.key)
        if stored and stored.withdrawn_by:
            raise Refusal(f"{code(stored.withdrawn_by)} withdrew it.")
        if self._ctx.now() >= merge.deadline:
            raise Refusal(wording.expired(merge))
        if pull.base_ref != merge.base:
            raise Refusal(f"the base branch changed from {code(merge.base)} to {code(pull.base_ref)}.")
        readiness.check_mergeable_here(self._ctx, pull)

    def _rebase(self, pull: Pull, onto: str) -> None:
        merge, key, why = self._merge, self._merge.request.key, ""
        if merge.tip_rebases:
            key, why = f"{key}:{merge.tip_rebases}", wording.why_rebased(onto)
        try:
            made = rebase_branch(self._ctx, pull, merge.sha, onto, key, for_merge=True)
        except Refusal as refusal:
            raise Refusal(f"{why}the rebase failed: {refusal}") from None
        if made:
            self._merge = replace(merge, sha=made.after, rebased_from=made.before, rebased_at=self._ctx.now())
        self._save(rebase_onto=None)

    def _try_to_land(self, decision: Decision, landing: Landing) -> tuple[Obstacle, ...]:
        # Gathering the evidence took time, and GitHub guards only the head commit against a change.
        ctx, merge, pull = self._ctx, self._merge, self._ctx.pull(self._merge.number)
        if pull.merged:
            wake(ctx, merge)  # Perhaps by the queue. The next look says so.
            return ()
        self._check_still_wanted(pull)
        if pull.head_sha != merge.sha:
            raise Refusal(wording.moved(merge))
        outcome = land(
            ctx,
            pull,
            title=merge_title(pull),
            message=merge_message(pull, merge, decision, landing.commits),
            forced=bool(merge.force_reason),
            queued_at=merge.queued_at,
            before_writing=lambda queueing: self._save(
                account=wording.account(merge, decision),
                queued_at=merge.queued_at or (ctx.now().replace(microsecond=0) if queueing else None),
            ),
        )
        if not outcome.obstacles:
            self._end(wording.merged(self._merge, outcome.commit), merged=True)
        return outcome.obstacles

    def _wait(self, decision: Decision, obstacles: tuple[Obstacle, ...]) -> None:
        ctx, before, key = self._ctx, self._merge, self._merge.request.key
        failed = next((one for one in obstacles if one.hold in (Hold.FAILED, Hold.UNTESTED)), None)
        merge = replace(
            before,
            waits_for=_in_words(obstacles),
            polled=all(one.hold in _POLLED and not one.pull for one in obstacles),
            failure_announced=before.failure_announced or failed is not None,
            account=before.account if Obstacle(Hold.QUEUE) in obstacles else None,
        )
        # An edit notifies nobody, and whoever asked has probably walked away.
        if failed and before.waits_for and not before.failure_announced:
            ctx.reply(merge.number, f"{key}:held", wording.held_by_failure(merge, failed, self._bot))
        ctx.reply(
            merge.number, key, with_state(merge, wording.waiting(merge, decision, obstacles, self._bot))
        )
        with ctx.db.write():
            self._store.save(merge)
            wake(ctx, merge, min(_USUAL_RECHECK, max(1, (merge.deadline - ctx.now()).total_seconds())))
            if merge.polled:
                _poll(ctx, merge, _SLOWEST_POLL if merge.waits_for == before.waits_for else _FIRST_POLL)
            if not before.waits_for:
                ctx.enqueue(refresh_status.work(ctx.repo, number=merge.number))

    def _end(self, outcome: str, *, merged: bool, notify: bool = False) -> None:
        ctx, merge, key = self._ctx, self._merge, self._merge.request.key
        comments = {key: outcome}
        if merge.waits_for and notify:
            comments = {f"{key}:end": outcome, key: wording.no_longer_waiting(merge)}
        with ctx.db.write():
            self._store.end(key, merged=merged)
            for name, body in comments.items():
                ctx.enqueue(reply_later.work(ctx.repo, thread=merge.number, key=name, body=body))
            ctx.enqueue(refresh_status.work(ctx.repo, number=merge.number))

    def _save(self, **changes: Any) -> None:
        self._merge = replace(self._merge, **changes)
        self._store.save(self._merge)
