"""One look at a pull request: `merge`'s own steps, on the stored report, up to where it would land."""

import hashlib
from dataclasses import replace

from bot.comments import merging as wording
from bot.comments.text import code
from bot.config.merge_rules import MERGE_RULES, MergeRule
from bot.features.outlook.model import Answer, Basis, MergeState, Outlook
from bot.features.outlook.policy import state_with
from bot.features.outlook.store import Outlooks
from bot.github.lag import wait_until_shown
from bot.model.errors import Refusal
from bot.model.merging import Decision, Hold, Landing, Merge, Obstacle, Request
from bot.model.pulls import Pull
from bot.model.snapshots import Sev
from bot.model.verdicts import Report
from bot.policy.ghstack import is_stacked
from bot.policy.merge_rules import opinions
from bot.policy.merging import decide
from bot.store.merges import Merges
from bot.store.reports import Reports
from bot.tasks.context import Context
from bot.tasks.merging import readiness
from bot.tasks.merging.people import KnownPeople
from bot.tasks.merging.protection import githubs_verdict, rule_obstacles
from bot.tasks.task import task
from bot.tasks.triage.issues import honoured_issues
from bot.triage.marks import sevs

_ANY_WRITER = MergeRule(name="any writer", patterns=("*",), approved_by=())
_MOST_PATHS = 200
# GitHub starts to work out whether a pull request conflicts when it is first asked.
_GITHUB_SECONDS = 15


# Its argument is not `number`: nobody asked for this, so a failure is not reported on the pull request.
@task(lock="outlook/{pull}", needs_server=True)
def refresh_outlook(ctx: Context, *, pull: int) -> None:
    store, began_at = Outlooks(ctx.db, ctx.repo), ctx.now()
    known, doubted_at = ctx.known_pulls.get(pull), store.doubted_at(pull)
    if known is None or doubted_at is None or not known.is_open or known.draft:
        return
    if Merges(ctx.db, ctx.repo).waiting(pull):
        # The merge looks for itself, and the pages show what it says. Its end changes the report.
        store.doubt([pull], began_at)
        return
    # GitHub may still list a dismissed review as an approval.
    wait_until_shown(doubted_at, began_at)
    report = _usable_report(ctx, known)
    if report is None:
        return  # The report brings another look when it comes.
    before, outlook = store.get(pull), _look(ctx, known, report)
    store.save(known, outlook, began_at)
    if outlook.answer.state is MergeState.UNCHECKED and outlook != before:
        ctx.enqueue(refresh_outlook.work(ctx.repo, pull=pull), _GITHUB_SECONDS)


def _usable_report(ctx: Context, pull: Pull) -> Report | None:
    """None unless it is about this head and base, and GitHub has confirmed it if it is green."""
    stored = Reports(ctx.db, ctx.repo).get(pull.number)
    if stored is None or (stored.report.pull.head_sha, stored.base_ref) != (pull.head_sha, pull.base_ref):
        return None
    return stored.report if stored.report.blocking or stored.verified_at else None


def gist_of(report: Report) -> str:
    """Changes with what an answer says of the report, but not with each job of a run."""
    verdicts = sorted((one.job.full_name, one.verdict, one.untested) for one in report.jobs)
    blocking = [notice.summary for notice in report.notices if notice.blocking]
    return _digest(report.pull.head_sha, report.state, blocking, bool(report.running) or verdicts)


def terms_of(ctx: Context) -> str:
    is_on = _merge_is_on(ctx)
    return _digest(is_on and ctx.file(MERGE_RULES), ctx.config.merge, _blocking_sevs(ctx))


def _look(ctx: Context, pull: Pull, report: Report) -> Outlook:
    basis, is_on = Basis(pull.updated_at, gist_of(report), terms_of(ctx)), _merge_is_on(ctx)
    # A dormant pull request's report is not told of a sev, and a label's news may be waiting for a write.
    hooks = (hook for area in ctx.services.status_hooks for hook in area.notices)
    notices = dict.fromkeys([*report.notices, *(notice for hook in hooks for notice in hook(ctx, pull))])
    report = replace(report, sevs=_blocking_sevs(ctx), notices=tuple(notices))
    asked = Merge(
        Request("", pull.author, ctx.now(), ""), pull.number, pull.base_ref, pull.head_sha, ctx.now()
    )
    conflicts = False
    try:
        if is_on:
            readiness.check_mergeable_here(ctx, pull)
            tip, landing = readiness.trial_landing(ctx, pull)
            conflicts = not landing.clean
            if not is_stacked(pull):  # A stack's base moves only together with its head.
                basis = replace(basis, base_tip=tip, paths=_paths_of(landing))
            readiness.check_pull_landing(ctx, pull, landing)
            decision = readiness.assess(ctx, asked, pull, landing, report)
        else:
            decision = _without_rules(ctx, asked, pull, report)
        obstacles = decision.obstacles
        # Without `merge` there is no trial, and only GitHub can tell of a conflict.
        if not is_on or not (obstacles or is_stacked(pull)):
            live = ctx.github.pulls.get(pull.number)
            conflicts = live.mergeable is False
            by_github = _from_github(ctx, pull, live, is_on)
            obstacles = obstacles or by_github
    except Refusal as refusal:
        return Outlook(
            Answer(MergeState.CONFLICT if conflicts else MergeState.BLOCKED, str(refusal)), basis, is_on
        )
    state = MergeState.STACKED if is_stacked(pull) and not obstacles else state_with(obstacles)
    waits_for = tuple(line for obstacle in obstacles for line in _in_words(obstacle, report))
    return Outlook(Answer(state, None, waits_for, decision.approvers), basis, is_on)


def _without_rules(ctx: Context, asked: Merge, pull: Pull, report: Report) -> Decision:
    """Where people use GitHub's merge box: any writer's approval counts until it is dismissed."""
    reviewers = opinions(ctx.github.pulls.reviews(pull.number), author=pull.author, asker="", reviewed=None)
    return decide(asked, [_ANY_WRITER], reviewers, KnownPeople(ctx.github), report)


def _from_github(ctx: Context, known: Pull, live: Pull, merge_is_on: bool) -> tuple[Obstacle, ...]:
    if (live.head_sha, live.base_ref, live.is_open, live.draft) != (
        known.head_sha,
        known.base_ref,
        True,
        False,
    ):
        return (Obstacle(Hold.GITHUB),)  # Its webhook is still to come, or the sweep makes up for it.
    if merge_is_on:
        return rule_obstacles(ctx, live)
    if live.mergeable and live.mergeable_state == "behind":
        raise Refusal(f"branch protection wants the branch up to date with {code(live.base_ref)}.")
    return githubs_verdict(live, forced=False)


def _in_words(obstacle: Obstacle, report: Report) -> tuple[str, ...]:
    if obstacle.hold is Hold.NOTICE:
        return obstacle.names
    if obstacle.hold is Hold.FAILED and report.running:
        return ("the failed jobs to pass",)  # Naming them would take a look for each.
    return (wording.describe(obstacle),)


def _paths_of(landing: Landing) -> tuple[str, ...]:
    paths = landing.conflicts or landing.paths
    return paths if len(paths) <= _MOST_PATHS else ()


def _merge_is_on(ctx: Context) -> bool:
    return readiness.merging_is_on(ctx) and "merge" not in ctx.config.commands.disabled


def _blocking_sevs(ctx: Context) -> tuple[Sev, ...]:
    return tuple(sev for sev in sevs(honoured_issues(ctx)) if sev.blocks_merges)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
