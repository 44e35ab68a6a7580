"""From a snapshot to verdicts. A job is excused only if every failure in it is explained."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bot.model.ci import CANCELLED, CODE_EVENTS, PASSING, Job, Source
from bot.model.snapshots import Snapshot
from bot.model.verdicts import Basis, Evidence, Finding, JobVerdict, Report, Verdict
from bot.triage import marks
from bot.triage.attempts import executions, recoveries, successors
from bot.triage.comparing import relate
from bot.triage.excuses import Excuses
from bot.triage.machine import RUNNER_LOST, is_infrastructure, machine_fault
from bot.triage.trunk import Trunk
from bot.triage.unexcused import Unexcused
from bot.triage.untested import LeftOut

_Shared = dict[str, tuple[Finding, Job]]
"""By signature, an excuse and the job that has it."""


def classify(snapshot: Snapshot) -> Report:
    judge = _Judge(snapshot)
    verdicts = judge.share_excuses([judge.verdict(job) for job in snapshot.jobs])
    current = (judged.job for judged in verdicts if judged.verdict is not Verdict.SUPERSEDED)
    ci = [job for job in current if is_ci(snapshot, job)]
    return Report(
        snapshot.pull,
        tuple(verdicts),
        bool(ci),
        snapshot.sevs,
        snapshot.notices,
        snapshot.untested_blocks,
        all_skipped={job.conclusion for job in ci} == {"skipped"},
    )


def is_ci(snapshot: Snapshot, job: Job) -> bool:
    """Whether `job` shows that CI has begun on the commit's code, as a labeler or a CLA check does not."""
    if snapshot.ci_jobs:
        return job.is_named(snapshot.ci_jobs)
    if job.source in (Source.JOB, Source.RUN):
        return job.event is None or job.event in CODE_EVENTS
    return not snapshot.expects_workflows and not job.is_named(snapshot.cla_checks)


class _Judge:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._trunk = Trunk(snapshot)
        self._excuses = Excuses(snapshot, self._trunk)
        self._unexcused = Unexcused(snapshot, self._trunk, self._excuses.flakes)
        self._successors = successors(snapshot.jobs)
        own = [job for job in snapshot.jobs if job.sha == snapshot.pull.head_sha]
        self._left_out = LeftOut(snapshot, [job for job in own if job not in self._successors])
        self._failed_before = Counter(job.full_name for job in executions(recoveries(own)))

    def verdict(self, job: Job) -> JobVerdict:
        if job in self._successors or job.sha != self._snapshot.pull.head_sha:
            return JobVerdict(job, Verdict.SUPERSEDED)
        if job.finished and job.conclusion in PASSING:
            failed_before = self._failed_before[job.full_name] if job.succeeded else 0
            return JobVerdict(job, Verdict.PASSED, failed_before=failed_before)
        if "action_required" in (job.status, job.conclusion) and not job.is_external:
            return JobVerdict(job, Verdict.AWAITING_APPROVAL)
        if unstable := self._unstable(job):
            return self._decide(job, [unstable])
        if not job.finished:
            return JobVerdict(job, Verdict.PENDING)
        if job.conclusion in CANCELLED:
            return JobVerdict(job, Verdict.CANCELLED)
        whole = _outside_jobs(job) or self._machine(job)
        return self._decide(job, [whole] if whole else self._findings(job))

    def share_excuses(self, verdicts: list[JobVerdict]) -> list[JobVerdict]:
        """Excuses a cause that an excused job of this commit has too, until that excuses no more."""
        known: _Shared = {}
        donors = [judged for judged in verdicts if judged.verdict.excused]
        while donors:
            for judged in donors:
                for signature, finding in self._shareable(judged.job):
                    known.setdefault(signature, (replace(finding, via=judged.job.full_name), judged.job))
            earlier, verdicts = verdicts, [self._with_excuses(judged, known) for judged in verdicts]
            changes = zip(earlier, verdicts, strict=True)
            donors = [now for was, now in changes if now.verdict.excused and not was.verdict.excused]
        return verdicts

    def _shareable(self, job: Job) -> Iterator[tuple[str, Finding]]:
        """By signature. An issue about the job neither adds to what is known of its causes, nor hides it."""
        machine = self._machine(job)
        for cause in job.causes if job.failed and not job.is_external else ():
            finding = self._excuses.shareable(job, cause)
            if finding is None and machine and is_infrastructure(cause):
                fault = replace(machine, cause=cause)
                finding = fault if self._excuses.holds_elsewhere(job, fault) else None
            if finding:
                yield cause.signature, finding

    def _with_excuses(self, judged: JobVerdict, known: _Shared) -> JobVerdict:
        if not judged.findings or not judged.verdict.blocks or not known:
            return judged
        return self._decide(judged.job, [self._shared(judged.job, found, known) for found in judged.findings])

    def _shared(self, job: Job, found: Finding, known: _Shared) -> Finding:
        """`found`, or in its place another job's excuse, where that reaches as far as this job."""
        cause = found.cause
        if cause is None or not found.verdict.blocks or cause.signature not in known:
            return found
        excuse, donor = known[cause.signature]
        if excuse.verdict is Verdict.BROKEN_TRUNK:
            # A job's own result on the base outweighs another's, unless the fault is not in the code.
            reaches = excuse.infrastructure or found.basis is Basis.BASE_MISSING
        else:
            reaches = excuse.basis is Basis.DECLARED or self._excuses.flakes.repeats(job, cause) < 2
        return replace(excuse, cause=cause) if reaches and relate(job, cause, donor).same else found

    def _decide(self, job: Job, findings: list[Finding]) -> JobVerdict:
        ranked = sorted(findings, key=lambda finding: finding.verdict.rank)
        verdict = ranked[0].verdict
        left_out = self._left_out.behind(job) if verdict.excused else ()
        return JobVerdict(job, verdict, tuple(ranked), self._lacks_secret(job, ranked), left_out)

    def _machine(self, job: Job) -> Finding | None:
        """A change can kill its runner, as by using up the memory, and then does so every time."""
        fault = machine_fault(job)
        if fault is None or fault.evidence.text != RUNNER_LOST:
            return fault
        failures = self._excuses.flakes.failures_of(job)
        if (losses := sum(bool(one.runner) and one.failed_step is None for one in failures)) < 2:
            return fault
        evidence = Evidence(f"it lost its runner {losses} times, so it may be what kills it", job.html_url)
        return replace(fault, verdict=Verdict.UNCLASSIFIED, evidence=evidence, infrastructure=False)

    def _unstable(self, job: Job) -> Finding | None:
        if job.source is Source.RUN:
            return None
        for keyword, issues in (
            (marks.UNSTABLE, self._snapshot.unstable),
            (marks.DISABLED, self._snapshot.disabled),
        ):
            if issue := marks.naming_job(issues, job):
                evidence = Evidence(f"an open {keyword} issue names this job", issue.url)
                return Finding(Verdict.UNSTABLE, evidence, next(iter(job.causes), None), basis=Basis.DECLARED)
        return None

    def _findings(self, job: Job) -> list[Finding]:
        findings = [
            self._excuses.find(job, cause) or self._unexcused.finding(job, cause) for cause in job.causes
        ]
        if job.explanation is None:
            return [*findings, _unread(job, "its log is not available")]
        if not findings:
            return [self._unexcused.finding(job, None)]
        if job.report and job.report.causes:
            findings = _with_report(job, findings)
        if not job.explanation.complete:
            findings.append(_unread(job, "its log holds more than could be read"))
        return findings

    def _lacks_secret(self, job: Job, findings: list[Finding]) -> bool:
        unexcused = [finding for finding in findings if finding.verdict.blocks]
        if not self._snapshot.pull.from_fork or not unexcused or job.event == "push":
            return False
        if job.is_named(self._snapshot.needs_secrets):
            return True
        return unexcused[0].cause is not None and unexcused[0].cause.kind == "secret"


def _outside_jobs(job: Job) -> Finding | None:
    """Failures that have no log to compare, and that nothing but an issue excuses."""
    if job.is_external:
        evidence = Evidence("reported by another system", job.html_url)
        return Finding(Verdict.NEW, evidence, next(iter(job.causes), None))
    if job.source is Source.RUN or job.conclusion == "startup_failure":
        return Finding(
            Verdict.NEW, Evidence("the workflow failed to start or to create its jobs", job.html_url)
        )
    if not job.failed:
        return Finding(Verdict.UNCLASSIFIED, Evidence(f"ended as “{job.conclusion}”", job.html_url))
    return None


def _with_report(job: Job, findings: list[Finding]) -> list[Finding]:
    """A job's own report says what "exit code 1" stands for, and how many failures there are to explain."""
    assert job.report
    if job.report.certain:
        findings = [found for found in findings if not _only_says_it_failed(found)]
    named = {cause.signature for cause in job.causes if cause.test}
    if job.report.failed > max(len(job.report.causes), len(named)):
        said = f"its test report has {job.report.failed:,} failures, more than could be compared"
        return [*findings, _unread(job, said)]
    return findings


def _only_says_it_failed(found: Finding) -> bool:
    cause = found.cause
    return cause is not None and not cause.specific and not (cause.comparable and found.differences)


def _unread(job: Job, said: str) -> Finding:
    return Finding(Verdict.UNCLASSIFIED, Evidence(said, job.html_url), basis=Basis.UNREAD)
