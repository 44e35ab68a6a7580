"""The two check runs that go with the status comment."""

import json

from bot.comments.status import counts
from bot.model.ci import CheckReport
from bot.model.verdicts import JobVerdict, Report, State, Verdict

DRCI_CHECK = "Dr.CI"
GATE_CHECK = "Lamplighter CI"

_SUMMARY_LIMIT = 65_535
_GROUPS = {
    "FAILED": (Verdict.NEW, Verdict.CANCELLED),
    "FLAKY": (Verdict.FLAKY,),
    "BROKEN_TRUNK": (Verdict.BROKEN_TRUNK,),
    "UNSTABLE": (Verdict.UNSTABLE,),
    "UNKNOWN": (Verdict.UNCLASSIFIED,),
    "AWAITING_APPROVAL": (Verdict.AWAITING_APPROVAL,),
}
_GATE = {
    State.NOT_STARTED: ("CI has not started", None),
    State.PENDING: ("CI is running", None),
    State.WAITING: ("Someone must act first", None),
    State.FAILING: ("A failed or cancelled job blocks this commit", "failure"),
    State.PASSING: ("Nothing blocks this commit", "success"),
}


def gate_check(report: Report, details_url: str | None) -> CheckReport:
    """Can be required: it is green only when CI ran and nothing blocks."""
    title, conclusion = _GATE[report.state]
    summary = f"{counts(report)}." if report.state is State.PASSING else "The status comment has the details."
    if report.all_skipped and report.state is State.PASSING:
        title, conclusion = "Every job was skipped, so nothing was tested", None
    if report.untested and not report.having(Verdict.NEW, Verdict.UNCLASSIFIED, Verdict.CANCELLED):
        title = "Not all tests ran" if report.untested_blocks else f"{title}, but not all tests ran"
    return CheckReport(GATE_CHECK, title, summary, conclusion, details_url)


def drci_check(report: Report, details_url: str | None) -> CheckReport:
    """Dr. CI's summary, for the tools that read it."""
    groups = {
        name: [_entry(judged) for judged in report.having(*verdicts)] for name, verdicts in _GROUPS.items()
    }
    omitted = 0
    # A tool takes a job that is not listed for a real failure, so excused ones go first.
    for name in ("UNSTABLE", "FLAKY", "BROKEN_TRUNK", "AWAITING_APPROVAL", "UNKNOWN", "FAILED"):
        while len(_dumps(groups)) > _SUMMARY_LIMIT and len(groups[name]) > 1:
            kept = len(groups[name]) * 7 // 8
            omitted += len(groups[name]) - kept
            del groups[name][kept:]
    title = "Classification results" + (f", less {omitted:,} that do not fit" if omitted else "")
    return CheckReport(DRCI_CHECK, title, _dumps(groups), "neutral", details_url)


def _entry(judged: JobVerdict) -> dict[str, object]:
    return {
        "id": judged.job.id,
        "name": judged.job.full_name[:500],
        "html_url": (judged.job.html_url or "")[:500],
    }


def _dumps(groups: dict[str, list[dict[str, object]]]) -> str:
    # GitHub renders the summary as Markdown, where a job's name must stay text.
    dumped = json.dumps(groups, separators=(",", ":"))
    return dumped.replace("<", "\\u003c").replace("@", "\\u0040").replace("](", "]\\u0028")
