"""Why GitHub's merge queue let go of a pull request."""

from bot.comments.text import code
from bot.model.merge_queue import QueueRemoval

# By the words of the webhook and of the timeline.
_REASONS = {
    ("ci_failure", "failed_checks"): "a required check failed on the queue's commit.",
    ("ci_timeout", "checks_timed_out"): "the required checks did not report on the queue's commit in time.",
    ("merge_conflict",): "it conflicts with its base branch, or with a pull request ahead of it.",
    ("queue_cleared",): "the queue was cleared.",
    ("branch_protections",): "it no longer meets the branch's rules.",
}


def removal_reason(removal: QueueRemoval) -> str:
    if removal.reason == "manual":
        return f"{code(removal.actor)} took it out."
    known = (words for reasons, words in _REASONS.items() if removal.reason in reasons)
    return next(known, f"GitHub's reason is {code(removal.reason or 'unknown')}.")
