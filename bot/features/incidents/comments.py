"""What the bot says about incidents, their culprits and their reverts."""

import json
from collections.abc import Iterator, Sequence

from bot.comments.text import block, bullets, cell, code, count, link, listing, mention, shorten, text
from bot.features.incidents.model import (
    STOP_LABELS,
    Blame,
    Drift,
    Ending,
    Incident,
    Kind,
    Proof,
)
from bot.model.ci import TrunkCommit
from bot.model.notices import Notice
from bot.model.pulls import Pull

_SHOWN = 20
_TITLES = {Kind.BREAKAGE: "Trunk is broken", Kind.DRIFT: "Trunk is broken", Kind.OUTAGE: "CI outage"}
_ENDINGS = {
    Ending.RERUN: "A commit that failed has now passed unchanged, so this was a flake or a passing fault.",
    Ending.REMOVED: "The jobs that failed no longer run on trunk. Nothing shows that the cause was fixed.",
    Ending.LOST: (
        "Trunk's history no longer shows this failure: an issue disables it, or trunk was rewritten. "
        "Nothing shows that the cause was fixed."
    ),
    Ending.OVER: "The outage is over.",
}

SWITCH_OFF = (
    f"To stop this, add the label {code(STOP_LABELS[0])} to either pull request. "
    "On an open issue, that label stops all automatic reverts."
)
NO_PULL = "No revert is opened, since the commit came with no pull request."
REVERT_OF_A_REVERT = "No revert is opened, since the culprit is itself a revert."


def title(incident: Incident) -> str:
    return f"{_TITLES[incident.kind]}: {incident.line}"


def body(incident: Incident, blame: Blame | None) -> str:
    state = json.dumps({"kind": incident.kind, "culprit": incident.culprit})
    parts = [
        f"<!-- lamplighter-incident {state} -->",
        f"**{_standing(incident, blame)}**",
        blame.note if blame else "",
        *_failure(incident),
        *_jobs(incident),
        *_findings(incident),
        *_trying(incident),
        *_pulls(incident),
        "" if incident.ending else _footer(incident),
    ]
    return "\n\n".join(filter(None, parts))


def farewell(incident: Incident) -> str:
    if incident.ending is not Ending.FIXED:
        return _ENDINGS[incident.ending or Ending.LOST]
    if incident.failures == 1 and not incident.proof:
        return f"The job passes on {incident.fixes[-1].sha}. It failed just once, perhaps as a flake."
    if len(incident.fixes) == 1:
        return f"Trunk is free of this failure again. The fix is {_commit(incident.fixes[0])}."
    heading = (
        "Trunk is free of this failure again. The fix is among these commits, which were tested together:"
    )
    return f"{heading}\n\n{_commits(incident.fixes)}"


def accusation(incident: Incident, proof: Proof, number: int, author: str) -> str:
    return "\n\n".join(
        [
            f"{mention(author)} this change **broke trunk**, as {proof.culprit.sha}:",
            block(incident.line),
            _proof(proof),
            f"Please fix it or revert it. #{number} follows what happens next.",
        ]
    )


def retraction(author: str) -> str:
    return (
        f"{mention(author)} later runs no longer bear out that this change broke trunk. Sorry for the alarm."
    )


def notice(incident: Incident, number: int, url: str | None) -> Notice:
    what = {Kind.OUTAGE: "This outage is", Kind.DRIFT: "Old trunk commits now fail this way too. That is"}
    said = what.get(incident.kind, "Trunk fails this way too. That is")
    # A bare number would add a line to the timeline for each pull request.
    where = link(f"incident {number}", url)
    return Notice(f"{said} followed in {where}: {code(incident.line, 120)}", claim=incident.key)


def revert_reason(incident: Incident) -> str:
    return f"it broke {incident.jobs[0].name} on trunk: {shorten(incident.line, 300)}"


def undoes_others(numbers: Sequence[int]) -> str:
    others = listing(f"#{number}" for number in numbers)
    return f"No revert is opened, since it would also undo {others}, which landed in the same commit."


def exported(revision: str) -> str:
    return f"No revert is opened, since the change was exported from {code(revision)}. Revert it there."


def over_the_limit(limit: int) -> str:
    return f"No revert is opened yet, since the limit of {count(limit, 'automatic revert')} a day is reached."


def not_reverted(reason: str) -> str:
    """`reason` is Markdown."""
    return f"No revert is opened: {reason}"


def switched_off(number: int) -> str:
    return f"Nothing is reverted automatically while #{number} has a label that forbids it."


def proposed(revert: int) -> str:
    return f"#{revert} reverts it, and is for a maintainer to merge."


def landing_after(revert: int, waits_for: Sequence[str]) -> str:
    """`waits_for` is Markdown."""
    return f"#{revert} reverts it. To merge that, I wait for:\n\n{bullets(waits_for)}\n\n{SWITCH_OFF}"


def not_landing(revert: int, reason: str) -> str:
    """`reason` is Markdown."""
    return f"#{revert} reverts it, but I will not merge it: {reason}"


def revert_ended(revert: Pull) -> str:
    return f"#{revert.number} has reverted it." if revert.merged else f"#{revert.number} was not merged."


def revert_needless(number: int) -> str:
    return f"#{number} no longer calls for this revert, so I am closing it."


def searching(job: str, numbers: Sequence[int]) -> str:
    where = listing(f"#{number}" for number in numbers) or "a new issue"
    return f"follow the search for what broke {code(job)} in {where}."


def nothing_to_search(typed: str) -> str:
    return (
        f"no job like {code(typed)} fails on trunk's latest result for a reason that a commit could have. "
        "If it has not run there lately, `run SHA` starts it."
    )


def which_job(names: Sequence[str]) -> str:
    return f"several failing jobs go by that name. Name one:\n\n{bullets([code(name) for name in names])}"


def _standing(incident: Incident, blame: Blame | None) -> str:
    if incident.ending:
        return "This has ended."
    if incident.kind is Kind.OUTAGE:
        return "The fault lies with CI's machines or a service that they use. Authors need do nothing."
    if incident.kind is Kind.DRIFT:
        return "No commit is to blame: one that used to pass now fails too."
    if incident.proof:
        by = f", by {mention(blame.author)}" if blame and blame.author and not blame.pull else ""
        return f"The culprit is {_commit(incident.proof.culprit)}{by}."
    if any(one.is_coming for one in incident.trying):
        return "The search for the culprit is on. Nobody is named until runs prove it."
    return "No culprit is proven, and nothing more can be run for now."


def _failure(incident: Incident) -> Iterator[str]:
    if incident.ending:
        yield farewell(incident)
    first, *others = incident.causes or [None]
    shown = first.excerpt if first and incident.line in first.excerpt else incident.line
    yield block(shown)
    if others:
        yield "These began with it:\n" + bullets(
            [code(cause.text) for cause in others if cause], total=len(incident.symptoms) - 1
        )


def _jobs(incident: Incident) -> Iterator[str]:
    if incident.jobs:
        yield f"### {count(incident.job_count, 'job')}, since {incident.since:%Y-%m-%d %H:%M} UTC"
        yield bullets([link(text(job.name), job.url) for job in incident.jobs], total=incident.job_count)


def _findings(incident: Incident) -> Iterator[str]:
    if incident.proof:
        yield f"### Proof\n\n{_proof(incident.proof)}"
    elif incident.drift:
        yield from _drift(incident.drift)
    elif incident.kind is Kind.BREAKAGE and not incident.ending:
        unknown = "The job has not passed on any commit on record, so there are none yet."
        yield f"### Suspects\n\n{_commits(incident.suspects) or unknown}"


def _proof(proof: Proof) -> str:
    failures = ", ".join(link(str(at), one.url) for at, one in enumerate(proof.failures, 1))
    parent = proof.parent_pass
    return (
        f"- {text(proof.failures[0].name)} failed this way {len(proof.failures)} times in a row on "
        f"{proof.culprit.sha} ({failures}), too often for a flake.\n"
        f"- In that time it {link('did not', parent.url)} on the commit before, {parent.sha}."
    )


def _drift(drift: Drift) -> Iterator[str]:
    yield "### What changed"
    passed, fails = link("passed", drift.passed.url), link("fails", drift.failed.url)
    yield f"On {drift.passed.sha}, the job {passed} and now {fails}."
    if drift.changes is None:
        yield "One of those logs is gone, so their installed versions cannot be compared."
    elif not drift.changes:
        yield "Their logs show no difference in installed versions."
    else:
        rows = (
            " | ".join(cell(code(part)) if part else "not in the log" for part in parts)
            for parts in ((one.package, one.before, one.after) for one in drift.changes[: 2 * _SHOWN])
        )
        yield "\n".join(
            ["| Package | Passed with | Fails with |", "|---|---|---|", *(f"| {r} |" for r in rows)]
        )
        if (more := len(drift.changes) - 2 * _SHOWN) > 0:
            yield f"And {more:,} more."


def _trying(incident: Incident) -> Iterator[str]:
    if incident.trying and not incident.ending:
        yield f"### Runs of {text(incident.jobs[0].name)}"
        yield bullets([f"{one.sha[:10]}: {link(text(one.state), one.url)}" for one in incident.trying])


def _pulls(incident: Incident) -> Iterator[str]:
    if incident.pulls and not incident.ending:
        shown = ", ".join(f"#{number}" for number in incident.pulls[: 5 * _SHOWN])
        yield f"### It holds up {count(len(incident.pulls), 'pull request')}\n\n{shown}"


def _footer(incident: Incident) -> str:
    asked = f"{code(incident.asked_by)} asked for this search. " if incident.asked_by else ""
    stops = "" if incident.kind is Kind.OUTAGE else " Close it sooner to stop its runs and its revert."
    return f"<sub>{asked}This issue closes by itself when the failure is gone.{stops}</sub>"


def _commit(commit: TrunkCommit) -> str:
    return f"{commit.sha} {code(commit.title, 120)}"


def _commits(commits: Sequence[TrunkCommit]) -> str:
    # A short id keeps the full one for the culprit alone.
    return bullets([f"{one.sha[:10]} {code(one.title, 120)}" for one in commits])
