"""How each status looks: a word, a shape and a colour. In a grid, no two statuses share a shape."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from markupsafe import Markup

Tone = Literal["bad", "warn", "busy", "good", "excused", "quiet"]


@dataclass(frozen=True, slots=True)
class Mark:
    label: str
    icon: str
    """A symbol of `templates/icons.html`."""
    tone: Tone


_MARKS = {
    # Jobs
    "new": Mark("New failure", "cross", "bad"),
    "unclassified": Mark("Unclassified", "question", "bad"),
    "awaiting_approval": Mark("Awaiting approval", "pause", "warn"),
    "cancelled": Mark("Cancelled", "stop", "warn"),
    "pending": Mark("Pending", "clock", "busy"),
    "broken_trunk": Mark("Broken trunk", "triangle", "excused"),
    "flaky": Mark("Flaky", "wave", "excused"),
    "unstable": Mark("Unstable", "flask", "excused"),
    "passed": Mark("Passed", "check", "good"),
    "failed": Mark("Failed", "cross", "bad"),
    "began": Mark("A cause began", "boxed", "bad"),
    "partly_run": Mark("Partly run", "half", "warn"),
    "skipped": Mark("Skipped", "dash", "quiet"),
    "superseded": Mark("Superseded", "again", "quiet"),
    # Pull requests
    "failing": Mark("Failing", "cross", "bad"),
    "waiting": Mark("Waiting", "pause", "warn"),
    "passing": Mark("CI is clear", "check", "good"),
    "not_judged": Mark("No verdict yet", "ring", "quiet"),
    "merged": Mark("Merged", "check", "excused"),
    # What `merge` would say
    "merge_ready": Mark("Ready to merge", "check", "good"),
    "merge_merging": Mark("Merge asked for", "half", "busy"),
    "merge_waiting_for_review": Mark("Waiting for review", "pause", "warn"),
    "merge_changes_requested": Mark("Changes requested", "again", "bad"),
    "merge_failing": Mark("CI is failing", "cross", "bad"),
    "merge_waiting_for_ci": Mark("Waiting for CI", "clock", "busy"),
    "merge_conflict": Mark("Conflict", "triangle", "bad"),
    "merge_blocked": Mark("Blocked", "stop", "warn"),
    "merge_stacked": Mark("Waits for its stack", "half", "busy"),
    "merge_draft": Mark("Draft", "dash", "quiet"),
    "merge_unchecked": Mark("Not checked yet", "ring", "quiet"),
    # What needs someone
    "sev": Mark("Sev", "stop", "bad"),
    "incident": Mark("Incident", "cross", "bad"),
    "viable_lag": Mark("Lagging", "clock", "warn"),
    "release_held": Mark("Release held", "pause", "warn"),
    "gave_up": Mark("Gave up", "cross", "bad"),
    "config_error": Mark("Configuration", "triangle", "warn"),
    # Incidents
    "breakage": Mark("Breakage", "cross", "bad"),
    "drift": Mark("Drift", "wave", "warn"),
    "outage": Mark("Outage", "stop", "warn"),
    # Backend cells
    "partial": Mark("Partial", "half", "busy"),
    "known_failure": Mark("Known failure", "triangle", "excused"),
    "unavailable": Mark("Unavailable", "stop", "warn"),
    "missing": Mark("Missing", "question", "bad"),
    "delegated": Mark("Delegated", "check", "good"),
    "mixed": Mark("Mixed", "half", "warn"),
    "on_cpu": Mark("CPU", "ring", "quiet"),
    "not_delegated": Mark("Not delegated", "ring", "quiet"),
    "not_tested": Mark("Not tested", "dash", "quiet"),
    "not_supported": Mark("Checkout not supported", "dash", "quiet"),
    "lost": Mark("Lost", "question", "bad"),
    "crashed": Mark("Crashed", "cross", "bad"),
    "newly_failing": Mark("Newly failing", "cross", "bad"),
    "fell_off": Mark("Fell to the CPU", "triangle", "warn"),
    "no_longer_checked": Mark("No longer checked", "question", "warn"),
    "over_budget": Mark("Over budget", "triangle", "warn"),
    "still_failing": Mark("Still failing", "cross", "quiet"),
    "newly_passing": Mark("Newly passing", "check", "good"),
    # Cherry-picks
    "requested": Mark("Requested", "clock", "quiet"),
    "conflict": Mark("Conflict", "triangle", "bad"),
    "open": Mark("Open", "ring", "busy"),
    "approved": Mark("Approved", "half", "good"),
    "declined": Mark("Declined", "stop", "quiet"),
    "closed": Mark("Closed", "dash", "quiet"),
    "landed": Mark("Landed", "check", "good"),
    "present": Mark("Already there", "check", "good"),
    "reverted": Mark("Reverted", "again", "warn"),
    # Releases
    "ready": Mark("Can ship", "check", "good"),
    "held": Mark("Cannot ship yet", "cross", "bad"),
    "published": Mark("Published", "check", "good"),
    "waived": Mark("Waived", "dash", "excused"),
    # Work and commands
    "running": Mark("Running", "half", "busy"),
    "queued": Mark("Queued", "clock", "quiet"),
    "retrying": Mark("Retrying", "again", "warn"),
    "done": Mark("Done", "check", "good"),
    "refused": Mark("Refused", "stop", "warn"),
}


def mark(name: str) -> Mark:
    return _MARKS.get(name) or Mark(name.replace("_", " ").capitalize(), "ring", "quiet")


def icon(name: str) -> Markup:
    """For use beside words that say the same."""
    look = mark(name)
    return Markup('<svg class="icon {}" aria-hidden="true"><use href="#{}"/></svg>').format(
        look.tone, look.icon
    )


@lru_cache(maxsize=256)
def status(name: str, label: str | None = None) -> Markup:
    look = mark(name)
    return Markup('<span class="status {}">{}{}</span>').format(look.tone, icon(name), label or look.label)
