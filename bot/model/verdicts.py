"""What triage concludes about a pull request."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from bot.model.causes import Cause, Difference
from bot.model.ci import Job
from bot.model.notices import Notice
from bot.model.snapshots import Sev, Subject


class Verdict(StrEnum):
    """In order of urgency."""

    NEW = "new"
    UNCLASSIFIED = "unclassified"
    AWAITING_APPROVAL = "awaiting_approval"
    CANCELLED = "cancelled"
    PENDING = "pending"
    BROKEN_TRUNK = "broken_trunk"
    FLAKY = "flaky"
    UNSTABLE = "unstable"
    PASSED = "passed"
    SUPERSEDED = "superseded"

    @property
    def excused(self) -> bool:
        return self in (Verdict.BROKEN_TRUNK, Verdict.FLAKY, Verdict.UNSTABLE)

    @property
    def blocks(self) -> bool:
        return not self.excused and self not in (Verdict.PASSED, Verdict.SUPERSEDED)

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


class State(StrEnum):
    """A whole report in one word."""

    NOT_STARTED = "not_started"
    FAILING = "failing"
    """A job failed without an excuse, or was cancelled."""
    WAITING = "waiting"
    """Someone must approve a run or deal with a blocking notice."""
    PENDING = "pending"
    PASSING = "passing"


class Basis(StrEnum):
    """What a finding rests on, and so what more evidence could change it."""

    BASE_SAME = "base_same"
    BASE_UNSURE = "base_unsure"
    BASE_DIFFERS = "base_differs"
    BASE_PASSES = "base_passes"
    BASE_RUNNING = "base_running"
    BASE_MISSING = "base_missing"
    """The job has no result on the merge base."""
    NO_BASE = "no_base"
    OWN_BREAKAGE = "own_breakage"
    FLAKE_RECORD = "flake_record"
    DECLARED = "declared"
    """A rule, a mark or an issue."""
    MACHINE = "machine"
    UNREAD = "unread"
    """The job's own log or report is missing, in whole or in part."""


@dataclass(frozen=True, slots=True)
class Evidence:
    text: str
    """Plain text, not yet escaped."""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """The verdict on one failure within a job."""

    verdict: Verdict
    evidence: Evidence
    cause: Cause | None = None
    first_seen: str | None = None
    """The trunk commit that first showed the cause."""
    fixed_by: str | None = None
    """The trunk commit, later than the merge base, since which the cause is gone."""
    infrastructure: bool = False
    via: str | None = None
    """The job of the same commit whose excuse this one shares."""
    basis: Basis | None = None
    shown_by: int | None = None
    """The id of the job that it was compared with."""
    differences: tuple[Difference, ...] = ()
    """From the merge base's failure, or from a flake's if `like_a_flake`."""
    like_a_flake: bool = False
    """It blocks, though a known flake has its signature."""
    flaked: tuple[int, int] | None = None
    """How often such a failure has flaked on trunk, and in how many runs."""
    outage: bool = False
    """An outage caused it, so it is not the author's to mend."""


@dataclass(frozen=True, slots=True)
class JobVerdict:
    job: Job
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    """The one that decides the verdict comes first. Empty where there is nothing to explain."""
    lacks_secret: bool = False
    """It failed on a fork for want of a secret, which its author cannot mend."""
    left_out: tuple[str, ...] = ()
    """The steps and jobs that were skipped behind an excused job."""
    failed_before: int = 0
    """How often a job that has now passed failed on this commit first."""

    @property
    def in_outage(self) -> bool:
        return any(finding.outage for finding in self.findings)

    @property
    def untested(self) -> bool:
        """It is excused, but tests did not run that might have shown a fault of this change."""
        return self.verdict.excused and bool(self.job.stopped_early or self.left_out)


@dataclass(frozen=True, slots=True)
class Incident:
    """The failed jobs that share a cause, the most urgent first."""

    jobs: tuple[JobVerdict, ...]

    @property
    def verdict(self) -> Verdict:
        return self.jobs[0].verdict

    @property
    def finding(self) -> Finding:
        return self.jobs[0].findings[0]

    @property
    def title(self) -> str:
        return self.finding.cause.text if self.finding.cause else self.finding.evidence.text


@dataclass(frozen=True)
class Report:
    pull: Subject
    jobs: tuple[JobVerdict, ...]
    started: bool
    """False until CI has begun on the head commit."""
    sevs: tuple[Sev, ...] = ()
    notices: tuple[Notice, ...] = ()
    untested_blocks: bool = False
    all_skipped: bool = False
    """CI began, but skipped each of its jobs, as for a draft. Nothing failed, and nothing was tested."""

    @property
    def untested(self) -> list[JobVerdict]:
        return [judged for judged in self.jobs if judged.untested]

    @property
    def running(self) -> list[JobVerdict]:
        return [judged for judged in self.having(Verdict.PENDING) if not judged.job.finished]

    @property
    def looked_into(self) -> list[JobVerdict]:
        """Failed jobs whose verdict waits for an experiment, or for an outage to end."""
        return [judged for judged in self.having(Verdict.PENDING) if judged.job.finished]

    def having(self, *verdicts: Verdict) -> list[JobVerdict]:
        return [judged for judged in self.jobs if judged.verdict in verdicts]

    @property
    def state(self) -> State:
        if self.having(Verdict.NEW, Verdict.UNCLASSIFIED, Verdict.CANCELLED):
            return State.FAILING
        if self.untested_blocks and self.untested:
            return State.FAILING
        if self.having(Verdict.AWAITING_APPROVAL):
            return State.WAITING
        if self.having(Verdict.PENDING):
            return State.PENDING
        if not self.started:
            return State.NOT_STARTED
        return State.WAITING if any(notice.blocking for notice in self.notices) else State.PASSING

    @property
    def blocking(self) -> bool:
        return self.state is not State.PASSING

    @cached_property
    def incidents(self) -> list[Incident]:
        """The most urgent first, then the largest."""
        groups: defaultdict[object, list[JobVerdict]] = defaultdict(list)
        failed = (judged for judged in self.jobs if judged.job.finished and judged.findings)
        for judged in sorted(
            failed, key=lambda j: (j.verdict.rank, bool(j.findings[0].via), j.job.full_name)
        ):
            groups[_shared_cause(judged)].append(judged)
        incidents = [Incident(tuple(jobs)) for jobs in groups.values()]
        return sorted(incidents, key=lambda incident: (incident.verdict.rank, -len(incident.jobs)))


@dataclass(frozen=True, slots=True)
class PublishedCheck:
    id: int | None
    """None for a commit status, and in shadow mode."""
    digest: str
    finished: bool


@dataclass(frozen=True, slots=True)
class Published:
    """What GitHub shows of a pull request's report, so that writing the next one takes no read."""

    head_sha: str = ""
    comment_id: int | None = None
    body: str = ""
    """A digest, as `news` and `notices` are."""
    news: str = ""
    notices: str = ""
    written_at: datetime | None = None
    news_edits: int = 0
    count_edits: int = 0
    """With `news_edits`, how many edits this round of CI has had."""
    checks: dict[str, PublishedCheck] = field(default_factory=dict)
    other_edits: int = 0
    """Those of this round that could not wait: for a notice, or because no job was running."""
    continued: bool = False
    """Whether further comments may exist that continue this one."""
    claims: tuple[str, ...] = ()
    """Digests of what it says that can turn out false, such as that a job has failed."""


def _shared_cause(judged: JobVerdict) -> object:
    finding = judged.findings[0]
    if finding.cause and finding.cause.specific:
        return finding.cause.signature
    return finding.evidence.text if finding.infrastructure else (judged.job.source, judged.job.id)
