"""Reads all that is known of a release branch. It writes nothing to GitHub."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from bot.git.branches import compare
from bot.github.errors import NotFound
from bot.model.pulls import Pull
from bot.model.releases import BranchHistory, Release
from bot.model.verdicts import State
from bot.policy.releases.audit import audit_with_requests
from bot.policy.releases.table import Facts, build_row, gather_entries
from bot.policy.releases.versions import branch_version, release_tags
from bot.store.releases import PickRequests
from bot.store.reports import Reports
from bot.tasks.context import Context
from bot.tasks.releases.tracker import Tracker

# Anyone can comment on a tracker, so its links must not be able to use up the rate limit.
_MOST_LOOKUPS = 200


def survey(ctx: Context, branch: str, tracker: Tracker) -> Release:
    tip, history = _history(ctx, branch)
    written = tracker.read()
    store = PickRequests(ctx.db, ctx.repo)
    for request in written.requests.values():
        store.restore(request, ctx.now())
    requests = {request.number: request for request in store.onto(branch)}
    picks = {pull.number: pull for pull in reversed(ctx.github.pulls.where("all", base=branch))}
    entries = gather_entries(written.entries, requests.values(), picks.values())
    facts = Facts(history, picks, {}, requests, written.decisions, _ci_states(ctx, picks.values()))
    unnamed = {number: None for entry in entries for number in entry.trunk if not facts.trunk_commits(number)}
    facts = replace(facts, trunk_pulls=_pulls(ctx, list(unnamed)))
    rows = [build_row(entry, facts) for entry in entries]
    issue = tracker.issues[-1] if tracker.issues else None
    return Release(
        branch,
        tip,
        ctx.now(),
        tracker=issue.number if issue else None,
        tracker_url=issue.html_url if issue else None,
        phase=ctx.config.release.branch_phases.get(branch),
        rows=tuple(rows),
        findings=tuple(audit_with_requests(history, rows)),
    )


def _history(ctx: Context, branch: str) -> tuple[str, BranchHistory]:
    version = branch_version(branch, ctx.config.release.branch_prefix)
    with ctx.mirror() as mirror:
        tip = mirror.fetch_branch(branch)
        trunk = mirror.fetch_branch(ctx.repository.default_branch)
        tags = mirror.fetch_prefix("refs/tags/v") if version else {}
        tags |= mirror.fetch_prefix(f"refs/tags/{version.major}.") if version else {}
        return tip, compare(mirror, tip, trunk, release_tags(tags, version))


def _ci_states(ctx: Context, picks: Iterable[Pull]) -> dict[int, State]:
    reports = Reports(ctx.db, ctx.repo).of_open_pulls()
    current = {(number, report.head_sha): report.state for number, report in reports.items()}
    return {pull.number: current[key] for pull in picks if (key := (pull.number, pull.head_sha)) in current}


def _pulls(ctx: Context, numbers: list[int]) -> dict[int, Pull]:
    found = {number: pull for number in numbers if (pull := ctx.known_pulls.get(number))}
    for number in [number for number in numbers if number not in found][:_MOST_LOOKUPS]:
        with suppress(NotFound):  # An issue, or a typing mistake.
            found[number] = ctx.pull(number)
    return found
