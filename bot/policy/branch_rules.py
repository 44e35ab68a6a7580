"""Judges a branch's required checks and reviews as GitHub would, for when the bot could bypass them."""

from collections.abc import Iterable, Sequence

from bot.model.branch_rules import RequiredCheck
from bot.model.ci import PASSING, CheckRun, Job
from bot.model.pulls import Review
from bot.policy.merge_rules import People, opinions


def unmet_checks(
    required: Iterable[RequiredCheck], runs: Sequence[CheckRun], statuses: Sequence[Job]
) -> list[str]:
    """The latest result of each App that reports under a required name must pass. Nothing is excused."""
    latest = {(run.check.name, run.app_id): run.check for run in sorted(runs, key=lambda run: run.check.id)}

    def is_met(check: RequiredCheck) -> bool:
        results = [
            job for (name, app), job in latest.items() if name == check.name and check.app_id in (None, app)
        ]
        results += [job for job in statuses if job.name == check.name and check.app_id is None]
        return bool(results) and all(job.conclusion in PASSING for job in results)

    return sorted({check.name for check in required if not is_met(check)})


def statuses_tied_to_an_app(
    required: Iterable[RequiredCheck], runs: Sequence[CheckRun], statuses: Sequence[Job]
) -> list[str]:
    """A commit status does not say which App set it, so only GitHub can judge these."""
    only_statuses = {job.name for job in statuses} - {run.check.name for run in runs}
    return [check.name for check in required if check.app_id and check.name in only_statuses]


def has_approvals(wanted: int, reviews: Sequence[Review], author: str, people: People) -> bool:
    """GitHub dismisses stale approvals itself where a rule says so, so any commit's count."""
    reviewers = opinions(reviews, author=author, asker="", reviewed=None)
    approvals = sum(map(people.writes, reviewers.approving))
    return approvals >= wanted and not any(map(people.writes, reviewers.objecting))
