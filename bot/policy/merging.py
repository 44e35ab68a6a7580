"""Whether a merge may go ahead, and if not, what it waits for."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from bot.config.merge_rules import MergeRule
from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.merging import Decision, Hold, IgnoredFailure, Merge, Obstacle
from bot.model.pulls import IssueChange
from bot.model.verdicts import JobVerdict, Report, Verdict
from bot.policy.merge_rules import Opinions, People, has_a_say
from bot.triage.comparing import is_known_as

_FAILED = (Verdict.NEW, Verdict.UNCLASSIFIED, Verdict.CANCELLED)


def decide(
    merge: Merge, rules: Sequence[MergeRule], opinions: Opinions, people: People, report: Report
) -> Decision:
    """`rules` are those that cover the change, at least one. Meeting any one of them is enough."""
    objecting = [
        user
        for user in opinions.objecting
        if people.writes(user) or any(has_a_say(rule, user, people) for rule in rules)
    ]
    notices = [notice.summary for notice in report.notices if notice.blocking]
    shared = [*_if_any(Hold.CHANGES_REQUESTED, objecting), *_if_any(Hold.NOTICE, notices)]

    def under(rule: MergeRule) -> Decision:
        approvers = tuple(user for user in opinions.approving if has_a_say(rule, user, people))
        unapproved = [] if approvers else [_lack_of_approval(rule, opinions, people)]
        blocking = [judged for judged in report.jobs if _blocks(judged, rule)]
        overridden = tuple(one for one in blocking if merge.force_reason or _is_ignored(one.job, merge))
        remaining = [judged for judged in blocking if judged not in overridden]
        checks = [] if merge.force_reason else _from_checks(rule, report, remaining)
        excused = tuple(one for one in report.jobs if one.verdict.excused and not _blocks(one, rule))
        return Decision(rule.name, approvers, (*unapproved, *shared, *checks), excused, overridden)

    return min(map(under, rules), key=lambda decision: (not decision.approvers, len(decision.obstacles)))


def failures_at(report: Report, asked_at: datetime) -> tuple[IgnoredFailure, ...]:
    """What `merge -i` ignores. The command may run late, so a failure must show that it came first."""
    failed = [one for one in report.jobs if one.verdict in (*_FAILED, Verdict.FLAKY) or one.untested]
    jobs = (one.job for one in (*failed, *report.looked_into))
    return tuple(
        IgnoredFailure(
            job.full_name, job.sha, ended, tuple(cause.signature for cause in job.causes), job.causes
        )
        for job in jobs
        if (ended := _ended_at(job)) and ended <= asked_at
    )


def was_head_when_asked(
    sha: str, sightings: Iterable[datetime], history: Sequence[IssueChange], asked_at: datetime
) -> bool:
    """Whether `sha`, the head now, was already the head at `asked_at`, given when it was seen to be.

    A branch can only return to a commit by a forced push, so one sighting since the last of those is proof.
    Times have whole seconds, and a push in the second of the command may have followed it.
    """
    forced = [change for change in history if change.kind == "head_ref_force_pushed"]
    if not forced:
        return any(seen < asked_at for seen in sightings)
    last = forced[-1]
    if last.commit == sha:
        return last.at < asked_at
    return any(last.at <= seen < asked_at for seen in sightings)


def last_retargeted(history: Iterable[IssueChange]) -> datetime | None:
    return max((change.at for change in history if change.kind == "base_ref_changed"), default=None)


def _lack_of_approval(rule: MergeRule, opinions: Opinions, people: People) -> Obstacle:
    stale = tuple(user for user in opinions.stale if has_a_say(rule, user, people))
    return Obstacle(Hold.STALE_APPROVAL, stale) if stale else Obstacle(Hold.APPROVAL, rule.approved_by)


def _blocks(judged: JobVerdict, rule: MergeRule) -> bool:
    return judged.verdict.blocks or judged.untested or _is_unforgiven(judged, rule)


def _is_unforgiven(judged: JobVerdict, rule: MergeRule) -> bool:
    return judged.verdict is Verdict.FLAKY and not rule.ignore_flaky_failures


def _from_checks(rule: MergeRule, report: Report, blocking: Sequence[JobVerdict]) -> Iterator[Obstacle]:
    def named(*verdicts: Verdict) -> list[str]:
        return sorted({judged.job.full_name for judged in blocking if judged.verdict in verdicts})

    yield from _if_any(Hold.SEV, [f"{sev.title} (#{sev.number})" for sev in report.sevs if sev.blocks_merges])
    failed = {*named(*_FAILED), *(one.job.full_name for one in blocking if _is_unforgiven(one, rule))}
    yield from _if_any(Hold.FAILED, sorted(failed))
    yield from _if_any(
        Hold.UNTESTED, sorted({one.job.full_name for one in blocking if one.untested} - failed)
    )
    yield from _if_any(Hold.RUN_APPROVAL, named(Verdict.AWAITING_APPROVAL))
    yield from _if_any(Hold.RUNNING, named(Verdict.PENDING))
    if not report.started:
        yield Obstacle(Hold.NOT_STARTED)
    counted = [judged.job for judged in report.jobs if judged.verdict is not Verdict.SUPERSEDED]
    found = {name: [job for job in counted if _goes_by(job, name)] for name in rule.mandatory_checks_name}
    yield from _if_any(Hold.MISSING, [name for name, jobs in found.items() if not jobs])
    skipped = [name for name, jobs in found.items() if {job.conclusion for job in jobs} == {"skipped"}]
    yield from _if_any(Hold.SKIPPED, skipped)


def _goes_by(job: Job, check: str) -> bool:
    """A check is a workflow, a job or another system's result. A name covers its matrix and called jobs."""
    wanted = check.casefold()
    names = (job.full_name.casefold(), job.name.casefold())
    return any(name == wanted or name.startswith((f"{wanted} / ", f"{wanted} (")) for name in names)


def _is_ignored(job: Job, merge: Merge) -> bool:
    """The very failure that was there, or the same job failing again for no new cause."""
    if not job.finished:
        return False
    legible = bool(job.explanation and job.explanation.complete and any(c.specific for c in job.causes))
    return any(
        (known.sha, known.ended_at) == (job.sha, _ended_at(job))
        or (legible and all(_was_there(cause, known) for cause in job.causes))
        for known in merge.ignored or ()
        if known.name == job.full_name
    )


def _was_there(cause: Cause, known: IgnoredFailure) -> bool:
    if known.causes and cause.specific:
        return any(is_known_as(cause, one) for one in known.causes)
    return any(signature in known.signatures for signature in cause.signatures)


def _ended_at(job: Job) -> datetime | None:
    # A workflow that fails to start has no end of its own.
    return job.completed_at or (job.created_at if job.conclusion == "startup_failure" else None)


def _if_any(hold: Hold, names: Sequence[str]) -> list[Obstacle]:
    return [Obstacle(hold, tuple(names))] if names else []
