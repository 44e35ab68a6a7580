"""Keeps picks moving and trackers true. A pick refreshes its release, and a refresh retries its picks."""

from dataclasses import replace
from urllib.parse import quote

from bot.comments.releases.tracker import table_comment
from bot.comments.releases.verdict import says_published
from bot.comments.text import marker
from bot.model.releases import PickRequest, PickState, Release
from bot.model.work import Priority
from bot.policy.releases.versions import branch_name, branch_version, title_version, trackers_of
from bot.store.releases import PickRequests, Releases
from bot.tasks.context import Context
from bot.tasks.releases.gate import guard_release_pull
from bot.tasks.releases.picking import advance
from bot.tasks.releases.survey import survey
from bot.tasks.releases.tracker import Tracker, release_branches
from bot.tasks.task import task


@task(lock="pick/{number}/{branch}", priority=Priority.COMMAND)
def pick(ctx: Context, *, number: int, branch: str, asked: PickRequest | None = None) -> None:
    """Takes up a new request, or without one carries on with the stored request."""
    store = PickRequests(ctx.db, ctx.repo)
    request = store.get(number, branch)
    if asked and (request is None or request.key != asked.key):
        # Asking again must not erase the link to a pick that has landed.
        earlier = request or Tracker(ctx, branch).read().requests.get(number) or asked
        request = replace(
            asked, pick=earlier.pick, prerequisites=earlier.included, reply_url=earlier.reply_url
        )
        store.save(request, ctx.now())
    if request is None or not request.pending or not ctx.config.release.enabled:
        return
    advanced = advance(ctx, request)
    if advanced != request:
        with ctx.db.write():
            store.save(advanced, ctx.now())
            ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))
            if advanced.pick and advanced.included:  # One of them may have been declined.
                ctx.enqueue(guard_release_pull.work(ctx.repo, number=advanced.pick))


@task(lock="pick/{number}/{branch}")
def record_pick_request(ctx: Context, *, number: int, branch: str) -> None:
    """For one that was made while no tracker was open. A terminal knows only what the tracker says."""
    if request := PickRequests(ctx.db, ctx.repo).get(number, branch):
        Tracker(ctx, branch).record_request(request)


@task(lock="release/{branch}")
def refresh_release(ctx: Context, *, branch: str) -> None:
    if not ctx.config.release.enabled:
        return
    tracker, store = Tracker(ctx, branch), PickRequests(ctx.db, ctx.repo)
    if not (tracker.issues or store.onto(branch)):
        return
    release = survey(ctx, branch, tracker)
    Releases(ctx.db, ctx.repo).save(release)
    unwritten = {number for row in release.rows if not row.entry.url for number in row.entry.trunk}
    for request in store.onto(branch):
        if tracker.current and request.number in unwritten:
            ctx.enqueue(record_pick_request.work(ctx.repo, number=request.number, branch=branch))
        # Without a branch, its requester hears that it is gone.
        if not release.tip or _worth_another_try(request, release):
            _carry_on(ctx, request)
    # A patch's tracker may be opened before the release that it follows is out.
    for issue in {title_version(one.title): one for one in tracker.issues}.values():
        if issue.is_open or _ends_unpublished(ctx, issue.number, branch):
            if issue.number == release.tracker:
                _write_table(ctx, tracker, release)
            else:
                earlier = Tracker(ctx, branch, version=title_version(issue.title))
                _write_table(ctx, earlier, survey(ctx, branch, earlier))


@task(lock="sweep/releases", priority=Priority.SWEEP)
def refresh_releases(ctx: Context) -> None:
    """Refreshes each branch that has an open tracker or an unfinished request."""
    config = ctx.config.release
    if not config.enabled:
        return
    branches = {request.branch for request in PickRequests(ctx.db, ctx.repo).pending()}
    if trackers := ctx.github.issues.labelled(config.tracker_label):
        existing = release_branches(ctx)
        for branch in existing:
            version = branch_version(branch, config.branch_prefix)
            branches |= {branch} if version and trackers_of(trackers, version) else set()
        versions = filter(None, (title_version(issue.title) for issue in trackers))
        branches |= {branch_name(version, config.branch_prefix, existing) for version in versions}
    for branch in sorted(branches):
        ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))


def _write_table(ctx: Context, tracker: Tracker, release: Release) -> None:
    """A closed tracker's is written once more, to say that its release is out. Then it stays."""
    if release.tracker and (tracker.current or release.verdict == "published"):
        public, branch = ctx.settings.public_url, release.branch
        page = public and f"{public}/release/{ctx.repo}/{quote(branch)}"
        table = table_comment(release, tracker.config.allowed_classes(branch), page)
        body = "\n\n".join([table, *tracker.confirmations])
        ctx.github.issues.put_comment(release.tracker, marker(f"picks:{branch}"), body)


def _ends_unpublished(ctx: Context, tracker: int, branch: str) -> bool:
    table = ctx.github.issues.own_comment(tracker, marker(f"picks:{branch}"))
    return table is not None and not says_published(table.body)


def _carry_on(ctx: Context, request: PickRequest) -> None:
    if request.pending:
        ctx.enqueue(pick.work(ctx.repo, number=request.number, branch=request.branch))


def _worth_another_try(request: PickRequest, release: Release) -> bool:
    """Not once it is declined, or someone has picked it by hand."""
    overtaken = (PickState.OPEN, PickState.APPROVED, PickState.DECLINED, PickState.LANDED, PickState.REVERTED)
    if any(request.number in row.entry.trunk and row.state in overtaken for row in release.rows):
        return False
    return request.state is not PickState.CONFLICT or request.tried_on != release.tip
