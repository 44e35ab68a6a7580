"""The sections of the status comment, at a chosen level of detail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.comments.status_names import LEGEND, NAME_LIMIT, fold_names
from bot.comments.status_notes import differences, flake_rate, untested_notes
from bot.comments.status_notes import never_tested as never_tested
from bot.comments.text import COMMENT_LIMIT, block, code, count, link, text
from bot.model.ci import Job
from bot.model.snapshots import Subject
from bot.model.verdicts import Evidence, Finding, Incident, JobVerdict, Report, Verdict

_HEADINGS = {
    Verdict.AWAITING_APPROVAL: "✋ Awaiting approval",
    Verdict.NEW: "❌ New failures",
    Verdict.UNCLASSIFIED: "❓ Unclassified failures",
    Verdict.CANCELLED: "🚫 Cancelled",
    Verdict.PENDING: "🔬 Being looked into",
    Verdict.BROKEN_TRUNK: "🚧 Broken trunk (not blocking)",
    Verdict.FLAKY: "🎲 Flaky (not blocking)",
    Verdict.UNSTABLE: "🧪 Unstable (not blocking)",
}
_UNFOLDED_JOBS = 5
_UNFOLDED_CAUSES = 3


@dataclass(frozen=True, slots=True)
class Detail:
    """How much to show. None is no limit; what a limit leaves out is always counted."""

    entries: int | None = None
    jobs: int | None = None
    links: int | None = None
    """How many of an entry's jobs get a link."""
    others: int | None = None
    """How many further causes an entry names."""
    excerpts: bool = True
    terse: bool = False
    """One line an entry, without links or evidence."""
    width: int = 240
    folded: bool = False
    """Names all of an entry's jobs, without links, writing only once what their names share."""


def render_sections(report: Report, blocking: Detail, excused: Detail) -> Iterator[str]:
    incidents = report.incidents
    for verdict, heading in _HEADINGS.items():
        detail = blocking if verdict.blocks and verdict is not Verdict.PENDING else excused
        if verdict in (Verdict.AWAITING_APPROVAL, Verdict.CANCELLED):
            # These have no cause to lose, so they shrink along with excused failures.
            body = _plain_jobs(report.having(verdict), excused)
        else:
            body = _entries([found for found in incidents if found.verdict is verdict], report.pull, detail)
        if body:
            yield f"### {heading}\n\n{body}"
    if recovered := [judged for judged in report.jobs if judged.failed_before]:
        yield f"### 🔁 Passed on a rerun\n\n{_recovered_jobs(recovered, excused)}"
    if blocking.folded:
        yield LEGEND


def job_link(job: Job) -> str:
    return link(text(job.full_name, 150 if job.html_url else NAME_LIMIT), job.html_url)


def commit_link(pull: Subject, sha: str) -> str:
    return link(code(sha[:7]), pull.repo_url and f"{pull.repo_url}/commit/{sha}")


def evidence_link(evidence: Evidence) -> str:
    return link(text(evidence.text, 400), evidence.url)


def verdict_name(verdict: Verdict) -> str:
    return verdict.replace("_", " ")


def fold(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _plain_jobs(jobs: list[JobVerdict], detail: Detail) -> str:
    if len(jobs) <= _UNFOLDED_JOBS:
        return _job_list(jobs, Detail())
    return fold(count(len(jobs), "job"), _job_list(jobs, detail))


def _recovered_jobs(jobs: list[JobVerdict], detail: Detail) -> str:
    """A change can make a test unreliable, so a pass after failures is worth a reviewer's glance."""
    shown = sorted(jobs, key=lambda judged: -judged.failed_before)[: 1 if detail.jobs else _UNFOLDED_JOBS]
    lines = [f"- {job_link(one.job)} passed after {count(one.failed_before, 'failure')}" for one in shown]
    rest = len(jobs) - len(shown)
    return "\n".join([*lines, f"- and {rest:,} more"] if rest else lines)


def _entries(incidents: list[Incident], pull: Subject, detail: Detail) -> str:
    shown, rest = incidents[: detail.entries], incidents[detail.entries :] if detail.entries else []
    if detail.terse:
        parts = ["\n".join(_until_too_long(_terse_entry(one, detail) for one in shown))] if shown else []
    else:
        parts = list(_until_too_long(_entry(incident, pull, detail) for incident in shown))
    if rest:
        jobs = [judged for incident in rest for judged in incident.jobs]
        where = "See the list of names" if rest[0].verdict.blocks else "`lamplighter status --json` lists all"
        said = f"**{count(len(jobs), 'more job')}** failed in other ways. {where}."
        parts.append(" ".join([said, *untested_notes(jobs)]))
    return "\n\n".join(parts)


def _until_too_long(parts: Iterable[str]) -> Iterator[str]:
    """Stops once no comment could hold them, since the caller then tries again with less detail."""
    length = 0
    for part in parts:
        yield part
        if (length := length + len(part)) > COMMENT_LIMIT:
            return


def _entry(incident: Incident, pull: Subject, detail: Detail) -> str:
    cause, first = incident.finding.cause, incident.jobs[0].job
    where = job_link(first)
    if len(incident.jobs) > 1:
        where += f" and {count(len(incident.jobs) - 1, 'more job')}"
    facts = " · ".join([evidence_link(incident.finding.evidence), *_notes(incident, pull)])
    lines = (
        [f"**{code(cause.text, detail.width)}**", f"{where}: {facts}"] if cause else [f"**{where}**: {facts}"]
    )
    others = _other_causes(incident, detail)
    parts = ["  \n".join(lines)]
    if detail.excerpts and incident.finding.differences:
        parts.append(differences(incident.finding))
    if others and incident.verdict.blocks:
        listed = "\n".join(f"- {other}" for other in others[:_UNFOLDED_CAUSES])
        parts.append(f"Also failing on this commit:\n{listed}")
        others = others[_UNFOLDED_CAUSES:]
    folded = {}
    if detail.excerpts and cause and cause.excerpt.strip() not in ("", cause.text):
        folded["log excerpt"] = block(cause.excerpt, limit=1500)
    if others:
        folded["further causes"] = "\n".join(f"- {other}" for other in others)
    if len(incident.jobs) > 1 and detail.jobs != 1:
        folded[count(len(incident.jobs), "job")] = _job_list(incident.jobs, detail)
    if folded:
        parts.append(fold(", ".join(folded).capitalize(), "\n\n".join(folded.values())))
    return "\n\n".join(parts)


def _terse_entry(incident: Incident, detail: Detail) -> str:
    causes = ", ".join([code(incident.title, detail.width), *_other_causes(incident, detail)])
    if detail.folded and len(incident.jobs) > 1:
        return "\n  - ".join([f"- {causes}", *_folded_jobs(incident.jobs)])
    names = [code(judged.job.full_name, NAME_LIMIT) for judged in incident.jobs[: detail.jobs]]
    if len(incident.jobs) > len(names):
        names.append(f"{len(incident.jobs) - len(names):,} more")
    return f"- {', '.join(names)}: {causes}"


def _folded_jobs(jobs: Sequence[JobVerdict]) -> Iterator[str]:
    for verdict, alike in groupby(jobs, key=lambda judged: judged.verdict):
        differs = "" if verdict is jobs[0].verdict else f" ({verdict_name(verdict)})"
        yield from (line.markdown + differs for line in fold_names(judged.job.full_name for judged in alike))


def history_notes(finding: Finding, pull: Subject) -> Iterator[str]:
    if finding.via:
        yield f"as seen in {text(finding.via, 150)}"
    yield from flake_rate(finding)
    if finding.first_seen:
        yield f"first seen in {commit_link(pull, finding.first_seen)}"
    if finding.fixed_by:
        yield f"passing on trunk since {commit_link(pull, finding.fixed_by)}"


def _notes(incident: Incident, pull: Subject) -> Iterator[str]:
    yield from history_notes(incident.finding, pull)
    if any(judged.lacks_secret for judged in incident.jobs):
        yield "needs a secret, so it cannot pass on forks"
    yield from untested_notes(incident.jobs)


def _other_causes(incident: Incident, detail: Detail) -> list[str]:
    """Further causes in the incident's jobs that weigh as much as its own: none may hide behind it."""
    texts = {
        found.cause.signature: found.cause.text
        for judged in incident.jobs
        for found in judged.findings[1:]
        if found.cause and not found.cause.routine and found.verdict.blocks == incident.verdict.blocks
    }
    shown = [code(cause, detail.width) for cause in list(texts.values())[: detail.others]]
    return [*shown, count(len(texts) - len(shown), "more cause")] if len(texts) > len(shown) else shown


def _job_list(jobs: Sequence[JobVerdict], detail: Detail) -> str:
    if detail.folded:
        return "\n".join(f"- {line}" for line in _folded_jobs(jobs))
    lines = []
    for at, judged in enumerate(jobs[: detail.jobs]):
        linked = detail.links is None or at < detail.links
        name = job_link(judged.job) if linked else code(judged.job.full_name, NAME_LIMIT)
        differs = judged.verdict is not jobs[0].verdict
        lines.append(f"- {name} ({verdict_name(judged.verdict)})" if differs else f"- {name}")
    if len(jobs) > len(lines):
        lines.append(f"- and {len(jobs) - len(lines):,} more")
    return "\n".join(lines)
