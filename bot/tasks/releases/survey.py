"""Reads all that is known of a release branch. It writes nothing to GitHub."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from bot.git.branches import compare, conflict_markers
from bot.git.mirror import MissingRef
from bot.git.repository import GitRepository
from bot.github.errors import NotFound
from bot.model.pulls import Pull
from bot.model.releases import BranchHistory, Release
from bot.model.verdicts import Report
from bot.policy.releases import readiness
from bot.policy.releases.audit import audit_with_requests
from bot.policy.releases.pick_pulls import claims_of, has_conflict_label
from bot.policy.releases.table import Facts, build_row, gather_entries
from bot.policy.releases.versions import (
    VERSION_TAG_PREFIXES,
    branch_version,
    candidate_tags,
    final_tag,
    full_version,
    release_tags,
)
from bot.store.releases import PickRequests
from bot.tasks.context import Context
from bot.tasks.releases.tracker import Tracker
from bot.tasks.triage.status import fresh_report, judge_commit, last_report

# Anyone can comment on a tracker, so its links must not be able to use up the rate limit.
_MOST_LOOKUPS = 200


def survey(
    ctx: Context,
    branch: str,
    tracker: Tracker,
    report_on: Callable[[Context, Pull], Report | None] = last_report,
    *,
    at: str | None = None,
    judged: bool = True,
) -> Release:
    """The branch as it is, or as it was `at` a commit. Unless `judged`, it has no verdict."""
    refs = fetch_release(ctx, branch)
    release = _outline(ctx, branch, tracker, refs)
    if refs is None:
        return replace(release, holds=(readiness.missing_branch(branch),))
    tip, written = at or refs.tip, tracker.read()
    store = PickRequests(ctx.db, ctx.repo)
    for request in written.requests.values():
        store.restore(request, ctx.now())
    requests = {request.number: request for request in store.onto(branch)}
    listed = ctx.known_pulls.latest(ctx.github.pulls.where("all", base=branch))
    picks = {pull.number: pull for pull in reversed(listed)}
    with ctx.mirror() as mirror:
        history = _compared(
            mirror.git_dir,
            tip,
            refs.trunk,
            frozenset(refs.tags.items()),
            frozenset(claims_of(picks.values()).items()),
        )
        markers = _markers(mirror.git_dir, tip, refs.trunk) if judged else ()
    entries = gather_entries(written.entries, requests.values(), picks.values(), written.decisions)
    still_open = [pull for pull in picks.values() if pull.is_open]
    ci = {pull.number: report.state for pull in still_open if (report := report_on(ctx, pull))}
    facts = Facts(history, picks, {}, requests, written.decisions, ci)
    unnamed = {number: None for entry in entries for number in entry.trunk if not facts.trunk_commits(number)}
    config = ctx.config.release
    marked = frozenset(pull.number for pull in still_open if has_conflict_label(pull, config))
    facts = replace(facts, trunk_pulls=_pulls(ctx, list(unnamed)), marked=marked)
    rows = tuple(build_row(entry, facts) for entry in entries)
    findings = tuple(audit_with_requests(history, rows, facts.release_only(config.is_release_only)))
    phases = tuple(readiness.schedule(written.phases))
    release = replace(
        release, tip=tip, rows=rows, findings=findings, phases=phases, unconfirmed=tracker.unconfirmed
    )
    if not judged:
        return release
    holds = [
        # Against no base: a failure that the branch has had all along would ship too.
        *readiness.ci_holds(tip, judge_commit(ctx, tip, None)),
        *readiness.marker_holds(tip, markers, config.allow_markers_in, ctx.repository.html_url),
        *readiness.record_holds(release, ctx.repository.html_url),
    ]
    return replace(release, holds=readiness.with_waivers(holds, written.waivers))


@dataclass(frozen=True, slots=True)
class ReleaseRefs:
    tip: str
    trunk: str
    tags: dict[str, str]
    """Those released from the branch, with their commits."""


def fetch_release(ctx: Context, branch: str) -> ReleaseRefs | None:
    """From git, which unlike the API never lags. None if the branch does not exist."""
    version = branch_version(branch, ctx.config.release.branch_prefix)
    heads = [f"refs/heads/{branch}", f"refs/heads/{ctx.repository.default_branch}"]
    with ctx.mirror() as mirror:
        try:
            fetched = mirror.fetch_refs(heads, VERSION_TAG_PREFIXES)
        except MissingRef:
            return None
    tip, trunk = (fetched[head] for head in heads)
    return ReleaseRefs(tip, trunk, release_tags(fetched, version) if version else {})


def survey_afresh(ctx: Context, branch: str, *, with_ci: bool) -> Release:
    """For someone at a terminal, who has neither the bot's database nor its account."""
    tracker = Tracker(ctx, branch, trust_apps=True)
    return survey(ctx, branch, tracker, fresh_report if with_ci else last_report, judged=with_ci)


def _outline(ctx: Context, branch: str, tracker: Tracker, refs: ReleaseRefs | None) -> Release:
    issue, version = tracker.issues[-1] if tracker.issues else None, tracker.version
    tags = refs.tags if refs else {}
    candidate = next(reversed(candidate_tags(tags, version)), None) if version else None
    return Release(
        branch,
        refs.tip if refs else "",
        ctx.now(),
        tracker=issue.number if issue else None,
        tracker_url=issue.html_url if issue else None,
        phase=tracker.config.branch_phases.get(branch),
        version=full_version(version) if version else None,
        candidate=candidate,
        candidate_is_stale=bool(refs and candidate and tags[candidate] != refs.tip),
        published=final_tag(tags, version) if version else None,
        is_tracked=tracker.current is not None,
    )


@lru_cache(maxsize=8)
def _compared(
    git_dir: Path,
    tip: str,
    trunk: str,
    tags: frozenset[tuple[str, str]],
    claims: frozenset[tuple[str, tuple[int, ...]]],
) -> BranchHistory:
    """Most refreshes follow a comment or a CI result, which change nothing in git."""
    return compare(GitRepository(git_dir), tip, trunk, dict(tags), dict(claims))


@lru_cache(maxsize=8)
def _markers(git_dir: Path, tip: str, trunk: str) -> tuple[tuple[str, int], ...]:
    return tuple(conflict_markers(GitRepository(git_dir), trunk, tip))


def _pulls(ctx: Context, numbers: list[int]) -> dict[int, Pull]:
    found = {number: pull for number in numbers if (pull := ctx.known_pulls.get(number))}
    for number in [number for number in numbers if number not in found][:_MOST_LOOKUPS]:
        with suppress(NotFound):  # An issue, or a typing mistake.
            found[number] = ctx.pull(number)
    return found
