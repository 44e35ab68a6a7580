"""What the bot may revert unasked, and when CI has shown that a revert mends trunk."""

from collections.abc import Iterable, Sequence

from bot.features.incidents.model import STOP_LABELS, Incident
from bot.features.incidents.policy.cases import reverts_among, symptom_of
from bot.model.ci import Job, TrunkCommit
from bot.model.pulls import Pull
from bot.model.verdicts import Report
from bot.policy.releases import messages
from bot.triage.sightings import Sighting, Sightings


def is_revert(message: str) -> bool:
    subject = message.partition("\n")[0]
    undone = messages.reverted_commits(message) or messages.reverted_pulls(message)
    return bool(undone or messages.reverted_reviews(message) or messages.reverted_title(subject))


def undoes(pull: Pull, culprit: Pull, sha: str) -> bool:
    """Whether `pull` says that it reverts `culprit`, which landed as `sha`."""
    message = f"{pull.title}\n\n{pull.body}"
    by_id = any(sha.startswith(named) for named in messages.reverted_commits(message))
    by_title = (messages.reverted_title(pull.title) or "").removesuffix(
        f" (#{culprit.number})"
    ) == culprit.title
    names_it = by_id or by_title or culprit.number in messages.reverted_pulls(message)
    return names_it and pull.base_ref == culprit.base_ref and not pull.draft


def stop_labels(labels: Iterable[str]) -> set[str]:
    return {label.casefold() for label in labels} & set(STOP_LABELS)


def sighting_on_revert(incident: Incident, job: Job, report: Report) -> Sighting | None:
    """What the revert's CI says of the cause that `job` has on trunk. None until that job has told."""
    sightings = Sightings(judged.job for judged in report.jobs)
    return sightings.of(symptom_of(incident, job), job.family, report.pull.head_sha)


def must_still_fail_on(incident: Incident, report: Report, commits: Sequence[TrunkCommit]) -> str | None:
    """A trunk commit that is not yet known to fail, though the revert's CI may have run on top of it.

    If someone has fixed trunk meanwhile, that CI passes for a reason other than the revert. A commit
    that looks like the fix counts however late it came. `commits` are newest first.
    """
    if incident.likely_fix:
        return incident.likely_fix
    ended = max((one.job.completed_at for one in report.jobs if one.job.completed_at), default=None)
    for commit in commits:
        if commit.sha == incident.latest_failing:
            return None
        if reverts_among([commit], incident):
            return commit.sha
        if commit.sha == report.pull.merge_base or ended is None or commit.committed_at <= ended:
            return commit.sha
    return None
