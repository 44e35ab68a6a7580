"""The check on a queue's commit, and what a pull request that was thrown out is told."""

from dataclasses import replace

from bot.comments.merge_queue import removal_reason
from bot.comments.merging import short, some
from bot.comments.status import counts
from bot.comments.status_checks import GATE_CHECK, gate_check
from bot.comments.status_entries import evidence_link, job_link
from bot.comments.text import code, count, mention
from bot.model.ci import CheckReport
from bot.model.merge_queue import QueueRemoval
from bot.model.verdicts import JobVerdict, Report, Verdict

_SHOWN = 10
_NO_RUN = (
    "No CI ran on the queue's commit. A maintainer must add `merge_group` to the `on:` of the workflows that "
    "test pull requests."
)
_ALL_SKIPPED = (
    "Every job was skipped on the queue's commit, so nothing tested it. A maintainer must let the jobs' "
    "`if:` accept the `merge_group` event."
)


def waiting_check() -> CheckReport:
    """It never changes, so a wait costs one write."""
    return CheckReport(GATE_CHECK, "CI is running", "The merge queue's commit is being tested.", None)


def final_check(report: Report, *, all_skipped: bool) -> CheckReport:
    """A queue's commit has no status comment, so the check holds the details."""
    if all_skipped:
        return CheckReport(GATE_CHECK, "Every job was skipped", _ALL_SKIPPED, "failure")
    summary = "\n".join([f"{counts(report)}.", "", *_failures([one for one in report.jobs if one.findings])])
    check = gate_check(report, None)
    # Nobody can act on a queue's commit, so what would wait for someone fails.
    return replace(check, summary=summary.strip(), conclusion=check.conclusion or "failure")


def thrown_out(
    author: str, removal: QueueRemoval, report: Report | None, bot: str | None, *, all_skipped: bool
) -> str:
    again = f"Say {code(f'@{bot} merge')}" if bot else "Use GitHub's merge box"
    lines = [
        f"{mention(author)} This was **removed from the merge queue**: {removal_reason(removal)}",
        _ALL_SKIPPED if all_skipped else _details(report) if report else "",
        f"{again} to queue it again.",
    ]
    return "\n\n".join(filter(None, lines))


def _details(report: Report) -> str:
    where = f"On {short(report.pull.head_sha)}, which also holds the pull requests that were ahead of it"
    if not report.started:
        return _NO_RUN
    if failed := report.having(Verdict.NEW, Verdict.UNCLASSIFIED) or report.having(Verdict.CANCELLED):
        return "\n".join([f"{where}:", "", *_failures(failed)])
    if running := report.having(Verdict.PENDING):
        return f"{where}, {some([one.job.full_name for one in running])} had not ended."
    if excused := [one for one in report.jobs if one.verdict.excused and one.job.failed]:
        advice = f"The queue heeds an excuse only where {code(GATE_CHECK)} is required in place of the job."
        return "\n".join([f"{where}, every failure is excused:", "", *_failures(excused), "", advice])
    return ""


def _failures(jobs: list[JobVerdict]) -> list[str]:
    ranked = sorted(jobs, key=lambda judged: (judged.verdict.rank, judged.job.full_name))
    rest = [f"- and {count(len(jobs) - _SHOWN, 'more job')}"] if len(jobs) > _SHOWN else []
    return [*map(_failure, ranked[:_SHOWN]), *rest]


def _failure(judged: JobVerdict) -> str:
    line = f"- {job_link(judged.job)} ({judged.verdict.replace('_', ' ')})"
    for finding in judged.findings[:1]:
        line += f": {code(finding.cause.text)}" if finding.cause else ""
        line += f", {evidence_link(finding.evidence)}"
    return line
