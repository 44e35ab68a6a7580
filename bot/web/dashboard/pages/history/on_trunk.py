"""What trunk's history says of one job, test or cause."""

from collections.abc import Callable, Sequence
from datetime import datetime

from bot.features.incidents.model import Incident, Kind
from bot.features.incidents.store import Incidents
from bot.model.ci import Job
from bot.store.marks import HonouredIssues
from bot.store.past_jobs import PastJob
from bot.store.trunk_grid import TrunkGrid
from bot.store.trunk_history import COMMITS, history_of, trunk_history
from bot.tasks.context import Services
from bot.triage import marks
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.timeline import Standing
from bot.web.dashboard.pages.breakages import BreakageRow, CommitRow, breakage_row, unstable_or_disabled
from bot.web.dashboard.view import View

_EARLIER_JOBS = 1000
_ENDED_INCIDENTS = 50


class IncidentLink(View):
    kind: Kind
    number: int | None
    """Of its issue. Null in shadow mode."""
    url: str | None
    since: datetime
    ended_at: datetime | None
    culprit: CommitRow | None
    """Null until it is proven."""


class OnTrunk:
    """The trunk page's own history has the last word. What that page no longer lists is read besides."""

    def __init__(self, bot: Services, repo: str, failures: Sequence[PastJob]) -> None:
        self._bot, self._repo = bot, repo
        self.present = trunk_history(bot.db, repo, bot.clock())
        self.commits = {commit.sha: commit for commit in TrunkGrid(bot.db, repo).commits(COMMITS, 0)}
        """Newest first."""
        self.issues = list(HonouredIssues(bot.db, repo).all().values())
        self._marked = unstable_or_disabled(self.issues)
        self._told = {job.id for one in self.present.breakages for job in one.failures}
        lasting = (one.job for one in failures if one.on_trunk and not one.flaked_as)
        self._earlier = self._around([job for job in lasting if self._is_untold(job)])

    def breakages(self, concerns: Callable[[Breakage], bool]) -> list[Breakage]:
        """Those not fixed first, then the newest."""
        earlier = (
            one
            for one in self._earlier.breakages
            if one.fixed_by and self._told.isdisjoint(job.id for job in one.failures)
        )
        found = (one for one in (*earlier, *self.present.breakages) if concerns(one))
        shas = self.present.shas
        lasting = (one for one in found if not one.is_passing_fault and one.first.sha in shas)
        return sorted(lasting, key=lambda one: (one.fixed_by is not None, -shas.index(one.first.sha)))

    def rows(self, breakages: Sequence[Breakage]) -> list[BreakageRow]:
        return [breakage_row(one, self.present.shas, self.commits) for one in breakages]

    def standing(self, failure: PastJob) -> Standing:
        job = failure.job
        history = self.present if self.present.breakages_of(job.id) else self._earlier
        if history.breakages_of(job.id):
            return "flaky" if history.is_excused(job.id) else "failed"
        if failure.flaked_as or self.present.is_excused(job.id) or history.is_excused(job.id):
            return "flaky"
        return "unstable" if marks.naming_job(self._marked, job) else "failed"

    def incidents(self, concerns: Callable[[Incident], bool]) -> list[IncidentLink]:
        store = Incidents(self._bot.db, self._repo)
        return [
            IncidentLink(
                kind=incident.kind,
                number=one.posted.number,
                url=one.posted.url,
                since=incident.since,
                ended_at=incident.ended_at,
                culprit=CommitRow.model_validate(incident.proof.culprit) if incident.proof else None,
            )
            for one in (*store.ongoing(), *store.ended(_ENDED_INCIDENTS))
            if (incident := one.incident).confirmed and concerns(incident)
        ]

    def _is_untold(self, job: Job) -> bool:
        told = self.present.breakages_of(job.id) or self.present.is_excused(job.id)
        return job.sha in self.commits and not told

    def _around(self, failed: Sequence[Job]) -> TrunkHistory:
        """A cause in many jobs is too much to follow over every commit, so the nearest are read."""
        if not failed:
            return TrunkHistory((), ())
        age = {sha: at for at, sha in enumerate(self.commits)}
        families, struck = {job.family for job in failed}, {age[job.sha] for job in failed}
        nearest = sorted(age, key=lambda sha: min(abs(age[sha] - at) for at in struck))
        shas = nearest[: _EARLIER_JOBS // len(families)]
        return history_of(self._bot.db, self._repo, self._bot.clock(), families, shas)
