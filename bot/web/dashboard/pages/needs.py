"""The top of the home page: what waits for a person."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Literal
from urllib.parse import quote

from bot.comments.text import count
from bot.features.incidents.store import Incidents
from bot.model.merging import ViableStanding
from bot.store.activity import Activity
from bot.store.failures import Failures
from bot.store.marks import HonouredIssues
from bot.store.releases import Releases
from bot.store.viable import ViableRecord
from bot.tasks.context import Services
from bot.triage.marks import sevs
from bot.web.dashboard.view import View


class Need(View):
    kind: Literal["sev", "incident", "viable_lag", "release_held", "gave_up", "config_error"]
    repo: str | None
    """Null for what concerns the server."""
    title: str
    detail: str
    path: str
    """Of the page that says more."""
    html_url: str | None = None
    """Of its issue on GitHub."""
    since: datetime | None = None
    signature: str | None = None
    """Of an incident's cause, if that has a page."""


def needs(bot: Services, repos: Sequence[str], *, as_operator: bool) -> list[Need]:
    """The most urgent kind first."""
    found = (
        need for kind in (_sevs, _incidents, _lag, _releases) for repo in repos for need in kind(bot, repo)
    )
    return list(chain(found, _of_server(bot) if as_operator else ()))


def _sevs(bot: Services, repo: str) -> Iterator[Need]:
    for sev in sevs(HonouredIssues(bot.db, repo).all().values()):
        detail = "It blocks merges." if sev.blocks_merges else "Merges go on."
        yield Need(
            kind="sev", repo=repo, title=sev.title, detail=detail, path=f"/trunk/{repo}", html_url=sev.url
        )


def _incidents(bot: Services, repo: str) -> Iterator[Need]:
    for stored in Incidents(bot.db, repo).ongoing():
        incident = stored.incident
        if not incident.confirmed:
            continue
        facts = [f"{incident.kind.capitalize()} in {count(incident.job_count, 'job')}."]
        if incident.proof:
            facts.append(f"The culprit is {incident.proof.culprit.sha[:7]}.")
        if incident.pulls:
            facts.append(f"It holds up {count(len(incident.pulls), 'pull request')}.")
        if stored.posted.dismissed:
            facts.append("Its issue was closed by hand.")
        yield Need(
            kind="incident",
            repo=repo,
            title=incident.line,
            detail=" ".join(facts),
            path=f"/incidents/{repo}",
            html_url=stored.posted.url,
            since=incident.since,
            signature=next((cause.signature for cause in incident.causes[:1] if cause.comparable), None),
        )


def _lag(bot: Services, repo: str) -> Iterator[Need]:
    viable = ViableRecord(bot.db, repo).get()
    if viable and (why := _why_stuck(viable)):
        how = f"is {count(viable.behind, 'commit')} behind" if viable.behind else "cannot move"
        yield Need(
            kind="viable_lag",
            repo=repo,
            title=f"{viable.branch} {how}",
            detail=why,
            path=f"/trunk/{repo}",
            since=viable.committed_at,
        )


def _why_stuck(viable: ViableStanding) -> str | None:
    """Commits whose workflows are still running need nobody."""
    reason = next((one for one in viable.reasons if one.state != "running"), None)
    if viable.problem or reason is None:
        return viable.problem
    return f"{reason.workflow}: {reason.state.replace('_', ' ')} on {count(reason.commits, 'commit')}."


def _releases(bot: Services, repo: str) -> Iterator[Need]:
    """One whose tracker is closed is not meant to ship."""
    store = Releases(bot.db, repo)
    for release in filter(None, map(store.get, store.tracked())):
        if release.verdict == "held":
            first, *rest = (hold for hold in release.holds or () if not hold.waiver)
            yield Need(
                kind="release_held",
                repo=repo,
                title=f"{release.branch} cannot ship yet",
                detail=first.summary + (f" ({count(len(rest), 'more hold')})" if rest else ""),
                path=f"/release/{repo}/{quote(release.branch)}",
                html_url=release.tracker_url,
            )


def _of_server(bot: Services) -> Iterator[Need]:
    failures = Failures(bot.db)
    for newest in failures.newest(1):
        yield Need(
            kind="gave_up",
            repo=None,
            title=f"{count(failures.count(), 'piece')} of work gave up",
            detail=f"The latest is {newest.work.task} in {newest.work.repo}: {newest.error}",
            path="/operations#failed",
            since=newest.failed_at,
        )
    for broken in Activity(bot.db).config_errors():
        title = f"{broken.path} is not usable"
        yield Need(
            kind="config_error", repo=broken.repo, title=title, detail=broken.error, path="/operations"
        )
