"""Lands a pull request and those beneath it by one push, so that all of them land or none does."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.comments import merging as wording
from bot.comments.text import code
from bot.features.stacks import comments
from bot.features.stacks.model import Change
from bot.features.stacks.tasks.landing import Trial, commit_trial, try_stack
from bot.features.stacks.tasks.reading import Stacks
from bot.features.stacks.tasks.rebasing import rebase_stack
from bot.git.mirror import PushRefused, RefMoved
from bot.model.errors import Refusal, TryLater
from bot.model.merging import Decision, Merge
from bot.model.pulls import Pull
from bot.model.utterances import Thread, Utterance
from bot.model.work import Priority
from bot.policy import ghstack
from bot.policy.merging import failures_at
from bot.store.merges import Merges
from bot.tasks.context import Context
from bot.tasks.merging import readiness
from bot.tasks.merging.heads import is_unchanged_since
from bot.tasks.merging.merge import MergeStep, wake
from bot.tasks.merging.protection import has_merge_queue, unmet_rules
from bot.tasks.runner import report
from bot.tasks.task import task
from bot.tasks.triage.status import fresh_report, refresh_status

_PUSH_SHOWN_SECONDS = 15


@task(lock="land/{base}", priority=Priority.COMMAND)
def advance_merge_of_stack(ctx: Context, *, number: int, base: str, key: str) -> None:
    if waiting := Merges(ctx.db, ctx.repo).get(key):
        ctx.refresh_repository()
        is_stacked = ghstack.branch_kind(waiting.merge.stack_base or "")
        (_StackStep if is_stacked else _LowestStep)(ctx, waiting.merge).take()


@task(lock="close-landed/{number}", priority=Priority.COMMAND)
def close_landed_pull(ctx: Context, *, number: int, sha: str) -> None:
    """One that has gained commits since `sha` landed stays open for them."""
    pull = ctx.pull(number)
    if not pull.is_open:
        return
    with ctx.mirror() as mirror:
        if ghstack.branch_kind(pull.base_ref) == "base":
            # As after `ghstack land`, GitHub then shows it as merged.
            with suppress(PushRefused):
                mirror.push(mirror.fetch_commit(sha), f"refs/heads/{pull.base_ref}")
                return
        if mirror.remote_tip(f"refs/heads/{pull.head_ref}") == sha:
            ctx.github.pulls.close(number)


class _LowestStep(MergeStep):
    """A pull request whose base is trunk itself is merged like any other, but rebased with its stack."""

    def _rebase(self, pull: Pull, onto: str) -> None:
        merge, members = self._merge, self._members()
        key = f"{merge.request.key}:{merge.tip_rebases}"
        try:
            made = rebase_stack(
                self._ctx, pull, {m.number: m.sha for m in members}, onto, key, for_merge=True
            )
        except Refusal as refusal:
            why = wording.why_rebased(onto) if merge.tip_rebases else ""
            raise Refusal(f"{why}the rebase failed: {refusal}") from None
        now = self._ctx.now()
        self._save_members(
            [
                replace(one, sha=rebase.after, rebased_from=rebase.before, rebased_at=now)
                if (rebase := made.get(one.number))
                else one
                for one in members
            ],
            rebase_onto=None,
            stack_base=pull.base_ref,
        )

    def _members(self) -> list[Merge]:
        return [*(self._merge.beneath or ()), self._merge]

    def _save_members(self, members: Sequence[Merge], **changes: object) -> None:
        self._merge = members[-1]
        self._save(beneath=tuple(members[:-1]), **changes)


class _StackStep(_LowestStep):
    def take(self) -> None:
        # First, since the push may have arrived although its answer did not.
        with self._ctx.mirror() as mirror:
            stacks = Stacks(self._ctx, mirror)
            found = {one.number: stacks.landed_from(one.sha) for one in self._members()}
        if found[self._merge.number]:
            self._finish({number: commit.sha for number, commit in found.items() if commit})
        else:
            super().take()

    def _go_on(self, pull: Pull) -> None:
        ctx = self._ctx
        self._check_still_wanted(pull)
        if has_merge_queue(ctx, self._merge.base):
            raise Refusal(comments.has_queue(self._merge.base, orig_pulls=ctx.config.stacks.open_orig_pulls))
        if self._merge.beneath is None:
            self._note_members(pull)
        if self._merge.rebase_onto:
            self._rebase(pull, self._merge.rebase_onto)
            wake(ctx, self._merge)
            return
        with ctx.mirror() as mirror:
            stacks = Stacks(ctx, mirror)
            changes = [stacks.change(one) for one in (*stacks.open_beneath(pull), pull)]
            members = self._members_of(changes)
            if len(members) < len(self._members()):
                with ctx.db.write():
                    self._refresh_beneath()
                    self._save_members(members)
            if any(one.pull.head_sha != one.head.sha for one in changes):
                wake(ctx, self._merge, _PUSH_SHOWN_SECONDS)
                return
            trials = try_stack(ctx, mirror, changes, stacks.tip(self._merge.base))
        decisions = [self._judge(member, trial) for member, trial in zip(members, trials, strict=True)]
        decision = _together(decisions)
        if self._should_test_on_tip(decision):
            self._save(rebase_onto=self._merge.base, tip_rebases=self._merge.tip_rebases + 1)
            wake(ctx, self._merge)
        elif decision.obstacles:
            self._wait(decision, decision.obstacles)
        else:
            self._land(members, trials, decisions)

    def _check_still_wanted(self, pull: Pull) -> None:
        merge = self._merge
        # The bot's own rebase moves it to trunk once all beneath it have landed.
        if pull.base_ref != merge.stack_base and not (merge.rebase_onto and pull.base_ref == merge.base):
            raise Refusal(
                f"the base branch changed from {code(merge.stack_base or '')} to {code(pull.base_ref)}."
            )
        super()._check_still_wanted(replace(pull, base_ref=merge.base))

    def _note_members(self, pull: Pull) -> None:
        """The command is about the commits that its writer could see, in each of the pull requests."""
        ctx, merge, request = self._ctx, self._merge, self._merge.request
        with ctx.mirror() as mirror:
            beneath = Stacks(ctx, mirror).open_beneath(pull)
        said = Utterance(Thread.of(pull), 0, request.by, "NONE", False, "", request.url, request.at)
        if changed := next((one for one in beneath if not is_unchanged_since(ctx, one, said)), None):
            raise Refusal(comments.changed_since(changed.number))
        members = [*(replace(merge, number=one.number, sha=one.head_sha) for one in beneath), merge]
        if merge.ignores_failures:
            members = [
                replace(member, ignored=failures_at(fresh_report(ctx, one), request.at))
                for member, one in zip(members, (*beneath, pull), strict=True)
            ]
        self._save_members(members)
        self._refresh_beneath()

    def _members_of(self, changes: Sequence[Change]) -> list[Merge]:
        """Those that have landed meanwhile are left out."""
        asked = {one.number: one for one in self._members()}
        for change in changes:
            pull, member = change.pull, asked.get(change.pull.number)
            if member is None:
                raise Refusal(comments.changed_since(pull.number))
            if member.sha != change.head.sha:
                raise Refusal(comments.about(pull.number, wording.moved(member)))
            if not ghstack.is_stacked(pull) and pull.base_ref != self._merge.base:
                raise Refusal(comments.other_base(pull))
        return [asked[change.pull.number] for change in changes]

    def _judge(self, member: Merge, trial: Trial) -> Decision:
        """As if it were a pull request to trunk. GitHub holds it only to the rules of its own base."""
        ctx, pull = self._ctx, trial.change.pull
        to_trunk = replace(pull, base_ref=member.base)
        try:
            readiness.check_mergeable_here(ctx, pull)
            decision = readiness.assess(ctx, member, to_trunk, trial.landing, fresh_report(ctx, pull))
            obstacles = decision.obstacles or unmet_rules(ctx, to_trunk, forced=bool(member.force_reason))
        except Refusal as refusal:
            raise Refusal(comments.about(pull.number, refusal)) from None
        return replace(decision, obstacles=tuple(replace(one, pull=pull.number) for one in obstacles))

    def _land(self, members: Sequence[Merge], trials: Sequence[Trial], decisions: Sequence[Decision]) -> None:
        ctx, trunk = self._ctx, self._merge.base
        # Gathering the evidence took time.
        for trial in trials:
            before, now = trial.change.pull, ctx.pull(trial.change.pull.number)
            if (now.is_open, now.draft, now.head_sha, now.base_ref) != (
                True,
                False,
                before.head_sha,
                before.base_ref,
            ):
                raise TryLater(f"#{now.number} has just changed", after=_PUSH_SHOWN_SECONDS)
        self._check_still_wanted(trials[-1].change.pull)
        self._save_members([*members[:-1], self._merge], account=comments.account(members, decisions))
        landed, tip = {}, trials[0].landing.base or ""
        with ctx.mirror() as mirror:
            for member, trial, decision in zip(members, trials, decisions, strict=True):
                landed[member.number] = tip = commit_trial(ctx, mirror, trial, member, decision, tip)
            try:
                mirror.push(tip, f"refs/heads/{trunk}")
            except RefMoved:
                raise TryLater(f"{trunk} moved while the stack was being checked") from None
            except PushRefused as refusal:
                said = comments.push_refused(trunk, refusal, orig_pulls=ctx.config.stacks.open_orig_pulls)
                raise Refusal(said) from None
        self._finish(landed)

    def _finish(self, landed: dict[int, str]) -> None:
        ctx, merge = self._ctx, self._merge
        ours = merge.account is not None
        with ctx.db.write():
            for member in (one for one in self._members() if one.number in landed):
                ctx.enqueue(close_landed_pull.work(ctx.repo, number=member.number, sha=member.sha))
                if ours and member is not merge:
                    body = comments.landed_with(merge, commit := landed[member.number])
                    ctx.enqueue(
                        report.work(ctx.repo, thread=member.number, key=f"landed:{commit}", body=body)
                    )
            said = wording.merged(merge, landed[merge.number]) if ours else wording.merged_by_others(merge)
            self._end(said, merged=True)

    def _end(self, outcome: str, *, merged: bool, notify: bool = False) -> None:
        with self._ctx.db.write():
            super()._end(outcome, merged=merged, notify=notify)
            self._refresh_beneath()

    def _refresh_beneath(self) -> None:
        """Their status comments tell of this merge."""
        for member in self._merge.beneath or ():
            self._ctx.enqueue(refresh_status.work(self._ctx.repo, number=member.number))


def _together(decisions: Sequence[Decision]) -> Decision:
    return replace(
        decisions[-1],
        obstacles=tuple(one for decision in decisions for one in decision.obstacles),
        excused=tuple(one for decision in decisions for one in decision.excused),
        overridden=tuple(one for decision in decisions for one in decision.overridden),
    )
