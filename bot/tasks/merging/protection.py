"""Keeps a merge to the branch's own rules, which GitHub would let a bot on the bypass list skip.

GitHub's `mergeable_state` usually says whether they are met. Under a ruleset that restricts updates it is
always `blocked`, so there the bot judges the other rules itself, and refuses where it cannot.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.comments import merging as wording
from bot.comments.text import code
from bot.github.branch_rules import BranchRules
from bot.model.branch_rules import RequiredCheck, Ruleset
from bot.model.errors import Refusal
from bot.model.merging import Hold, Obstacle
from bot.model.pulls import Pull
from bot.policy.branch_rules import has_approvals, statuses_tied_to_an_app, unmet_checks
from bot.tasks.context import Context
from bot.tasks.merging.people import KnownPeople


def rule_obstacles(ctx: Context, pull: Pull, *, forced: bool = False) -> tuple[Obstacle, ...]:
    """GitHub's verdict, or where "blocked" may only mean that nobody but the bot may merge, the bot's own."""
    obstacles = githubs_verdict(pull, forced=forced)
    # A forced merge waits for no verdict of GitHub's, so it may come before GitHub says "blocked".
    if pull.mergeable_state != "blocked" and not forced:
        return obstacles
    branch = BranchRules(ctx.github.api, pull.base_ref)
    rulesets = branch.rulesets()
    if not forced and any(ruleset.merge_queue for ruleset in rulesets):
        # Nothing is bypassed on the way into the queue. This only spares attempts that would be refused.
        entry = [Ruleset(one.id, approvals=one.approvals, checks=one.checks) for one in rulesets]
        return _judge(ctx, pull, branch, entry, forced=False)
    if any(ruleset.restricts_updates for ruleset in rulesets):
        # Only a forced merge gets here with a queue, which is CI like any other.
        direct = [replace(one, others=tuple(o for o in one.others if o != "merge_queue")) for one in rulesets]
        return _judge(ctx, pull, branch, direct, forced=forced)
    return obstacles


def githubs_verdict(pull: Pull, *, forced: bool) -> tuple[Obstacle, ...]:
    if pull.mergeable is False:
        raise Refusal(f"GitHub finds that it conflicts with {code(pull.base_ref)}.")
    if forced:
        return ()
    if pull.mergeable_state == "behind":
        raise Refusal(wording.behind(pull.base_ref))
    if pull.mergeable_state == "blocked":
        return (Obstacle(Hold.PROTECTION),)
    return () if pull.mergeable and pull.mergeable_state != "unknown" else (Obstacle(Hold.GITHUB),)


def unmet_rules(ctx: Context, pull: Pull, *, forced: bool = False) -> tuple[Obstacle, ...]:
    """The bot's own verdict on the rules of `pull.base_ref`, for a landing on which GitHub gives none."""
    branch = BranchRules(ctx.github.api, pull.base_ref)
    return _judge(ctx, pull, branch, branch.rulesets(), forced=forced)


def has_merge_queue(ctx: Context, branch: str) -> bool:
    """By a ruleset. One of classic branch protection shows only when GitHub refuses a merge or a push."""
    return any(ruleset.merge_queue for ruleset in BranchRules(ctx.github.api, branch).rulesets())


def _judge(
    ctx: Context, pull: Pull, branch: BranchRules, rulesets: list[Ruleset], *, forced: bool
) -> tuple[Obstacle, ...]:
    """A forced merge is spared CI, but never a review."""
    _refuse_what_only_github_can_judge(branch, rulesets)
    classic = branch.classic()
    every = [*rulesets, classic] if classic else rulesets
    method = ctx.config.merge.method
    if any(method not in ruleset.methods for ruleset in every):
        raise Refusal(f"the rules of {code(pull.base_ref)} do not allow the merge method {code(method)}.")
    if not forced and any(ruleset.up_to_date for ruleset in every) and _is_behind(ctx, pull):
        raise Refusal(wording.behind(pull.base_ref))
    unreviewed = _lacks_approvals(ctx, pull, max((ruleset.approvals for ruleset in every), default=0)) or (
        classic and branch.lacks_reviews(pull.number)
    )
    return (
        *([Obstacle(Hold.REQUIRED_REVIEWS)] if unreviewed else []),
        *_from_checks(ctx, pull, [check for ruleset in every for check in ruleset.checks if not forced]),
    )


def _refuse_what_only_github_can_judge(branch: BranchRules, rulesets: Sequence[Ruleset]) -> None:
    """Such rules are safe only in a ruleset that binds the bot, since GitHub then refuses the merge."""
    doubtful = [ruleset for ruleset in rulesets if ruleset.others]
    # The bot is meant to bypass the restriction. If GitHub denies even that, its "never" proves nothing.
    if doubtful and all(branch.may_bypass(ruleset) for ruleset in rulesets if ruleset.restricts_updates):
        doubtful = [ruleset for ruleset in doubtful if branch.may_bypass(ruleset) is not False]
    if doubtful:
        raise Refusal(wording.cannot_judge([name for ruleset in doubtful for name in ruleset.others]))


def _is_behind(ctx: Context, pull: Pull) -> bool:
    contents = ctx.github.contents
    return contents.merge_base(pull.base_ref, pull.head_sha) != contents.ref(f"heads/{pull.base_ref}")


def _lacks_approvals(ctx: Context, pull: Pull, wanted: int) -> bool:
    if not wanted:
        return False
    reviews = ctx.github.pulls.reviews(pull.number)
    return not has_approvals(wanted, reviews, pull.author, KnownPeople(ctx.github))


def _from_checks(ctx: Context, pull: Pull, required: Sequence[RequiredCheck]) -> Iterator[Obstacle]:
    if not required:
        return
    runs = ctx.github.checks.runs_if_allowed(pull.head_sha)
    if runs is None:
        raise Refusal(wording.CANNOT_READ_REQUIRED_CHECKS)
    statuses = ctx.github.checks.statuses(pull.head_sha)
    if tied := statuses_tied_to_an_app(required, runs, statuses):
        raise Refusal(wording.cannot_tell_source(tied))
    if unmet := unmet_checks(required, runs, statuses):
        yield Obstacle(Hold.REQUIRED_CHECKS, tuple(unmet))
