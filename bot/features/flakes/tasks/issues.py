"""Opens a flaky test's one issue, keeps it current, closes it, and reopens it."""

import hashlib
from dataclasses import replace
from datetime import timedelta

from bot.config.codeowners import CODEOWNERS
from bot.features.flakes import comments, policy
from bot.features.flakes.model import Figures, Flake, FlakyTest, key_of
from bot.features.flakes.store import Flakes, FlakyTests
from bot.model.ci import Job
from bot.model.events import IssueEvent
from bot.model.pulls import Issue
from bot.model.snapshots import Quarantine
from bot.store.ci import CiHistory
from bot.store.marks import HonouredIssues
from bot.store.trunk import Syncs, TrunkCommits
from bot.tasks.context import Context
from bot.tasks.own_issues import OwnIssue
from bot.tasks.task import task
from bot.tasks.triage.upkeep import refresh_active_pulls
from bot.triage import marks

LOCK = "flaky-tests"
QUIET_DAYS = 30
"""A test that has not failed for this long is let go, as its job may be gone."""

_COMMITS_READ = 1000
_PASSES_SHOWN_EVERY = timedelta(hours=6)
_SURELY_SHOWN = timedelta(minutes=10)


def is_on(ctx: Context) -> bool:
    return ctx.config.flakes.enabled and not ctx.settings.serverless


def quarantines(ctx: Context, description: str) -> list[Quarantine]:
    """A pull request that says it fixes the test has to show it."""
    tests = FlakyTests(ctx.db, ctx.repo).all(only_open=True).values() if is_on(ctx) else ()
    fixed = marks.issues_fixed_by(description)
    return [Quarantine(one.known, one.url) for one in tests if one.known and one.number not in fixed]


def follow_issue(ctx: Context, event: IssueEvent) -> None:
    if event.action in ("closed", "reopened", "deleted", "transferred") and is_on(ctx):
        for test in FlakyTests(ctx.db, ctx.repo).all().values():
            if test.number == event.issue.number:
                ctx.enqueue(review_flaky_tests.work(ctx.repo))


@task(lock=LOCK, needs_server=True)
def review_flaky_tests(ctx: Context) -> None:
    if not is_on(ctx):
        return
    config, store = ctx.config.flakes, FlakyTests(ctx.db, ctx.repo)
    tests = store.all()
    listed = {issue.number: issue for issue in ctx.github.issues.labelled(config.label)} if tests else {}
    for test in tests.values():
        if test.is_open or test.number in listed:
            _follow(ctx, test, listed.get(test.number) or ctx.github.issues.find(test.number))
    tests, since = store.all(), ctx.now() - timedelta(days=config.days)
    room = config.issues_per_day - sum(
        one.opened_at > ctx.now() - timedelta(days=1) for one in tests.values()
    )
    for name in Flakes(ctx.db, ctx.repo).tests(since, config.commits):
        earlier = tests.get(name)
        if room > 0 and not (earlier and earlier.is_open):
            flakes = [one for one in recent_flakes(ctx, name) if one.at >= since and not _is_marked(ctx, one)]
            flakes = [one for one in flakes if earlier is None or one.at > earlier.since]
            if policy.keeps_flaking(flakes, config):
                open_issue(ctx, name, flakes)
                room -= 1


def recent_flakes(ctx: Context, test: str) -> list[Flake]:
    days = max(QUIET_DAYS, ctx.config.flakes.days)
    return Flakes(ctx.db, ctx.repo).of(test, ctx.now() - timedelta(days=days))


def open_issue(ctx: Context, name: str, flakes: list[Flake]) -> FlakyTest | None:
    """Or reopens it. None in shadow mode."""
    now, syncs = ctx.now(), Syncs(ctx.db, ctx.repo)
    if ctx.settings.shadow and syncs.last(key_of(name)):
        return None  # It has been withheld once, which says enough.
    earlier = FlakyTests(ctx.db, ctx.repo).all().get(name)
    known = policy.known_failures(recent_flakes(ctx, name)) if ctx.config.flakes.quarantine else ()
    test = FlakyTest(name, 0, "", is_open=True, since=now, opened_at=now, known=known)
    issue = earlier and ctx.github.issues.find(earlier.number)
    issue = issue or _own(ctx, name).open(comments.title(name), _body(ctx, test, _figures(ctx, test)))
    if issue and not issue.is_open:
        ctx.reply(issue.number, f"{key_of(name)}:again:{flakes[0].job_id}", comments.relapsed(flakes))
        ctx.github.issues.update(issue.number, state="open")
    if issue is None or ctx.settings.shadow:
        syncs.note(key_of(name), now)
        return None
    return show(ctx, replace(test, number=issue.number, url=issue.html_url), issue)


def show(ctx: Context, test: FlakyTest, issue: Issue, figures: Figures | None = None) -> FlakyTest:
    """Stores `test`, and writes it to its issue. Passes come all day, so they alone seldom cause an edit."""
    save(ctx, test)
    figures = figures or _figures(ctx, test)
    if not figures.flakes:
        return test
    news = _body(ctx, test, replace(figures, passes=0, trunk_runs=0))
    news = hashlib.sha256(news.encode(errors="replace")).hexdigest()
    if news != test.news or ctx.now() - (test.written_at or test.since) >= _PASSES_SHOWN_EVERY:
        _own(ctx, test.test).update(issue, _body(ctx, test, figures))
        save(ctx, test := replace(test, news=news, written_at=ctx.now()))
    return test


def save(ctx: Context, test: FlakyTest) -> None:
    store = FlakyTests(ctx.db, ctx.repo)
    with ctx.db.write():
        before = store.all(only_open=True).get(test.test)
        if before != test:
            store.save(test)
        if test.known != (before.known if before else ()):
            refresh_active_pulls(ctx)


def _follow(ctx: Context, test: FlakyTest, issue: Issue | None) -> None:
    if _lags(ctx, test, issue):
        return
    if issue is None or not issue.is_open:
        _close(ctx, test)
        return
    if not test.is_open:
        test = replace(test, is_open=True, since=ctx.now(), released_by=None)
    config, figures = ctx.config.flakes, _figures(ctx, test)
    is_quiet = not figures.flakes and ctx.now() - test.since >= timedelta(days=QUIET_DAYS)
    if figures.passes >= config.passes or is_quiet:
        said = comments.forgotten(test, QUIET_DAYS) if is_quiet else comments.mended(test, figures.passes)
        if figures.flakes:
            _own(ctx, test.test).update(issue, _body(ctx, replace(test, known=()), figures))
        ctx.reply(test.number, f"{key_of(test.test)}:closed:{test.since:%Y%m%d%H%M%S}", said)
        ctx.github.issues.update(test.number, state="closed")
        _close(ctx, test)
        return
    if config.quarantine and not test.released_by:
        test = replace(test, known=policy.with_failures(test.known, policy.known_failures(figures.flakes)))
    elif not test.quarantined_by:
        test = replace(test, known=())  # The setting has been turned off.
    show(ctx, test, issue, figures)


def _lags(ctx: Context, test: FlakyTest, issue: Issue | None) -> bool:
    """Whether GitHub may not yet show that the bot has opened or closed it."""
    is_older = issue is None or (issue.is_open != test.is_open and issue.updated_at < test.since)
    return is_older and ctx.now() - test.since < _SURELY_SHOWN


def _close(ctx: Context, test: FlakyTest) -> None:
    if test.is_open:
        save(ctx, replace(test, is_open=False, since=ctx.now(), known=(), quarantined_by=None, news=""))


def _figures(ctx: Context, test: FlakyTest) -> Figures:
    flakes = recent_flakes(ctx, test.test)
    if not flakes:
        return Figures((), 0, 0, 0, None, ())
    commits = {one.sha: one for one in TrunkCommits(ctx.db, ctx.repo).latest(_COMMITS_READ)}
    start = min(flakes[0].at, ctx.now() - timedelta(days=ctx.config.flakes.days))
    shas = [sha for sha, commit in commits.items() if commit.committed_at >= start]
    jobs = CiHistory(ctx.db, ctx.repo).trunk_jobs(
        {*shas, *(one.sha for one in flakes if not one.pull)}, {one.family for one in flakes}
    )
    results = policy.trunk_results(test.test, flakes, jobs)
    failed_at = [job.completed_at for job, passed in results if job.completed_at and not passed]
    last_failure = max([test.since, flakes[-1].at, *failed_at])
    first = Flakes(ctx.db, ctx.repo).first_commit({sign for one in flakes for sign in one.cause.signatures})
    rules = next(filter(None, map(ctx.file, CODEOWNERS)), ())
    return Figures(
        tuple(flakes),
        trunk_runs=len(results),
        trunk_failures=len(failed_at),
        passes=sum(passed and (job.completed_at or last_failure) > last_failure for job, passed in results),
        first_commit=commits.get(first or ""),
        owners=policy.owners_of(test.test, rules),
    )


def _is_marked(ctx: Context, flake: Flake) -> bool:
    """Whether a `DISABLED` or `UNSTABLE` issue already stands for it."""
    issues = HonouredIssues(ctx.db, ctx.repo).all().values()
    words = (marks.DISABLED, marks.UNSTABLE)
    named = [marked for issue in issues for word in words if (marked := marks.marked_by(issue, word))]
    job = Job(flake.job_id, "", flake.job_name, flake.sha, "completed")
    return bool(marks.naming_job(named, job) or marks.naming_test(named, job, flake.cause))


def _body(ctx: Context, test: FlakyTest, figures: Figures) -> str:
    config = ctx.config
    return comments.body(test, figures, config.flakes, config.commands.mentions[0], ctx.repository.html_url)


def _own(ctx: Context, test: str) -> OwnIssue:
    return OwnIssue(ctx, ctx.config.flakes.label, key_of(test))
