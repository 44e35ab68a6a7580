"""What a job's verdict is while its inquiry stands as it does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bot.features.evidence.model import Inquiry, Progress, Standing, Want
from bot.model.ci import Job
from bot.model.verdicts import Evidence, JobVerdict, Report, Verdict


def ruled(
    report: Report,
    inquiries: Sequence[Inquiry],
    standings: Mapping[Want, Standing],
    acted_on: Collection[Job],
    *,
    probing: bool,
) -> Report:
    """Only an excuse of a job that is `acted_on` is put in doubt, since nothing would settle the others'.

    While the bot is `probing`, a job waits for its outage to end.
    """
    by_job = {inquiry.job: inquiry for inquiry in inquiries}

    def is_open(inquiry: Inquiry, followers: tuple[Job, ...] = ()) -> bool:
        # Two jobs follow each other if each was the first with one of the failures that both have.
        if (leader := inquiry.follows) is not None and leader not in followers:
            followers = (*followers, inquiry.job)
            return not leader.finished or (leader in acted_on and is_open(by_job[leader], followers))
        return any(standings[one.want].progress.is_coming for one in inquiry.questions)

    def rule(judged: JobVerdict) -> JobVerdict:
        if (inquiry := by_job.get(judged.job)) is None:
            return judged
        acting = judged.job in acted_on
        if inquiry.outage or (inquiry.was_outage and not (acting and is_open(inquiry))):
            return _in_outage(judged, waits=probing and inquiry.outage is not None, acting=acting)
        if not acting:
            return judged
        if is_open(inquiry):
            return _with(judged, Verdict.PENDING, outage=inquiry.was_outage)
        return _concluded(judged, inquiry, [standings[one.want] for one in inquiry.questions])

    return replace(report, jobs=tuple(map(rule, report.jobs)))


def _in_outage(judged: JobVerdict, *, waits: bool, acting: bool) -> JobVerdict:
    if judged.verdict.excused and not acting:
        return _with(judged, judged.verdict, outage=True)
    verdict = Verdict.PENDING if waits else Verdict.UNCLASSIFIED
    return _with(judged, verdict, Evidence("hit by an outage", judged.job.html_url), outage=True)


def _concluded(judged: JobVerdict, inquiry: Inquiry, standings: list[Standing]) -> JobVerdict:
    evidence = judged.findings[0].evidence
    if judged.verdict.blocks:
        if inquiry.attempts < 2:
            return judged
        said = f"failed {inquiry.attempts} times on this commit; {evidence.text}"
        return _with(judged, judged.verdict, replace(evidence, text=said))
    unanswerable = all(one.progress is Progress.IMPOSSIBLE for one in standings)
    if inquiry.doubt is None or (inquiry.benefit_of_doubt and unanswerable):
        return judged
    return _with(judged, Verdict.UNCLASSIFIED, replace(evidence, text=inquiry.doubt))


def _with(
    judged: JobVerdict, verdict: Verdict, evidence: Evidence | None = None, *, outage: bool = False
) -> JobVerdict:
    first, *others = judged.findings
    first = replace(first, verdict=verdict, evidence=evidence or first.evidence, outage=outage)
    return replace(judged, verdict=verdict, findings=(first, *others))
