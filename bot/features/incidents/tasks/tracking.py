"""Keeps the incidents in step with trunk's history, and asks for the runs that each search needs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile

from bot.comments.replies import addressed
from bot.features.evidence.model import Progress, Standing, Want
from bot.features.evidence.tasks.experiments import want_all
from bot.features.evidence.tasks.outages import outages
from bot.features.incidents import comments
from bot.features.incidents.model import Drift, Ending, Incident, Kind, Posted, Trying
from bot.features.incidents.policy.cases import (
    Case,
    cases,
    cases_named,
    ended,
    new_incident,
    outage_incident,
    reverts_among,
    updated,
)
from bot.features.incidents.policy.culprit import FlakeRecord, search
from bot.features.incidents.policy.versions import installed_versions, version_changes
from bot.features.incidents.store import Incidents, Stored
from bot.features.incidents.tasks.culprits import follow_culprits
from bot.features.incidents.tasks.publishing import LOCK, publish_incident, pulls_failing_with
from bot.github.downloads import TooLarge
from bot.github.errors import GitHubError
from bot.model.merging import Request
from bot.model.work import Priority
from bot.store.excuses import FLAKES_REMEMBERED
from bot.store.trunk import TrunkCommits
from bot.store.trunk_history import COMMITS, trunk_history
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.reading_logs import read_logs
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.logs.reading import Reader, split_lines


def is_tracking(ctx: Context) -> bool:
    """A search that someone asked for goes on without the `incidents` key."""
    return ctx.config.incidents.enabled or bool(Incidents(ctx.db, ctx.repo).ongoing())


@task(lock=LOCK, needs_server=True)
def track_incidents(ctx: Context) -> None:
    if is_tracking(ctx):
        _track_outages(ctx)
        _Tracker(ctx).track()


@task(lock=LOCK, needs_server=True)
def announce_incident(ctx: Context, *, key: str) -> None:
    """Whatever is said to a culprit's author links the issue, so that comes first."""
    publish_incident.run(ctx, key=key)
    follow_culprits(ctx)


@task(lock=LOCK, priority=Priority.COMMAND, needs_server=True)
def search_by_hand(ctx: Context, *, number: int, request: Request, job: str) -> None:
    tracker = _Tracker(ctx)
    named = cases_named(tracker.cases, job)
    if not named:
        answer = comments.nothing_to_search(job)
    elif len(named) > 1:
        answer = comments.which_job(sorted(named))
    else:
        ((name, asked),) = named.items()
        keys = [tracker.take_up(case, request.by) for case in asked]
        for key in keys:
            announce_incident.run(ctx, key=key)
        posted = (stored.posted for stored in map(Incidents(ctx.db, ctx.repo).get, keys) if stored)
        answer = comments.searching(name, [one.number for one in posted if one.number])
    ctx.reply(number, request.key, addressed(request.by, answer))


def _keep(ctx: Context, before: Incident | None, incident: Incident) -> None:
    store = Incidents(ctx.db, ctx.repo)
    if incident.ending and not incident.confirmed:
        store.remove(incident.key)
    elif incident != before:
        with ctx.db.write():
            store.save(incident)
            if incident.confirmed:
                ctx.enqueue(announce_incident.work(ctx.repo, key=incident.key))


def _track_outages(ctx: Context) -> None:
    stored = (one.incident for one in Incidents(ctx.db, ctx.repo).ongoing())
    known = {one.key: one for one in stored if one.kind is Kind.OUTAGE}
    for incident in map(outage_incident, outages(ctx)):
        if (before := known.pop(incident.key, None)) or ctx.config.incidents.enabled:
            _keep(ctx, before, incident)
    for before in known.values():
        _keep(ctx, before, replace(before, ending=Ending.OVER, ended_at=ctx.now()))


class _Tracker:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._history = _read_history(ctx)
        # Trunk may have moved since the history was read.
        self._commits = {one.sha: one for one in TrunkCommits(ctx.db, ctx.repo).latest(2 * COMMITS)}
        self._record_on_pulls = cache(Incidents(ctx.db, ctx.repo).record_on_pulls)
        self._since = ctx.now() - FLAKES_REMEMBERED
        self.cases = cases(self._history, self._record_elsewhere)
        self._claims: dict[Case, Stored] = {}
        self._unclaimed: list[Stored] = []
        for stored in Incidents(ctx.db, ctx.repo).ongoing():
            if stored.incident.kind is not Kind.OUTAGE:
                self._claim(stored)

    def track(self) -> None:
        config, now = self._ctx.config.incidents, self._ctx.now()
        taken = sum(not one.posted.dismissed for one in self._claims.values())
        room = config.open_limit - taken if config.enabled else 0
        for stored in self._unclaimed:
            if over := ended(stored.incident, self._history, self._commits, now):
                _keep(self._ctx, stored.incident, over)
        for case in self.cases:
            if case in self._claims:
                self.take_up(case)
            elif room > 0:
                self.take_up(case)
                room -= 1

    def take_up(self, case: Case, asked_by: str | None = None) -> str:
        """Brings the case's incident up to date, and gives its key."""
        ctx, stored = self._ctx, self._claims.get(case)
        before, posted = (stored.incident, stored.posted) if stored else (None, Posted())
        incident = updated(before or self._new(case), case, self._commits)
        incident = replace(incident, asked_by=incident.asked_by or asked_by)
        is_wanted = (ctx.config.incidents.enabled or incident.asked_by) and not posted.dismissed
        ask = self._ask_about_fix if incident.proof or incident.likely_fix else self._ask
        standings = ask(incident, case) if is_wanted and not incident.drift else {}
        # With no way to run the job again, the next word on it may be hours away.
        is_stuck = bool(standings) and all(one.progress is Progress.IMPOSSIBLE for one in standings.values())
        # A slow job may fail on an old commit when the fix has landed, and its incident has closed.
        is_plain = not incident.likely_fix and (
            case.found.repeated or incident.job_count > 1 or (is_stuck and not case.found.record.flakes)
        )
        is_new_drift = incident.drift and not (before and before.drift)
        incident = replace(
            incident,
            trying=tuple(_trying(sha, standing) for sha, standing in standings.items()),
            drift=_with_changes(ctx, incident.drift) if incident.drift and is_new_drift else incident.drift,
            pulls=pulls_failing_with(ctx, incident),
            confirmed=incident.confirmed or is_plain or incident.asked_by is not None,
        )
        _keep(ctx, before, incident)
        return incident.key

    def _claim(self, stored: Stored) -> None:
        free = (case for case in self.cases if case not in self._claims)
        continuing = [case for case in free if case.continues(stored.incident, self._history.shas)]
        # When a search parts its causes, the incident stays with the one that its title names.
        continuing.sort(key=lambda case: stored.incident.symptoms[0] not in case.symptoms)
        if continuing:
            self._claims[continuing[0]] = stored
        else:
            self._unclaimed.append(stored)

    def _new(self, case: Case) -> Incident:
        """A cause can come back on the commit where it ended, as when the issue that disabled it closes."""
        incident, store = new_incident(case, self._ctx.now()), Incidents(self._ctx.db, self._ctx.repo)
        while store.get(incident.key):
            incident = replace(incident, key=f"{incident.key}-again")
        return incident

    def _ask(self, incident: Incident, case: Case) -> dict[str, Standing]:
        """How each run stands that the search needs. It goes around a commit that cannot be run."""
        lead, job = case.breakages[0], case.job
        attempts, record = self._history.attempts(lead, job.family), self._record_elsewhere(lead, job.family)
        underway = {one.sha for one in incident.trying if one.is_coming}
        names = {one.job.sha: one.job.name for one in attempts}
        impossible: dict[str, Standing] = {}
        while True:
            found = search(
                self._history.shas, attempts, elsewhere=record, underway=underway, untestable=impossible
            )
            wants = [
                Want(
                    one.sha,
                    job.workflow,
                    names.get(one.sha, job.name),
                    after=one.after,
                    side_by_side=one.side_by_side,
                )
                for one in (found.questions if found else ())
            ]
            answers = want_all(
                self._ctx, wants, reason=f"what broke {job.full_name}", by_hand=incident.asked_by is not None
            )
            standings = {want.sha: answers[want] for want in wants}
            refused = {sha: one for sha, one in standings.items() if one.progress is Progress.IMPOSSIBLE}
            if not refused:
                return standings or impossible
            impossible |= refused
            underway |= standings.keys() - refused.keys()

    def _ask_about_fix(self, incident: Incident, case: Case) -> dict[str, Standing]:
        """Trunk may not run the job on the fix, and until it does nobody knows that trunk is mended."""
        since = takewhile(lambda commit: commit.sha != incident.culprit, self._commits.values())
        fixes = filter(None, [incident.likely_fix, *(one.sha for one in reverts_among(since, incident))])
        wants = [Want(sha, case.job.workflow, case.job.name) for sha in fixes]
        answers = want_all(self._ctx, wants[:1], reason=f"whether {case.job.full_name} has been mended")
        return {want.sha: standing for want, standing in answers.items()}

    def _record_elsewhere(self, breakage: Breakage, family: str) -> FlakeRecord:
        record = self._record_on_pulls(breakage.key, family, self._since)
        return replace(record, flakes=max(record.flakes, breakage.excuse == "flaky"))


def _read_history(ctx: Context) -> TrunkHistory:
    """A failure whose log is not read yet would look like a cause of its own."""
    followed = {family for one in Incidents(ctx.db, ctx.repo).ongoing() for family in one.incident.families}
    history = trunk_history(ctx.db, ctx.repo, ctx.now(), whole=True, also=followed)
    unread = {
        attempt.job
        for breakage in history.breakages
        for family in breakage.failing_families
        for attempt in history.attempts(breakage, family)
        if attempt.job.failed and attempt.job.explanation is None
    }
    if any(job.explanation for job in read_logs(ctx, list(unread))):
        return trunk_history(ctx.db, ctx.repo, ctx.now(), whole=True, also=followed)
    return history


def _trying(sha: str, standing: Standing) -> Trying:
    state = f"{standing.progress}: {standing.reason}" if standing.reason else str(standing.progress)
    return Trying(sha, standing.progress.is_coming, state, standing.url)


def _with_changes(ctx: Context, drift: Drift) -> Drift:
    try:
        before, after = (installed_versions(_lines(ctx, one.id)) for one in (drift.passed, drift.failed))
    except (GitHubError, TooLarge):
        return drift
    return replace(drift, changes=version_changes(before, after))


def _lines(ctx: Context, job_id: int) -> Iterator[str]:
    for window in Reader(ctx.github.actions.log(job_id)).windows():
        yield from split_lines(window.text[window.start : window.end])
