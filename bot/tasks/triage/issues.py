"""Which `ci: sev`, `UNSTABLE` and `DISABLED` issues count. Anyone can open an issue, so rights decide."""

from datetime import timedelta
from itertools import islice

from bot.github.errors import GitHubError
from bot.github.payloads import parse_issue, timestamp
from bot.model.pulls import Issue, Role
from bot.store.marks import HonouredIssues
from bot.store.trunk import Syncs
from bot.tasks.context import Context
from bot.triage.marks import DISABLED, SEV_LABEL, UNSTABLE, has_label, marked_by

_SUBJECT = "issues"
_VOUCHING_LABELS = (SEV_LABEL, "unstable", "skipped")
_LISTING_LIMIT = 1000


def is_about_ci(issue: Issue) -> bool:
    named = marked_by(issue, UNSTABLE) or marked_by(issue, DISABLED)
    return not issue.is_pull and issue.is_open and bool(named or has_label(issue, SEV_LABEL))


def honoured_issues(ctx: Context) -> list[Issue]:
    if Syncs(ctx.db, ctx.repo).last(_SUBJECT) is None:
        sync_issues(ctx)
    return list(HonouredIssues(ctx.db, ctx.repo).all().values())


def sync_issues(ctx: Context) -> bool:
    """Reads what changed since the last time, and says whether that matters."""
    syncs, started = Syncs(ctx.db, ctx.repo), ctx.now()
    if last := syncs.last(_SUBJECT):
        # A day's boundary keeps the request the same between sweeps, so it can be conditional.
        since = (last - timedelta(minutes=5)).replace(hour=0, minute=0, second=0)
        issues = _listed(ctx, state="all", since=timestamp(since))
    else:
        issues = _listed(ctx, state="open")
    if len(issues) == _LISTING_LIMIT:
        issues += [issue for label in _VOUCHING_LABELS for issue in ctx.github.issues.labelled(label)]
    known = HonouredIssues(ctx.db, ctx.repo).all()
    changes = [review(ctx, issue, known.get(issue.number)) for issue in issues]
    syncs.note(_SUBJECT, started)
    return any(changes)


def review(ctx: Context, issue: Issue, known: Issue | None) -> bool:
    """Stores or forgets `issue`, and says whether that changed anything."""
    if issue == known:
        return False
    store = HonouredIssues(ctx.db, ctx.repo)
    if is_about_ci(issue) and _is_vouched_for(ctx, issue):
        store.save(issue)
        return True
    if known:
        store.forget(issue.number)
    return known is not None


def _listed(ctx: Context, **filters: str) -> list[Issue]:
    listing = ctx.github.api.pages("issues", None, sort="updated", **filters)
    return [parse_issue(data) for data in islice(listing, _LISTING_LIMIT)]


def _is_vouched_for(ctx: Context, issue: Issue) -> bool:
    if _has_rights(ctx, issue.author):
        return True
    labels = {label for label in _VOUCHING_LABELS if has_label(issue, label)}
    # An issue template adds labels in its user's name, and an author can change the title afterwards.
    for change in reversed(ctx.github.issues.history(issue.number) if labels else []):
        if change.kind == "renamed" and not _has_rights(ctx, change.actor):
            return False
        if (
            change.kind == "labeled"
            and (change.label or "").casefold() in labels
            and _has_rights(ctx, change.actor)
        ):
            return True
    return False


def _has_rights(ctx: Context, login: str) -> bool:
    if not ctx.github.token():
        return False  # GitHub tells a stranger nobody's role.
    if login.lower() in ctx.config.commands.trusted_bots:
        return True
    try:
        return login == ctx.github.login or ctx.github.role(login) >= Role.WRITE
    except GitHubError as error:
        if error.status != 403:  # Nor does it tell someone who may only read.
            raise
        return False
