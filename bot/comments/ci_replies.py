"""Replies to `explain`, `retry` and `flaky`."""

from collections.abc import Sequence

from bot.comments.status_entries import evidence_link, history_notes, job_link, verdict_name
from bot.comments.status_notes import differences, untested_notes
from bot.comments.text import block, code, count, listing, text
from bot.model.ci import Job
from bot.model.snapshots import FlakyMark, Subject
from bot.model.tests import FailureRate, is_same_test
from bot.model.verdicts import Finding, JobVerdict, Report

_EXPLAINED_JOBS = 10
_EXPLAINED_CAUSES = 8
_ROOM = 55_000


def explanation(
    report: Report, jobs: Sequence[JobVerdict], excused: int, wrongly: int, rates: Sequence[FailureRate] = ()
) -> str:
    """`wrongly` of the `excused` causes on merged pull requests went on to break trunk."""
    parts = [f"here is the evidence on {code(report.pull.head_sha[:7])}."]
    for judged in jobs[:_EXPLAINED_JOBS]:
        part = _job_evidence(judged, report.pull, rates)
        if len(parts) > 1 and sum(map(len, parts)) + len(part) > _ROOM:
            break
        parts.append(part)
    if left := len(jobs) - (len(parts) - 1):
        parts.append(f"For the other {count(left, 'job')}, name one after `explain`.")
    if excused:
        parts.append(
            f"<sub>In the last 30 days, {wrongly:,} of {count(excused, 'excused cause')} on merged pull "
            f"requests went on to break trunk ({wrongly / excused:.1%}).</sub>"
        )
    return "\n\n".join(parts)


def retrying(jobs: Sequence[Job], left_out: Sequence[Job], retries_left: int | None) -> str:
    parts = [f"rerunning {some_jobs(jobs)}. A job waits until the rest of its workflow has ended."]
    if left_out:
        parts.append(f"It takes write access to rerun {some_jobs(left_out)}, for which there is no excuse.")
    if retries_left is not None:
        parts.append(f"You have {count(retries_left, 'retry', 'retries')} left on this commit.")
    return " ".join(parts)


def marked_flaky(mark: FlakyMark, others: int, bot_name: str) -> str:
    rest = f" That job has {count(others, 'other unexcused cause')}, so it still blocks." if others else ""
    return (
        f"{code(mark.text)} counts as flaky in this repository until {mark.expires_at:%Y-%m-%d}, "
        f"because: {text(mark.reason)}\n\n`@{bot_name} flaky --undo` ends that.{rest}"
    )


def unmarked(marks: Sequence[FlakyMark]) -> str:
    return f"no longer marked flaky: {listing(dict.fromkeys(code(mark.text, 150) for mark in marks[:20]))}."


def no_such_job(typed: str, similar: Sequence[str]) -> str:
    guess = f" Did you mean {listing(map(code, similar), 'or')}?" if similar else ""
    return f"no job on this commit is named {code(typed)}.{guess}"


def some_jobs(jobs: Sequence[Job], shown: int = 5) -> str:
    more = [f"{len(jobs) - shown:,} more"] if len(jobs) > shown else []
    return listing([*map(job_link, jobs[:shown]), *more])


def _job_evidence(judged: JobVerdict, pull: Subject, rates: Sequence[FailureRate]) -> str:
    job = judged.job
    step = f" Attempt {job.attempt} failed in the step {code(job.failed_step)}." if job.failed_step else ""
    parts = [f"#### {job_link(job)}: {verdict_name(judged.verdict)}", step.strip(), *untested_notes([judged])]
    parts += [_finding_evidence(finding, pull, rates) for finding in judged.findings[:_EXPLAINED_CAUSES]]
    if len(judged.findings) > _EXPLAINED_CAUSES:
        parts.append(f"Its log has {count(len(judged.findings) - _EXPLAINED_CAUSES, 'more cause')}.")
    return "\n\n".join(filter(None, parts))


def _test_history(finding: Finding, rates: Sequence[FailureRate]) -> list[str]:
    test = finding.cause and finding.cause.test
    return [
        f"this test failed in {rate.failures:,} of {count(rate.runs, 'run')} on trunk in the last 30 days"
        for rate in rates
        if test and is_same_test(rate.test, test)
    ][:1]


def _finding_evidence(finding: Finding, pull: Subject, rates: Sequence[FailureRate]) -> str:
    facts = " · ".join(
        [evidence_link(finding.evidence), *history_notes(finding, pull), *_test_history(finding, rates)]
    )
    verdict, cause = f"**{verdict_name(finding.verdict).capitalize()}**", finding.cause
    if cause is None:
        return f"{verdict}: {facts}."
    where = f", at line {cause.line:,} of the log" if cause.line else ""
    vague = (
        "" if cause.comparable else " This line names no cause, so it cannot be matched with another failure."
    )
    parts = f"{verdict}{where}: {facts}.{vague}", block(cause.excerpt or cause.text, limit=1500)
    return "\n\n".join(filter(None, (*parts, differences(finding))))
