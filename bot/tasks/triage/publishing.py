"""Writes a report to GitHub: the comment and two check runs, each only if it has changed."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from bot.comments.status import MARKER, Style, continuation_marker, is_continuation, render_comments
from bot.comments.status_checks import drci_check, gate_check
from bot.github.errors import NotFound
from bot.model.ci import CheckReport
from bot.model.pulls import Pull
from bot.model.verdicts import Published, PublishedCheck, Report, Verdict
from bot.policy.pacing import claims, has_spare_edit, wait_before_edit
from bot.store.reports import Reports
from bot.tasks.checks import publish_check
from bot.tasks.context import Context


def style_for(ctx: Context, pull: Pull) -> Style:
    config, dashboard = ctx.config, _dashboard_url(ctx, pull.number)
    links = [("Dashboard", dashboard)] if dashboard else []
    for link in config.status.links:
        url = link.url.replace("{repo}", ctx.repo).replace("{number}", str(pull.number))
        links.append((link.title, url.replace("{sha}", pull.head_sha)))
    mention = f"@{config.commands.mentions[0]}" if config.commands.enabled else None
    ended = None if pull.is_open else "Merged" if pull.merged else "Closed"
    return Style(mention, tuple(links), config.status.cla_checks, ended)


def publish(ctx: Context, pull: Pull, report: Report, *, at_once: bool, repair: bool) -> float | None:
    """Returns the seconds after which a postponed edit is due.

    With `repair`, what GitHub shows is read rather than remembered, in case someone has changed it.
    """
    store = Reports(ctx.db, ctx.repo)
    shown = store.published(pull.number)
    if shown.head_sha != pull.head_sha:
        shown = Published(pull.head_sha, shown.comment_id, shown.body, continued=shown.continued)
    body, *continuations = render_comments(report, style_for(ctx, pull))
    digest = _digest("".join([body, *continuations]))
    news, notices = _news(report), _digest((report.notices, report.sevs))
    is_news = (news, notices) != (shown.news, shown.notices)
    claimed = {_digest(claim)[:12] for claim in (*claims(report), pull.is_open)}
    # No budget is a reason to go on saying what is no longer true.
    urgent = at_once or not claimed.issuperset(shown.claims)
    # What people did, such as adding a label, is not CI's chatter, and they expect to see it.
    urgent = urgent or (notices != shown.notices and has_spare_edit(shown))
    paced = bool(report.running) and not urgent
    changed = digest != shown.body
    wait = _wait(ctx, shown, is_news) if paced and changed else 0
    if wait == 0 and (changed or repair):
        # A write whose answer is lost may still have happened, so first forget what GitHub shows.
        continued = shown.continued or bool(continuations)
        store.save_published(pull.number, replace(shown, body="", continued=continued))
        comment_id = _write_comment(ctx, pull, body, None if repair else shown.comment_id)
        if continued or shown.comment_id is None:  # An empty database does not know what was written.
            _write_continuations(ctx, pull, continuations)
        counted = _after_edit(ctx, shown, report, is_news=is_news, paced=paced) if changed else shown
        shown = replace(
            counted,
            comment_id=comment_id,
            body=digest,
            news=news,
            notices=notices,
            claims=tuple(sorted(claimed)),
            continued=bool(continuations),
        )
        store.save_published(pull.number, shown)
    if ctx.config.status.check_runs:
        url = _dashboard_url(ctx, pull.number)
        # The gate guards merges, so it never waits.
        shown = _write_check(ctx, pull, shown, gate_check(report, url), repair=repair)
        if wait == 0:
            _write_check(ctx, pull, shown, drci_check(report, url), repair=repair)
    return wait or None


def _write_check(
    ctx: Context, pull: Pull, shown: Published, check: CheckReport, *, repair: bool
) -> Published:
    store, known = Reports(ctx.db, ctx.repo), shown.checks.get(check.name)
    # A commit status has no id, and writing it again would add another.
    if known and known.digest == _digest(check) and not (repair and known.id):
        return shown
    others = {name: written for name, written in shown.checks.items() if name != check.name}
    store.save_published(pull.number, replace(shown, checks=others))
    check_id = publish_check(ctx, pull.head_sha, check, None if repair else known)
    written = PublishedCheck(check_id, _digest(check), finished=check.conclusion is not None)
    shown = replace(shown, checks={**others, check.name: written})
    store.save_published(pull.number, shown)
    return shown


def _wait(ctx: Context, shown: Published, is_news: bool) -> float | None:
    used = ctx.github.api.share_of_writes_used()
    return wait_before_edit(shown, is_news=is_news, writes_used=used, now=ctx.now())


def _after_edit(ctx: Context, shown: Published, report: Report, *, is_news: bool, paced: bool) -> Published:
    now = ctx.now()
    has_ended = report.started and not (report.running or report.having(Verdict.AWAITING_APPROVAL))
    if has_ended or shown.written_at is None:
        return replace(shown, written_at=now, news_edits=0, count_edits=0, other_edits=0)
    if not paced:
        return replace(shown, written_at=now, other_edits=shown.other_edits + 1)
    if is_news:
        return replace(shown, written_at=now, news_edits=shown.news_edits + 1)
    return replace(shown, written_at=now, count_edits=shown.count_edits + 1)


def _write_comment(ctx: Context, pull: Pull, body: str, comment_id: int | None) -> int | None:
    if comment_id is not None:
        with suppress(NotFound):  # Someone has deleted it.
            ctx.github.issues.edit_comment(comment_id, f"{MARKER}\n{body}")
            return comment_id
    comment = ctx.github.issues.put_comment(pull.number, MARKER, body)
    return comment.id if comment else None


def _write_continuations(ctx: Context, pull: Pull, bodies: list[str]) -> None:
    """Also removes those that are no longer needed."""
    wanted = {continuation_marker(position): body for position, body in enumerate(bodies, start=2)}
    for marker, body in wanted.items():
        ctx.github.issues.put_comment(pull.number, marker, body)
    for comment in ctx.github.issues.comments(pull.number):
        is_ours = comment.author == ctx.github.login and is_continuation(comment.body)
        if is_ours and not comment.body.startswith(tuple(wanted)):
            ctx.github.issues.delete_comment(comment.id)


def _news(report: Report) -> str:
    """Changes with all that a reader would act on, but not with the number of jobs that share a cause."""
    causes = sorted(
        (incident.verdict, incident.finding.evidence.text, incident.title) for incident in report.incidents
    )
    present = [
        verdict for verdict in (Verdict.CANCELLED, Verdict.AWAITING_APPROVAL) if report.having(verdict)
    ]
    return _digest((report.state, causes, present, bool(report.untested)))


def _dashboard_url(ctx: Context, number: int) -> str | None:
    return ctx.settings.public_url and f"{ctx.settings.public_url}/pr/{ctx.repo}/{number}"


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
