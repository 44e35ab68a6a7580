"""Reads all that is known of a release branch. It writes nothing to GitHub."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from bot.git.branches import compare
from bot.git.repository import GitRepository
from bot.github.errors import NotFound
from bot.model.pulls import Pull
from bot.model.releases import BranchHistory, Release
from bot.model.verdicts import Report
from bot.policy.releases.audit import audit_with_requests
from bot.policy.releases.table import Facts, build_row, gather_entries
from bot.policy.releases.versions import VERSION_TAG_PREFIXES, branch_version, release_tags
from bot.store.releases import PickRequests
from bot.tasks.context import Context
from bot.tasks.releases.tracker import Tracker
from bot.tasks.triage.status import fresh_report, last_report

# Anyone can comment on a tracker, so its links must not be able to use up the rate limit.
_MOST_LOOKUPS = 200


def survey(
    ctx: Context,
    branch: str,
    tracker: Tracker,
    report_on: Callable[[Context, Pull], Report | None] = last_report,
) -> Release:
    tip, history = _history(ctx, branch)
    written = tracker.read()
    store = PickRequests(ctx.db, ctx.repo)
    for request in written.requests.values():
        store.restore(request, ctx.now())
    requests = {request.number: request for request in store.onto(branch)}
    listed = ctx.known_pulls.latest(ctx.github.pulls.where("all", base=branch))
    picks = {pull.number: pull for pull in reversed(listed)}
    entries = gather_entries(written.entries, requests.values(), picks.values())
    reports = {number: report_on(ctx, pull) for number, pull in picks.items() if pull.is_open}
    ci = {number: report.state for number, report in reports.items() if report}
    facts = Facts(history, picks, {}, requests, written.decisions, ci)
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


def survey_afresh(ctx: Context, branch: str, *, with_ci: bool) -> Release:
    """For someone at a terminal, who has neither the bot's database nor its account."""
    tracker = Tracker(ctx, branch, trust_apps=True)
    return survey(ctx, branch, tracker, fresh_report if with_ci else last_report)


def _history(ctx: Context, branch: str) -> tuple[str, BranchHistory]:
    version = branch_version(branch, ctx.config.release.branch_prefix)
    heads = [f"refs/heads/{branch}", f"refs/heads/{ctx.repository.default_branch}"]
    with ctx.mirror() as mirror:
        fetched = mirror.fetch_refs(heads, VERSION_TAG_PREFIXES)
        tip, trunk = (fetched[head] for head in heads)
        tags = release_tags(fetched, version) if version else {}
        return tip, _compared(mirror.git_dir, tip, trunk, frozenset(tags.items()))


@lru_cache(maxsize=8)
def _compared(git_dir: Path, tip: str, trunk: str, tags: frozenset[tuple[str, str]]) -> BranchHistory:
    """Most refreshes follow a comment or a CI result, which change nothing in git."""
    return compare(GitRepository(git_dir), tip, trunk, dict(tags))


def _pulls(ctx: Context, numbers: list[int]) -> dict[int, Pull]:
    found = {number: pull for number in numbers if (pull := ctx.known_pulls.get(number))}
    for number in [number for number in numbers if number not in found][:_MOST_LOOKUPS]:
        with suppress(NotFound):  # An issue, or a typing mistake.
            found[number] = ctx.pull(number)
    return found
