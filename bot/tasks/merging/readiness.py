"""Gathers afresh all that a merge depends on. What waiting cannot mend is a `Refusal`."""

from dataclasses import replace
from fnmatch import fnmatchcase

from bot.comments import merging as wording
from bot.comments.text import code
from bot.config.merge_rules import MERGE_RULES, MergeRule
from bot.config.probot import PROBOT
from bot.git.landing import try_landing
from bot.model.errors import Refusal
from bot.model.merging import Decision, Hold, Landing, Merge, Obstacle
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.policy.exported import exported_revision
from bot.policy.harmless import skips_ci
from bot.policy.merge_rules import opinions, uncovered
from bot.policy.merging import decide, last_retargeted
from bot.store.merges import Heads
from bot.tasks.context import Context
from bot.tasks.merging.freshness import Freshness
from bot.tasks.merging.people import KnownPeople
from bot.tasks.merging.protection import githubs_verdict, has_merge_queue
from bot.tasks.origins import original_of
from bot.tasks.releases import gate
from bot.tasks.triage.status import fresh_report

_UNSETTLED = (Hold.RUNNING, Hold.RUN_APPROVAL, Hold.NOT_STARTED, Hold.FAILED)


def merging_is_on(ctx: Context) -> bool:
    enabled = ctx.config.merge.enabled
    return ctx.file(PROBOT).mergebot if enabled is None else enabled


def check_mergeable_here(ctx: Context, pull: Pull) -> None:
    if not merging_is_on(ctx) or "merge" in ctx.config.commands.disabled:
        raise Refusal("`merge` has been turned off in this repository.")
    if not pull.is_open:
        raise Refusal(f"this pull request is {'already merged' if pull.merged else 'closed'}.")
    if pull.draft:
        raise Refusal("this pull request is a draft. Mark it ready for review, then ask again.")
    if pull.in_github_stack:
        raise Refusal(wording.IN_GITHUB_STACK)
    if ctx.config.merge.refuse_exported and (revision := exported_revision(pull.body)):
        raise Refusal(f"this pull request was exported from {code(revision)}, and must be landed there.")
    if not ctx.file(MERGE_RULES):
        raise Refusal(wording.NO_RULES)


def inspect_landing(ctx: Context, pull: Pull) -> Landing:
    _, landing = trial_landing(ctx, pull)
    check_pull_landing(ctx, pull, landing)
    return landing


def trial_landing(ctx: Context, pull: Pull) -> tuple[str, Landing]:
    """The base branch's tip, and what merging would do to it."""
    with ctx.mirror() as mirror:
        base = mirror.fetch_branch(pull.base_ref)
        return base, try_landing(mirror, mirror.fetch_commit(pull.head_sha), base)


def check_pull_landing(ctx: Context, pull: Pull, landing: Landing) -> None:
    if objections := gate.obstacles(ctx, pull):
        raise Refusal(" ".join(objections))
    check_landing(ctx, landing, pull.base_ref)
    _refuse_skipping_ci(ctx, pull, landing)


def check_landing(ctx: Context, landing: Landing, branch: str) -> None:
    allowed = ctx.config.release.allow_markers_in
    marked = [path for path in landing.marked if not any(fnmatchcase(path, glob) for glob in allowed)]
    if reason := wording.cannot_land(replace(landing, marked=tuple(marked)), branch):
        raise Refusal(reason)


def _refuse_skipping_ci(ctx: Context, pull: Pull, landing: Landing) -> None:
    """The bot words only a squash of its own. Other commits land as they are, or as the queue words them."""
    commit = next((one for one in landing.commits if skips_ci(one.message)), None)
    where = f"the message of {wording.short(commit.sha)}" if commit else "its title or description"
    if commit and ctx.config.merge.method != "squash":
        raise Refusal(wording.would_skip_ci(where))
    if (commit or skips_ci(f"{pull.title}\n{pull.body}")) and has_merge_queue(ctx, pull.base_ref):
        raise Refusal(wording.would_skip_ci(where))


def assess(ctx: Context, merge: Merge, pull: Pull, landing: Landing, report: Report) -> Decision:
    people = KnownPeople(ctx.github)
    if (merge.force_reason or merge.ignores_failures) and not people.writes(merge.request.by):
        raise Refusal("you no longer have the write access that `-f` and `-i` need.")
    same_change = {
        merge.sha,
        *Heads(ctx.db, ctx.repo, pull.number).same_change(merge.rebased_from or merge.sha),
    }
    history = ctx.github.issues.history(pull.number)
    reviewers = opinions(
        ctx.github.pulls.reviews(pull.number),
        author=original_of(ctx, pull).author,  # A bot may have opened it for them.
        asker=merge.request.by,
        reviewed=None if ctx.config.merge.keep_approvals else same_change,
        retargeted_at=last_retargeted(history),
    )
    decision = decide(merge, _covering_rules(ctx, landing), reviewers, people, report)
    with ctx.mirror() as mirror:
        freshness = Freshness(ctx, mirror, pull, landing, landing.base or mirror.fetch_branch(pull.base_ref))
        freshness.refuse_forced_off_commits()
        # A job that is still to come may mend what is stale, and a failure may hold others back.
        if merge.force_reason or any(obstacle.hold in _UNSETTLED for obstacle in decision.obstacles):
            return decision
        obstacles = (*decision.obstacles, *freshness.obstacles(report, history))
        removed = tuple(freshness.removed_failures(report))
    if removed and not merge.ignores_failures:
        return replace(decision, obstacles=(*obstacles, Obstacle(Hold.REMOVED_FAILURE, removed)))
    return replace(decision, obstacles=obstacles, removed_failures=removed)


def judge(ctx: Context, merge: Merge, pull: Pull, landing: Landing) -> Decision:
    """Whether one pull request deserves to land, on evidence that is read afresh."""
    return assess(ctx, merge, pull, landing, fresh_report(ctx, pull))


def protection_obstacles(merge: Merge, pull: Pull) -> tuple[Obstacle, ...]:
    return githubs_verdict(pull, forced=bool(merge.force_reason))


def _covering_rules(ctx: Context, landing: Landing) -> list[MergeRule]:
    gaps = {rule: uncovered(rule, landing.paths) for rule in ctx.file(MERGE_RULES)}
    if all(gaps.values()):
        nearest = min(gaps, key=lambda rule: len(gaps[rule]))
        raise Refusal(wording.no_rule_covers(nearest.name, gaps[nearest]))
    return [rule for rule, gap in gaps.items() if not gap]
