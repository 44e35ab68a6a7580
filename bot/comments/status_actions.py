"""Who must do what: the top of the status comment."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.comments.status_entries import commit_link, job_link
from bot.comments.text import count, listing, text
from bot.model.ci import Source
from bot.model.verdicts import Incident, JobVerdict, Report, State, Verdict

AUTHOR = "Author"
MAINTAINER = "Maintainer"


@dataclass(frozen=True, slots=True)
class Action:
    who: str | None
    what: str
    needed: bool = True

    @property
    def line(self) -> str:
        return f"**{text(self.who)}:** {self.what}" if self.who else self.what


def actions(report: Report, mention: str | None, cla_checks: tuple[str, ...]) -> list[Action]:
    """What must be done comes before advice and news."""
    found = [
        *_failures(report),
        *_other_systems(report, cla_checks),
        *_approvals(report),
        *_retries(report, mention),
        *_untested(report, mention),
        *_trunk_advice(report),
        *_chores(report),
        *(Action(notice.who, notice.summary, notice.blocking) for notice in report.notices),
    ]
    return sorted(found, key=lambda action: (not action.needed, action.who is None, action.who or ""))


def headline(report: Report, found: list[Action]) -> str:
    standing = _standing(report, found)
    if not report.untested:
        return standing
    joint = ", but" if report.state is State.PASSING else ";"
    tests = "its tests" if len(report.untested) == 1 else "their tests"
    return f"{standing}{joint} {count(len(report.untested), 'job')} did not run all {tests}"


def _standing(report: Report, found: list[Action]) -> str:
    people = dict.fromkeys(action.who for action in found if action.needed and action.who)
    if people:
        named = {AUTHOR: "the author", MAINTAINER: "a maintainer"}
        return f"Waiting for {listing(named.get(who) or text(who.lower()) for who in people)}"
    if report.state is State.PASSING:
        if report.all_skipped:
            return "Every job was skipped, so nothing was tested"
        if report.incidents:
            return "No failure comes from this pull request"
        ran = any(judged.job.succeeded for judged in report.having(Verdict.PASSED))
        if reruns := sum(bool(judged.failed_before) for judged in report.jobs):
            return f"CI passed, {count(reruns, 'job')} only on a rerun"
        return "CI passed" if ran else "Nothing blocks, but no job has passed"
    if any(judged.in_outage for judged in report.jobs):
        return "Held up by an outage"
    if report.looked_into:
        return f"Finding out why {count(len(report.looked_into), 'job')} failed"
    return {State.NOT_STARTED: "CI has not started", State.PENDING: "CI is running"}.get(
        report.state, "Not ready to merge"
    )


def _failures(report: Report) -> Iterator[Action]:
    failed = report.having(Verdict.NEW, Verdict.UNCLASSIFIED)
    incidents = [
        incident
        for incident in report.incidents
        if not all(
            judged.lacks_secret or judged.job.is_external or judged.in_outage for judged in incident.jobs
        )
    ]
    if new := [incident for incident in incidents if incident.verdict is Verdict.NEW]:
        yield Action(AUTHOR, f"fix {_extent(new, 'new failure')}.")
    if unclear := [incident for incident in incidents if incident.verdict is Verdict.UNCLASSIFIED]:
        yield Action(
            AUTHOR, f"look into {_extent(unclear, 'failure')}, which may or may not come from this change."
        )
    if secret := [judged for judged in failed if judged.lacks_secret]:
        yield Action(
            MAINTAINER,
            f"{_some(secret)} cannot pass on forks, which get no secrets. "
            "Run this commit from a branch of this repository, or merge without that result.",
        )


def _other_systems(report: Report, cla_checks: tuple[str, ...]) -> Iterator[Action]:
    failed = [judged for judged in report.having(Verdict.NEW) if judged.job.is_external]
    unsigned = [judged for judged in failed if judged.job.is_named(cla_checks)]
    if unsigned:
        yield Action(AUTHOR, f"sign the contributor licence agreement (CLA): see {_some(unsigned)}.")
    if others := [judged for judged in failed if judged not in unsigned]:
        yield Action(AUTHOR, f"find out why {_some(others)} failed.")


def _approvals(report: Report) -> Iterator[Action]:
    if waiting := report.having(Verdict.AWAITING_APPROVAL):
        # What the bot starts itself has no button: it follows the approval of the others.
        held = [judged for judged in waiting if judged.job.source is not Source.RESULT]
        what = count(len(held), "workflow") if held else "this commit's workflows"
        yield Action(MAINTAINER, f"approve {what}, so that CI can run.")


def _retries(report: Report, mention: str | None) -> Iterator[Action]:
    if cancelled := report.having(Verdict.CANCELLED):
        how = f" with `{mention} retry`" if mention else ""
        yield Action(AUTHOR, f"rerun {count(len(cancelled), 'cancelled job')}{how}.")


def _untested(report: Report, mention: str | None) -> Iterator[Action]:
    if not report.untested:
        return
    said = f"This change is partly untested: an excused failure cut {_some(report.untested)} short."
    rerun = f"`{mention} retry`" if mention else "A rerun"
    by_trunk = any(
        found.verdict is Verdict.BROKEN_TRUNK and not found.infrastructure
        for judged in report.untested
        for found in judged.findings
    )
    remedy = "A rebase, once trunk is mended," if by_trunk else rerun
    overrule = " Until then I merge it only with `-i`." if mention else ""
    advice = f"{remedy} runs the rest.{overrule}"
    yield Action(None, f"{said} {advice}", needed=report.untested_blocks)


def _trunk_advice(report: Report) -> Iterator[Action]:
    broken = report.having(Verdict.BROKEN_TRUNK)
    fixes = dict.fromkeys(found.fixed_by for judged in broken for found in judged.findings if found.fixed_by)
    if fixes:
        commits = listing(commit_link(report.pull, sha) for sha in list(fixes)[:5])
        yield Action(
            AUTHOR,
            f"a rebase would pick up the fix for broken trunk, which has passed since {commits}.",
            needed=False,
        )


def _chores(report: Report) -> Iterator[Action]:
    if report.state is State.NOT_STARTED and (passed := report.having(Verdict.PASSED)):
        yield Action(
            None,
            f"Only {_some(passed)} reported, which does not show that this commit's code was tested. "
            "If that is this repository's CI, a maintainer can name it in `status.ci_jobs`.",
            needed=False,
        )


def _extent(incidents: list[Incident], noun: str) -> str:
    jobs = [judged for incident in incidents for judged in incident.jobs if judged.verdict.blocks]
    if len(jobs) == 1:
        return f"the {noun} in {job_link(jobs[0].job)}"
    if len(jobs) == len(incidents):
        return count(len(jobs), noun)
    return f"{count(len(jobs), noun)} with {count(len(incidents), 'cause')}"


def _some(jobs: list[JobVerdict]) -> str:
    more = [f"{len(jobs) - 3:,} more"] if len(jobs) > 3 else []
    return listing([*(job_link(judged.job) for judged in jobs[:3]), *more])
