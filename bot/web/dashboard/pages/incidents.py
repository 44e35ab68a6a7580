"""What breaks trunk now, and what broke it before."""

from datetime import datetime

from bot.features.incidents.model import Ending, Kind
from bot.features.incidents.store import Blames, Incidents, Stored
from bot.store.stored_config import stored_config
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_PAGE_SIZE = 30


class BlamedCommit(View):
    sha: str
    title: str
    pull: int | None


class CauseLink(View):
    signature: str
    text: str


class FailingJob(View):
    name: str
    url: str | None


class SearchRun(View):
    sha: str
    state: str
    url: str | None


class IncidentRow(View):
    kind: Kind
    line: str
    causes: list[CauseLink]
    """The first few. Empty where no log names one."""
    number: int | None
    """Of its issue. Null in shadow mode."""
    url: str | None
    dismissed: bool
    """Someone closed the issue, though the failure goes on."""
    since: datetime
    jobs: list[FailingJob]
    """The first few."""
    job_count: int
    suspects: list[BlamedCommit]
    runs: list[SearchRun]
    culprit: BlamedCommit | None
    """Null until it is proven."""
    revert: int | None
    pulls: list[int]
    """The pull requests that it holds up."""
    ending: Ending | None
    ended_at: datetime | None
    fixes: list[BlamedCommit]
    """The fix is one of these."""


class IncidentsPage(View):
    enabled: bool
    """Whether the configuration has the bot open incidents."""
    ongoing: list[IncidentRow]
    ended: list[IncidentRow]
    """The latest to end first."""
    paging: Paging


def incidents(bot: Bot, repo: Repo, page: PageNumber = 1) -> IncidentsPage:
    """Each cause that breaks or broke trunk, with its suspects, its culprit and its revert."""
    store, blames = Incidents(bot.db, repo.name), Blames(bot.db, repo.name)
    ended, paging = paged(store.ended, page, _PAGE_SIZE)
    return IncidentsPage(
        enabled=stored_config(bot.db, repo.name).incidents.enabled,
        ongoing=[_row(one, blames) for one in store.ongoing() if one.incident.confirmed],
        ended=[_row(one, blames) for one in ended],
        paging=paging,
    )


def _row(stored: Stored, blames: Blames) -> IncidentRow:
    incident, posted = stored.incident, stored.posted
    blame = blames.get(incident.culprit) if incident.culprit else None
    return IncidentRow(
        kind=incident.kind,
        line=incident.line,
        causes=[CauseLink.model_validate(cause) for cause in incident.causes if cause.comparable],
        number=posted.number,
        url=posted.url,
        dismissed=posted.dismissed,
        since=incident.since,
        jobs=list(map(FailingJob.model_validate, incident.jobs)),
        job_count=incident.job_count,
        suspects=list(map(BlamedCommit.model_validate, incident.suspects)),
        runs=list(map(SearchRun.model_validate, incident.trying)),
        culprit=BlamedCommit.model_validate(incident.proof.culprit) if incident.proof else None,
        revert=blame.revert if blame else None,
        pulls=list(incident.pulls),
        ending=incident.ending,
        ended_at=incident.ended_at,
        fixes=list(map(BlamedCommit.model_validate, incident.fixes)),
    )
