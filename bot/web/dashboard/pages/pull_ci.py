"""The part of a pull request's page that comes from triage's report."""

from collections import Counter, defaultdict
from datetime import datetime

from bot.comments import status_actions
from bot.config.schema import Config
from bot.model.ci import Job, Source
from bot.model.verdicts import Finding, Incident, JobVerdict, State, Verdict
from bot.store.reports import StoredReport
from bot.web.dashboard.pages.breakages import filed_signature
from bot.web.dashboard.view import View

_JOBS_LISTED = 1000


class ActionRow(View):
    who: str | None
    what: str
    """Markdown."""
    needed: bool
    """False for advice and news."""


class SevRow(View):
    title: str
    url: str
    blocks_merges: bool


class JobLink(View):
    id: int
    full_name: str
    html_url: str | None
    verdict: Verdict
    has_history: bool
    """Only a job of GitHub Actions has a page of its own."""


class DifferenceRow(View):
    base: str | None
    head: str | None


class CauseRow(View):
    verdict: Verdict
    text: str | None
    """The failing line. Null if no log names one."""
    signature: str | None
    """Names the cause's page. Null if it has none."""
    test: str | None
    excerpt: str
    evidence: str
    """Why it got this verdict."""
    evidence_url: str | None
    first_seen: str | None
    """The trunk commit that first showed it."""
    fixed_by: str | None
    """The trunk commit since which it is gone."""
    differences: list[DifferenceRow]
    """The lines in which it differs from the merge base's failure, or from a flake's if `like_a_flake`."""
    like_a_flake: bool


class IncidentRow(CauseRow):
    """The failed jobs that share a cause."""

    blocking: bool
    jobs: list[JobLink]
    untested: int
    """How many of them are excused but did not run all their tests."""
    other_causes: list[CauseRow]
    """Further failures in those jobs."""


class AttemptRow(View):
    id: int
    name: str
    attempt: int
    verdict: Verdict
    conclusion: str | None
    html_url: str | None
    runner: str | None
    failed_step: str | None
    seconds: int
    cause: str | None
    signature: str | None
    has_history: bool


class WorkflowRow(View):
    name: str
    blocking: bool
    counts: dict[str, int]
    jobs: list[AttemptRow] | None
    """Every attempt; those of one job stand together, the latest first.

    Null where a commit has over 1,000: ask for them with the parameter `workflow`.
    """


class CiView(View):
    sha: str
    """The commit that was judged. After a push it is, for a moment, not the head."""
    merge_base: str | None
    changed_at: datetime
    state: State
    blocking: bool
    headline: str
    actions: list[ActionRow]
    counts: dict[str, int]
    """Jobs by verdict, with `skipped` apart from `passed`."""
    sevs: list[SevRow]
    incidents: list[IncidentRow]
    workflows: list[WorkflowRow]


def ci_view(stored: StoredReport, config: Config, chosen_workflow: str | None) -> CiView:
    report = stored.report
    mention = f"@{config.commands.mentions[0]}" if config.commands.enabled else None
    actions = status_actions.actions(report, mention, config.status.cla_checks)
    by_workflow: defaultdict[str, list[JobVerdict]] = defaultdict(list)
    for judged in report.jobs:
        by_workflow[judged.job.workflow or "Other checks"].append(judged)
    fits = len(report.jobs) <= _JOBS_LISTED
    urgency = {name: min(judged.verdict.rank for judged in jobs) for name, jobs in by_workflow.items()}
    names = sorted(by_workflow, key=lambda name: (urgency[name], name))
    return CiView(
        sha=report.pull.head_sha,
        merge_base=report.pull.merge_base,
        changed_at=stored.changed_at,
        state=report.state,
        blocking=report.blocking,
        headline=status_actions.headline(report, actions),
        actions=list(map(ActionRow.model_validate, actions)),
        counts=_counts(list(report.jobs)),
        sevs=list(map(SevRow.model_validate, report.sevs)),
        incidents=list(map(_incident, report.incidents)),
        workflows=[_workflow(name, by_workflow[name], fits or name == chosen_workflow) for name in names],
    )


def _counts(jobs: list[JobVerdict]) -> dict[str, int]:
    counts = Counter(_shown_verdict(judged) for judged in jobs if judged.verdict is not Verdict.SUPERSEDED)
    return {name: counts[name] for name in (*Verdict, "skipped") if counts[name]}


def _shown_verdict(judged: JobVerdict) -> str:
    skipped = judged.verdict is Verdict.PASSED and judged.job.conclusion == "skipped"
    return "skipped" if skipped else judged.verdict


def _incident(incident: Incident) -> IncidentRow:
    others = {
        finding.cause.signature: (finding, judged.job)
        for judged in incident.jobs
        for finding in judged.findings[1:]
        if finding.cause
    }
    return IncidentRow(
        **dict(_cause(incident.finding, incident.jobs[0].job)),
        blocking=incident.verdict.blocks,
        jobs=[_link(judged.job, judged.verdict) for judged in incident.jobs],
        untested=sum(judged.untested for judged in incident.jobs),
        other_causes=[_cause(*other) for other in others.values()],
    )


def _link(job: Job, verdict: Verdict) -> JobLink:
    return JobLink(
        id=job.id,
        full_name=job.full_name,
        html_url=job.html_url,
        verdict=verdict,
        has_history=job.source is Source.JOB,
    )


def _cause(finding: Finding, job: Job) -> CauseRow:
    filed = finding.cause if job.source is Source.JOB else None
    return CauseRow(
        verdict=finding.verdict,
        text=finding.cause.text if finding.cause else None,
        signature=filed_signature(filed),
        test=filed.test if filed else None,
        excerpt=finding.cause.excerpt if finding.cause else "",
        evidence=finding.evidence.text,
        evidence_url=finding.evidence.url,
        first_seen=finding.first_seen,
        fixed_by=finding.fixed_by,
        differences=list(map(DifferenceRow.model_validate, finding.differences)),
        like_a_flake=finding.like_a_flake,
    )


def _workflow(name: str, jobs: list[JobVerdict], listed: bool) -> WorkflowRow:
    return WorkflowRow(
        name=name,
        blocking=any(judged.verdict.blocks for judged in jobs),
        counts=_counts(jobs),
        jobs=_attempts(jobs) if listed else None,
    )


def _attempts(jobs: list[JobVerdict]) -> list[AttemptRow]:
    """A partial rerun copies the untouched jobs into its attempt. Each is shown once, as it ran."""
    listed_in: defaultdict[object, list[int]] = defaultdict(list)
    for judged in jobs:
        listed_in[_execution(judged.job)].append(judged.job.attempt)
    return [
        _attempt(judged, min(attempts))
        for judged in _most_urgent_first(jobs)
        if judged.job.attempt == max(attempts := listed_in[_execution(judged.job)])
    ]


def _execution(job: Job) -> object:
    return job.run_id, job.name, job.conclusion, job.started_at, job.completed_at or job.id


def _most_urgent_first(jobs: list[JobVerdict]) -> list[JobVerdict]:
    urgency: dict[str, int] = {}
    for judged in jobs:
        rank = judged.verdict.rank
        urgency[judged.job.name] = min(rank, urgency.get(judged.job.name, rank))
    return sorted(jobs, key=lambda judged: (urgency[judged.job.name], judged.job.name, -judged.job.id))


def _attempt(judged: JobVerdict, attempt: int) -> AttemptRow:
    job = judged.job
    cause = judged.findings[0].cause if judged.findings else next(iter(job.causes), None)
    return AttemptRow(
        id=job.id,
        name=job.name,
        attempt=attempt,
        verdict=judged.verdict,
        conclusion=job.conclusion,
        html_url=job.html_url,
        runner=job.runner,
        failed_step=job.failed_step,
        seconds=job.seconds,
        cause=cause.text if cause else None,
        signature=filed_signature(cause) if job.source is Source.JOB else None,
        has_history=job.source is Source.JOB,
    )
