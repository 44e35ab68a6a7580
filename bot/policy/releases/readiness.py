"""Can a release ship? Only if nothing holds it that a manager has not waived."""

import hashlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase
from urllib.parse import quote

from bot.model.commits import Commit
from bot.model.readiness import Hold, HoldKind, PhaseChange, Waiver
from bot.model.releases import AuditFinding, Concern, PickState, Release, Row
from bot.model.text import encodable
from bot.model.verdicts import JobVerdict, Report, Verdict

_UNLANDED = {
    PickState.OPEN: "is open, and neither approved nor declined",
    PickState.APPROVED: "is approved, but not merged",
    PickState.WAITING: "is requested, and waits to land on trunk",
}
_MISSING = (Concern.FAILED, Concern.FORGOTTEN)
# Broken trunk excuses a pull request, which did not cause the failure. A release would ship it.
_FAILED = (Verdict.NEW, Verdict.UNCLASSIFIED, Verdict.BROKEN_TRUNK)
_JOBS_NAMED = 3


def missing_branch(branch: str) -> Hold:
    return Hold(HoldKind.BRANCH, "branch", f"The branch {branch} does not exist")


def ci_holds(sha: str, report: Report) -> list[Hold]:
    """A waiver covers these jobs on this commit, so any other failure holds the release again."""
    groups = {
        "failed": report.having(*_FAILED),
        "was cancelled": report.having(Verdict.CANCELLED),
        "left tests unrun": report.untested if report.untested_blocks else [],
        "awaits approval": report.having(Verdict.AWAITING_APPROVAL),
        "is still running": report.having(Verdict.PENDING),
    }
    holds = [_ci_hold(sha, what, jobs) for what, jobs in groups.items() if jobs]
    if report.blocking and not holds:
        what = "has not passed" if report.started else "has not run"
        holds.append(Hold(HoldKind.CI, f"ci:{sha}:{what}", f"CI {what} on {sha[:10]}", ("ci",)))
    return holds


def _ci_hold(sha: str, what: str, jobs: Sequence[JobVerdict]) -> Hold:
    names = sorted(judged.job.full_name for judged in jobs)
    more = f" and {len(names) - _JOBS_NAMED:,} more" if names[_JOBS_NAMED:] else ""
    if jobs[0].job.finished:
        key = hashlib.sha256(ascii((what, names)).encode()).hexdigest()[:12]
        summary = f"CI {what} on {sha[:10]}: {', '.join(names[:_JOBS_NAMED])}{more}"
        return Hold(HoldKind.CI, f"ci:{sha}:{key}", summary, ("ci",), jobs[0].job.html_url)
    # Without names, or the tracker would be edited for each job that ends.
    return Hold(HoldKind.CI, f"ci:{sha}:{what}", f"CI {what} on {sha[:10]}", ("ci",))


def marker_holds(
    sha: str, markers: Iterable[tuple[str, int]], allowed: Sequence[str], repo_url: str
) -> Iterator[Hold]:
    for path, line in disallowed_markers(markers, allowed):
        shown = encodable(path)
        url = f"{repo_url}/blob/{sha}/{quote(shown)}#L{line}"
        summary = f"Conflict markers are on the branch, in {shown}:{line}"
        yield Hold(HoldKind.MARKERS, f"markers:{shown}", summary, (shown,), url)


def disallowed_markers(markers: Iterable[tuple[str, int]], allowed: Sequence[str]) -> list[tuple[str, int]]:
    return [(path, line) for path, line in markers if not any(fnmatchcase(path, glob) for glob in allowed)]


def stale_candidate(candidate: str, later: Sequence[Commit], repo_url: str) -> Hold:
    """`later` is oldest first. A waiver covers these commits, so one more holds the candidate again.

    Only the tag names it: waiving a finding on one of the commits must not also leave that commit out.
    """
    tip, titles = later[-1].sha, "; ".join(commit.subject for commit in later)
    summary = f"lacks what reached the branch after it: {titles}"
    url = f"{repo_url}/compare/{candidate}...{tip}"
    return Hold(HoldKind.CANDIDATE, f"stale:{candidate}:{tip}", summary, (candidate,), url)


def record_holds(release: Release, repo_url: str) -> Iterator[Hold]:
    """Picks that have yet to land, and the audit's findings."""
    for row in release.rows:
        if row.state in _UNLANDED:
            yield _unlanded(release, row, repo_url)
    for finding in release.findings:
        yield _finding(release, finding, repo_url)


def _unlanded(release: Release, row: Row, repo_url: str) -> Hold:
    picks = () if row.state is PickState.WAITING else row.entry.picks[::-1]
    numbers = (*picks, *row.entry.trunk)
    what = "is open, with conflict markers" if row.has_markers else _UNLANDED[row.state]
    key = _left_out_key(release, next(iter(row.entry.trunk), numbers[0]))
    names = tuple(f"#{number}" for number in numbers)
    return Hold(HoldKind.PICK, key, f"{row.title} {what}".strip(), names, f"{repo_url}/pull/{numbers[0]}")


def _finding(release: Release, finding: AuditFinding, repo_url: str) -> Hold:
    names = tuple(filter(None, (f"#{finding.number}" if finding.number else None, finding.commit)))
    subject = finding.number or finding.commit
    if finding.concern in _MISSING:
        url = f"{repo_url}/pull/{finding.number}" if finding.number else None
        return Hold(HoldKind.PICK, _left_out_key(release, subject), finding.summary, names, url)
    unasked = " is on the branch, and no request covers it" if finding.concern is Concern.UNREQUESTED else ""
    key, url = f"{finding.concern}:{finding.commit}", f"{repo_url}/commit/{finding.commit}"
    return Hold(HoldKind.AUDIT, key, finding.summary + unasked, names, url)


def _left_out_key(release: Release, subject: object) -> str:
    """Leaving a pick out of one version does not leave it out of the next."""
    return f"pick:{release.version}:{subject}"


def with_waivers(holds: Iterable[Hold], waivers: Iterable[Waiver]) -> tuple[Hold, ...]:
    by_key = {key: waiver for waiver in waivers for key in waiver.keys}
    return tuple(replace(hold, waiver=by_key.get(hold.key)) if hold.names else hold for hold in holds)


def schedule(changes: Iterable[PhaseChange]) -> list[PhaseChange]:
    """The latest word on each phase, by date. Of two on one day, the one that was given later is later."""
    latest: dict[str, PhaseChange] = {}
    for change in changes:
        latest.pop(change.phase, None)
        latest[change.phase] = change
    return sorted(latest.values(), key=lambda change: change.starts)


def phase_on(day: date, changes: Iterable[PhaseChange], configured: Container[str]) -> str | None:
    begun = [one.phase for one in schedule(changes) if one.starts <= day and one.phase in configured]
    return begun[-1] if begun else None
