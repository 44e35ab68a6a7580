"""Routes for cherry-picks and release trackers."""

from bot.commands.cherry_pick import cherry_pick
from bot.commands.decide import approve, decline
from bot.config.releases import CHANGELOG
from bot.features.area import Area, On
from bot.github.actions import WORKFLOW_RUN
from bot.github.checks import CHECK_RUN, STATUS
from bot.github.events import ISSUE_COMMENT, ISSUES, PULL_REQUEST, PUSH
from bot.model.ci import CheckRun, Job, Run
from bot.model.events import CommentEvent, IssueEvent, PullEvent, PushEvent
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.policy.ghstack import is_orig_pull
from bot.policy.releases.versions import branch_name, branch_version, is_tracker, tag_version, title_version
from bot.store.releases import PickRequests, Releases
from bot.tasks.context import Context, StatusHooks
from bot.tasks.releases.gate import (
    guard_release_pull,
    guard_release_pulls,
    is_checked,
    is_guarded,
    release_notices,
)
from bot.tasks.releases.picking import rehearse_pick
from bot.tasks.releases.refresh import pick, record_pick_request, refresh_release, refresh_releases
from bot.tasks.triage.snapshots import is_ignored

_CHANGES_A_PICK = ("opened", "reopened", "synchronize", "edited", "closed")


def follow_pull(ctx: Context, event: PullEvent) -> None:
    pull = event.pull
    if event.action == "closed":
        for request in PickRequests(ctx.db, ctx.repo).of(pull.number):
            ctx.enqueue(refresh_release.work(ctx.repo, branch=request.branch))
        if pull.merged and is_orig_pull(pull):  # The pick that waits for it was asked for on the original.
            ctx.enqueue(refresh_releases.work(ctx.repo))
    if event.action in (*_CHANGES_A_PICK, "ready_for_review") and is_checked(ctx, pull):
        ctx.enqueue(guard_release_pull.work(ctx.repo, number=pull.number))
    # A label comes off when its conflict is resolved.
    if event.action in (*_CHANGES_A_PICK, "unlabeled") and is_guarded(ctx, pull):
        ctx.enqueue(refresh_release.work(ctx.repo, branch=pull.base_ref))


def follow_push(ctx: Context, event: PushEvent) -> None:
    branch = event.branch
    if branch == ctx.repository.default_branch or tag_version(event.ref.removeprefix("refs/tags/")):
        ctx.enqueue(refresh_releases.work(ctx.repo))
    elif branch and (
        branch_version(branch, ctx.config.release.branch_prefix)
        or PickRequests(ctx.db, ctx.repo).onto(branch)
    ):
        ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))


def follow_issue(ctx: Context, event: IssueEvent) -> None:
    if is_tracker(event.issue, ctx.config.release.tracker_label):
        ctx.enqueue(refresh_releases.work(ctx.repo))
        # A closed tracker's branch is not among those.
        if not event.issue.is_open and (version := title_version(event.issue.title)):
            known = Releases(ctx.db, ctx.repo).branches()
            branch = branch_name(version, ctx.config.release.branch_prefix, known)
            ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))


def follow_run(ctx: Context, run: Run) -> None:
    """The Action knows no tips, and goes by the run's branch."""
    if not ctx.settings.serverless:
        _refresh_at(ctx, run.sha)
    elif run.finished and run.branch and branch_version(run.branch, ctx.config.release.branch_prefix):
        ctx.enqueue(refresh_release.work(ctx.repo, branch=run.branch))


def follow_check_run(ctx: Context, entry: CheckRun) -> None:
    if not entry.by_actions:
        follow_status(ctx, entry.check)


def follow_status(ctx: Context, check: Job) -> None:
    if not is_ignored(ctx, check):
        _refresh_at(ctx, check.sha)


def _refresh_at(ctx: Context, sha: str) -> None:
    for branch in Releases(ctx.db, ctx.repo).with_tip(sha):
        ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))


def follow_comment(ctx: Context, event: CommentEvent) -> None:
    if is_tracker(event.issue, ctx.config.release.tracker_label) and event.comment.author != ctx.github.login:
        ctx.enqueue(refresh_releases.work(ctx.repo))
        ctx.enqueue(guard_release_pulls.work(ctx.repo))


def follow_ci(ctx: Context, pull: Pull, report: Report) -> None:
    release = Releases(ctx.db, ctx.repo).get(pull.base_ref) if is_guarded(ctx, pull) else None
    if release and not any(pull.number in row.entry.picks and row.ci == report.state for row in release.rows):
        ctx.enqueue(refresh_release.work(ctx.repo, branch=pull.base_ref))


AREA = Area(
    events=(
        On(PULL_REQUEST, follow_pull),
        On(PUSH, follow_push),
        On(WORKFLOW_RUN, follow_run),
        On(CHECK_RUN, follow_check_run),
        On(STATUS, follow_status),
        On(ISSUES, follow_issue),
        On(ISSUE_COMMENT, follow_comment),
    ),
    commands=(cherry_pick, approve, decline),
    tasks=(pick, rehearse_pick, record_pick_request, refresh_release, guard_release_pull),
    sweeps=(refresh_releases, guard_release_pulls),
    status=StatusHooks(notices=(release_notices,), on_report=(follow_ci,)),
    files=(CHANGELOG,),
)
