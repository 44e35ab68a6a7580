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
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


def is_about_ci(issue: Issue) -> bool:
    named = marked_by(issue, UNSTABLE) or marked_by(issue, DISABLED)
    return not issue.is_pull and issue.is_open and bool(named or has_label(issue, SEV_LABEL))


def honoured_issues(ctx: Context) -> list[Issue]:
    if Syncs(ctx.db, ctx.repo).last(_SUBJECT) is None:
        sync_issues(ctx)
    return list(HonouredIssues(ctx.db, ctx.repo).all().values())


def honoured_sevs(ctx: Context) -> list[Issue]:
    """The `ci: sev` issues alone, which take one request."""
    rights = _Rights(ctx)
    return [issue for issue in ctx.github.issues.labelled(SEV_LABEL) if _is_vouched_for(ctx, issue, rights)]


def sync_issues(ctx: Context) -> bool:
    """Reads what changed since the last time, and says whether that matters."""
    syncs, started = Syncs(ctx.db, ctx.repo), ctx.now()
    if last := syncs.last(_SUBJECT):
        # A day's boundary keeps the request the same between sweeps, so it can be conditional.
        since = (last - timedelta(minutes=5)).replace(hour=0, minute=0, second=0)
        issues = _listed(ctx, state="all", since=timestamp(since))
    else:
        issues = _listed(ctx, state="open")
    known = HonouredIssues(ctx.db, ctx.repo).all()
    changes = [review(ctx, issue, known.get(issue.number)) for issue in issues]
    syncs.note(_SUBJECT, started)
    return any(changes)


def review(ctx: Context, issue: Issue, known: Issue | None) -> bool:
    """Stores or forgets `issue`, and says whether that changed anything."""
    if issue == known:
        return False
    store = HonouredIssues(ctx.db, ctx.repo)
    if is_about_ci(issue) and _is_vouched_for(ctx, issue, _Rights(ctx)):
        store.save(issue)
        return True
    if known:
        store.forget(issue.number)
    return known is not None


def sync_issues_as_reader(ctx: Context) -> list[Issue]:
    """For a preview, with anyone's token or none. Returns the issues about CI that do not count."""
    store, rights, ignored = HonouredIssues(ctx.db, ctx.repo), _ReadersRights(ctx), []
    for issue in filter(is_about_ci, _listed(ctx, state="open")):
        if _is_vouched_for(ctx, issue, rights):
            store.save(issue)
        else:
            ignored.append(issue)
    Syncs(ctx.db, ctx.repo).note(_SUBJECT, ctx.now())
    return ignored


def _listed(ctx: Context, **filters: str) -> list[Issue]:
    listing = ctx.github.api.pages("issues", None, sort="updated", **filters)
    issues = [parse_issue(data) for data in islice(listing, _LISTING_LIMIT)]
    if len(issues) == _LISTING_LIMIT:
        issues += [issue for label in _VOUCHING_LABELS for issue in ctx.github.issues.labelled(label)]
    return list({issue.number: issue for issue in issues}.values())


class _Rights:
    """Who may declare things about CI: those with write access, and trusted bots."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._roles_are_told = bool(ctx.github.token())

    def held_by(self, login: str, issue: Issue) -> bool:
        is_the_bot = self._roles_are_told and login == self._ctx.github.login
        return is_the_bot or self._is_trusted(login) or bool(self._writes(login))

    def _is_trusted(self, login: str) -> bool:
        return login.lower() in self._ctx.config.commands.trusted_bots

    def _writes(self, login: str) -> bool | None:
        """None if GitHub will not say, as it tells only those who may push."""
        try:
            return self._ctx.github.role(login) >= Role.WRITE if self._roles_are_told else None
        except GitHubError as error:
            if error.status != 403:
                raise
            self._roles_are_told = False
            return None


class _ReadersRights(_Rights):
    """Holding the token gives no rights here. Where roles are hidden, it takes what no stranger can do."""

    def held_by(self, login: str, issue: Issue) -> bool:
        if self._is_trusted(login):
            return True
        if (writes := self._writes(login)) is not None:
            return writes
        if login == issue.author:
            return issue.association in _INSIDERS
        # Labelling or renaming another's issue takes a role, but a bot may do it at a stranger's bidding.
        return not login.endswith("[bot]") and login != "ghost"


def _is_vouched_for(ctx: Context, issue: Issue, rights: _Rights) -> bool:
    if rights.held_by(issue.author, issue):
        return True
    labels = {label for label in _VOUCHING_LABELS if has_label(issue, label)}
    # An issue template adds labels in its user's name, and an author can change the title afterwards.
    for change in reversed(ctx.github.issues.history(issue.number) if labels else []):
        if change.kind == "renamed" and not rights.held_by(change.actor, issue):
            return False
        is_vouching = change.kind == "labeled" and (change.label or "").casefold() in labels
        if is_vouching and rights.held_by(change.actor, issue):
            return True
    return False
