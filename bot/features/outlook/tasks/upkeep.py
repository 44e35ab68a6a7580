"""What casts doubt on an outlook, and which of those in doubt are looked at first."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

from bot.features.outlook.model import MergeState, Outlook, Summary
from bot.features.outlook.policy import may_collide, needs_recheck
from bot.features.outlook.store import Outlooks
from bot.features.outlook.tasks.judging import gist_of, refresh_outlook, terms_of
from bot.git.mirror import MissingRef
from bot.github.lag import READ_LAG
from bot.model.events import IssueEvent, PullEvent, PushEvent, ReviewEvent
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.model.work import Priority
from bot.store.reports import Reports
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.triage.marks import SEV_LABEL, has_label

# By then GitHub's reads show the change, the report has taken it in, and a flurry of events is one look.
_DELAY = READ_LAG.total_seconds() + 1
# A new rule puts every pull request in doubt. Sweeps work through them, the latest to change first.
_LOOKS_AT_ONCE = 25
_NO_BEARING = ("assigned", "unassigned", "review_requested", "review_request_removed", "milestoned")


def on_pull(ctx: Context, event: PullEvent) -> None:
    if event.action not in _NO_BEARING:
        _look_again(ctx, event.pull)


def on_review(ctx: Context, event: ReviewEvent) -> None:
    if event.action == "dismissed" or event.review.state != "commented":
        _look_again(ctx, event.pull)


def on_report(ctx: Context, pull: Pull, report: Report) -> None:
    store = Outlooks(ctx.db, ctx.repo)
    # One in doubt may have a look under way, which has read the report before this one.
    settled = [number for number, one in store.summaries([pull.number]).items() if not one.in_doubt]
    if not any(one.basis.report == gist_of(report) for one in store.of(settled).values()):
        _look_again(ctx, pull)


def on_push(ctx: Context, event: PushEvent) -> None:
    store = Outlooks(ctx.db, ctx.repo)
    # The default branch holds the rules for every other.
    onto = None if event.branch == ctx.repository.default_branch else event.branch
    if event.branch and (affected := store.summaries(base_ref=onto)):
        # A conflict that GitHub told of has no paths to go by.
        conflicts = store.of(_having(affected, MergeState.CONFLICT))
        untried = {number for number, one in conflicts.items() if not one.basis.base_tip}
        _review_soon(ctx, _having(affected, MergeState.READY) | untried)


def on_issue(ctx: Context, event: IssueEvent) -> None:
    is_sev = has_label(event.issue, SEV_LABEL) or event.label == SEV_LABEL
    if is_sev and (affected := Outlooks(ctx.db, ctx.repo).summaries()):
        _review_soon(ctx, _having(affected, MergeState.READY))


@task(lock="sweep/outlooks", priority=Priority.SWEEP, needs_server=True)
def review_outlooks(ctx: Context) -> None:
    """Finds the outlooks that no longer hold. That takes git, but no request for any one of them."""
    store = Outlooks(ctx.db, ctx.repo)
    stored = store.numbers()
    pulls = {pull.number: pull for pull in ctx.known_pulls.open() if not pull.draft}
    store.forget(stored - pulls.keys())
    summaries = store.summaries()
    settled = {number: one for number, one in summaries.items() if number in pulls and not one.in_doubt}
    outdated = _outdated(ctx, pulls, settled) if settled else set()
    due = _due(ctx, pulls, {number: one for number, one in settled.items() if number not in outdated})
    chosen = {*due[:_LOOKS_AT_ONCE], *_having(summaries, MergeState.READY).intersection(due)}
    with ctx.db.write():
        store.doubt(outdated | (chosen - stored), ctx.now())
        for number in sorted(chosen):
            ctx.enqueue(replace(refresh_outlook.work(ctx.repo, pull=number), priority=Priority.SWEEP), _DELAY)


def _due(ctx: Context, pulls: Mapping[int, Pull], current: Mapping[int, Summary]) -> list[int]:
    """First those without a current outlook, the latest to change first. Then those whose turn it is."""
    reports, now = Reports(ctx.db, ctx.repo).of_open_pulls(), ctx.now()
    # One that has no report is dormant, and stays unchecked until it stirs.
    judged = [n for n, pull in pulls.items() if n in reports and reports[n].head_sha == pull.head_sha]
    lacking = sorted((n for n in judged if n not in current), key=lambda n: pulls[n].updated_at, reverse=True)
    aged = (n for n in judged if n in current and needs_recheck(current[n], now))
    return [*lacking, *sorted(aged, key=lambda n: current[n].checked_at)]


def _outdated(ctx: Context, pulls: Mapping[int, Pull], summaries: Mapping[int, Summary]) -> set[int]:
    store, terms, outdated = Outlooks(ctx.db, ctx.repo), terms_of(ctx), set()

    @cache
    def tip_of(branch: str) -> str | None:
        with suppress(MissingRef), ctx.mirror() as mirror:
            return mirror.fetch_branch(branch)
        return None

    @cache
    def changed(before: str, after: str) -> Collection[str] | None:
        with suppress(MissingRef), ctx.mirror() as mirror:
            return mirror.changed_paths(mirror.fetch_commit(before), after)
        return None

    def moved_on(outlook: Outlook, branch: str) -> Outlook | None:
        """The outlook for the branch's present tip, if it is the same there."""
        basis = outlook.basis
        if basis.base_tip is None or (tip := tip_of(branch)) == basis.base_tip:
            return outlook
        if tip is None or outlook.answer.state is MergeState.READY or not basis.paths:
            return None
        theirs = changed(basis.base_tip, tip)
        if theirs is None or may_collide(basis.paths, theirs):
            return None
        return replace(outlook, basis=replace(basis, base_tip=tip))

    moved = {}
    for number, outlook in store.of(summaries).items():
        pull, summary = pulls[number], summaries[number]
        then = (summary.head_sha, summary.base_ref, outlook.basis.pull_updated_at, outlook.basis.terms)
        same = then == (pull.head_sha, pull.base_ref, pull.updated_at, terms)
        current = moved_on(outlook, pull.base_ref) if same else None
        if current is None:
            outdated.add(number)
        elif current != outlook:
            moved[number] = current
    with ctx.db.write():
        for number, outlook in moved.items():
            store.amend(number, outlook, summaries[number].checked_at)
    return outdated


def _having(summaries: Mapping[int, Summary], state: MergeState) -> set[int]:
    return {number for number, one in summaries.items() if one.state is state}


def _look_again(ctx: Context, pull: Pull) -> None:
    if not ctx.settings.serverless:
        with ctx.db.write():
            Outlooks(ctx.db, ctx.repo).doubt([pull.number], ctx.now())
            if pull.is_open and not pull.draft:
                ctx.enqueue(refresh_outlook.work(ctx.repo, pull=pull.number), _DELAY)


def _review_soon(ctx: Context, doubted: Collection[int]) -> None:
    with ctx.db.write():
        Outlooks(ctx.db, ctx.repo).doubt(doubted, ctx.now())
        ctx.enqueue(review_outlooks.work(ctx.repo), _DELAY)
