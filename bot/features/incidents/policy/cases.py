"""From trunk's history to incidents: which causes belong together, and what is known of each."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256

from bot.features.evidence.model import Outage
from bot.features.incidents.model import Drift, Ending, Incident, Kind, Proof, Result
from bot.features.incidents.policy.culprit import FlakeRecord, Search, search
from bot.model.causes import Explanation
from bot.model.ci import Job, TrunkCommit
from bot.model.verdicts import JobVerdict, Verdict
from bot.policy.job_choice import named_jobs
from bot.triage.attempts import successors
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.logs.relation import compare
from bot.triage.sightings import Outcome, Symptom

_KEPT = 20
"""Of an incident's jobs and causes."""


@dataclass(frozen=True, eq=False)
class Case:
    """The causes that one job began to show on one commit. The first is searched for all of them."""

    breakages: Sequence[Breakage]
    job: Job
    """Its latest failure."""
    found: Search

    @property
    def symptoms(self) -> tuple[str, ...]:
        return tuple(one.key for one in self.breakages)

    def continues(self, incident: Incident, shas: Collection[str]) -> bool:
        return any(
            one.key in incident.symptoms and (incident.anchor in one.shas or incident.anchor not in shas)
            for one in self.breakages
        )


def cases(history: TrunkHistory, elsewhere: Callable[[Breakage, str], FlakeRecord]) -> list[Case]:
    """What still fails on trunk, but for faults of the machines. Oldest first."""
    groups: defaultdict[tuple[str, str], list[Case]] = defaultdict(list)
    for breakage in history.breakages:
        if breakage.fixed_by or breakage.excuse == "infrastructure":
            continue
        latest = {job.family: job for job in breakage.failures if job.family in breakage.failing_families}
        searched = []
        for family, job in latest.items():
            attempts = history.attempts(breakage, family)
            if found := search(history.shas, attempts, elsewhere=elsewhere(breakage, family)):
                searched.append(Case([breakage], job, found))
        if best := min(searched, key=lambda case: _promise(case, history.shas), default=None):
            groups[best.job.family, best.found.failing[0]].append(best)
    return [_joined(group) for group in groups.values()]


def _promise(case: Case, shas: Sequence[str]) -> tuple[object, ...]:
    """Of the jobs that show a cause, the one that began first, and then the one that has been run most."""
    found = case.found
    is_open = not (found.proof or found.drift)
    return is_open, not found.suspects, shas.index(found.failing[0]), -found.failures, case.job.seconds


def _joined(group: list[Case]) -> Case:
    ordered = sorted(group, key=lambda case: (-case.found.failures, case.found.record.flakes))
    return replace(ordered[0], breakages=[case.breakages[0] for case in ordered])


def cases_named(found: Sequence[Case], typed: str) -> dict[str, list[Case]]:
    """By the full name of each job that someone may mean."""
    failed = [
        JobVerdict(job, Verdict.NEW) for case in found for one in case.breakages for job in one.failures
    ]
    return {
        name: [case for case in found if any(name in one.job_names for one in case.breakages)]
        for name in {judged.job.full_name for judged in named_jobs(failed, typed)}
    }


def new_incident(case: Case, now: datetime) -> Incident:
    lead = case.breakages[0]
    key = f"{lead.first.id}-{sha256(ascii(lead.key).encode()).hexdigest()[:8]}"
    return Incident(key, Kind.BREAKAGE, "", lead.first.completed_at or now)


def updated(incident: Incident, case: Case, commits: Mapping[str, TrunkCommit]) -> Incident:
    found, lead = case.found, case.breakages[0]
    jobs = {job.full_name: job for one in case.breakages for job in one.failures}
    others = [job for name, job in sorted(jobs.items()) if name != case.job.full_name]
    drift = _drift(incident, found)
    return replace(
        incident,
        kind=Kind.DRIFT if drift else Kind.BREAKAGE,
        line=lead.text or f"{case.job.full_name} fails, and no log says why",
        symptoms=case.symptoms,
        causes=tuple(one.cause for one in case.breakages[:_KEPT] if one.cause),
        latest_failing=found.failing[-1],
        jobs=tuple(map(Result.of, [case.job, *others][:_KEPT])),
        job_count=len(jobs),
        failures=found.failures,
        searched=replace(case.job, explanation=None),
        families=tuple(dict.fromkeys([*incident.families, case.job.family])),
        likely_fix=lead.likely_fix if all(one.likely_fix for one in case.breakages) else None,
        suspects=tuple(commits[sha] for sha in found.suspects),
        proof=None if drift else _proof(incident, case, commits),
        drift=drift,
    )


def outage_incident(outage: Outage) -> Incident:
    jobs = {job.full_name: job for job in outage.jobs}
    return Incident(
        f"outage-{sha256(ascii(outage.key).encode()).hexdigest()[:16]}",
        Kind.OUTAGE,
        outage.text,
        outage.since,
        jobs=tuple(Result.of(jobs[name]) for name in sorted(jobs)[:_KEPT]),
        job_count=len(jobs),
        pulls=tuple(outage.pulls),
        confirmed=True,
    )


def _drift(incident: Incident, found: Search) -> Drift | None:
    """Once shown, it stands: trunk moves on, and the commit that showed it leaves the history."""
    if incident.drift and not found.proof:
        return incident.drift
    return Drift(Result.of(found.drift[0]), Result.of(found.drift[1])) if found.drift else None


def _proof(incident: Incident, case: Case, commits: Mapping[str, TrunkCommit]) -> Proof | None:
    """A proof stands until its culprit passes, or a new one names another commit."""
    culprit, found = incident.culprit, case.found
    if found.proof and found.suspects[0] != culprit:
        passed, *failures = map(Result.of, found.proof)
        return Proof(commits[found.suspects[0]], tuple(failures), passed)
    has_aged_out = culprit not in commits and not found.suspects
    # Once the job that proved it is mended, the search passes to one that may never have run on the culprit.
    failed = {(job.sha, job.full_name) for one in case.breakages for job in one.failures}
    is_shown = incident.proof and (culprit, incident.proof.failures[0].name) in failed
    return incident.proof if culprit in found.failing or is_shown or has_aged_out else None


def ended(
    incident: Incident, history: TrunkHistory, commits: Mapping[str, TrunkCommit], now: datetime
) -> Incident | None:
    """For an incident that no case continues. None while history still counts its cause as unfixed."""
    related = [one for one in history.breakages if one.key in incident.symptoms]
    own = next((one for one in reversed(related) if incident.anchor in one.shas), None)
    if own and not own.fixed_by:
        return None
    over = replace(incident, trying=(), ended_at=now)
    if own.ending == "rerun" if own else _has_passed_since(incident, history):
        return replace(over, ending=Ending.RERUN, proof=None)
    if own is None:
        return replace(over, ending=Ending.LOST)
    if own.ending == "removed":
        return replace(over, ending=Ending.REMOVED)
    shas = history.shas
    since = shas[shas.index(own.shas[-1]) + 1 : shas.index(own.fixed_by or "") + 1] or [own.fixed_by or ""]
    fixes = [commits[sha] for sha in since]
    return replace(over, ending=Ending.FIXED, fixes=tuple(reverts_among(fixes, incident)[:1] or fixes))


def reverts_among(commits: Iterable[TrunkCommit], incident: Incident) -> list[TrunkCommit]:
    """Those that undo the culprit, going by their titles."""
    if incident.proof is None:
        return []
    title = f'Revert "{incident.proof.culprit.title[:100]}'
    return [commit for commit in commits if commit.title.startswith(title)]


def symptom_of(incident: Incident, job: Job) -> Symptom:
    return Symptom(incident.symptoms[0], next(iter(incident.causes), None), job.failed_step)


def _has_passed_since(incident: Incident, history: TrunkHistory) -> bool:
    """History lists no breakage whose every commit has passed in a rerun."""
    if (job := incident.searched) is None:
        return False
    attempts = history.attempts(Breakage(None, job, None, symptom=symptom_of(incident, job)), job.family)
    return any(one.job.sha == incident.anchor and one.outcome is Outcome.FREE for one in attempts)


def fails_with(incident: Incident, jobs: Iterable[Job]) -> bool:
    """Whether the latest attempt of one of a commit's jobs has the incident's very failure."""
    listed, known = list(jobs), Explanation(incident.causes)
    signatures = {cause.signature for cause in incident.causes}
    alike = [job for job in listed if any(cause.signature in signatures for cause in job.causes)]
    replaced = successors(job for job in listed if job.name in {one.name for one in alike})
    return any(compare(cause, known).same for job in alike if job not in replaced for cause in job.causes)
