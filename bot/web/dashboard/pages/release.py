"""Release branches: the tracker's table and the audit."""

import re
from collections import Counter
from datetime import date, datetime

from fastapi import HTTPException
from pydantic import Field

from bot.model.readiness import HoldKind
from bot.model.releases import Concern, PickState, Readiness, Release, Row
from bot.store.releases import Releases
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.view import View


class ReleaseRow(View):
    branch: str
    phase: str | None
    checked_at: datetime
    counts: dict[PickState, int]
    findings: int
    verdict: Readiness = "not_judged"


class ReleasesPage(View):
    releases: list[ReleaseRow]
    """The highest version first."""


class DecisionRow(View):
    approved: bool
    by: str


class PickRow(View):
    state: PickState
    title: str
    trunk_pulls: list[int]
    trunk_commits: list[str]
    pick_pulls: list[int]
    category: str
    requester: str | None
    request_url: str | None
    ci: str | None
    decision: DecisionRow | None
    commits: list[str]
    """On the release branch."""
    first_tag: str | None
    reverted_on_trunk: str | None
    """The trunk commit that reverts it."""
    needs: list[int]
    """The trunk pull requests that would end its conflict."""
    unmatched: bool
    """It has landed, but only the request says that it holds the trunk change."""
    conflict_url: str | None = None
    """The reply that shows its conflict."""
    has_markers: bool = False


class FindingRow(View):
    concern: Concern
    summary: str
    number: int | None
    commit: str | None


class WaiverRow(View):
    by: str
    reason: str
    url: str | None


class HoldRow(View):
    kind: HoldKind
    summary: str
    names: list[str]
    """What `release waive` calls it."""
    url: str | None
    waiver: WaiverRow | None


class PhaseRow(View):
    phase: str
    starts: date


class ReleasePage(View):
    branch: str
    tip: str
    phase: str | None
    checked_at: datetime
    tracker: int | None
    tracker_url: str | None
    counts: dict[PickState, int]
    picks: list[PickRow]
    """Those that still need someone come first."""
    findings: list[FindingRow]
    verdict: Readiness = "not_judged"
    holds: list[HoldRow] = Field(default_factory=list)
    """What keeps it from shipping, and then what was waived."""
    version: str | None = None
    candidate: str | None = None
    candidate_is_stale: bool = False
    """The branch has moved since that candidate."""
    published: str | None = None
    phases: list[PhaseRow] = Field(default_factory=list)


def releases(bot: Bot, repo: Repo) -> ReleasesPage:
    """A repository's release branches."""
    return ReleasesPage(releases=newest_releases(Releases(bot.db, repo.name), None))


def newest_releases(store: Releases, limit: int | None) -> list[ReleaseRow]:
    branches = sorted(store.branches(), key=_version, reverse=True)[:limit]
    return [
        ReleaseRow(
            branch=one.branch,
            phase=one.phase,
            checked_at=one.checked_at,
            counts=_counts(one),
            findings=len(one.findings),
            verdict=one.verdict,
        )
        for one in filter(None, map(store.get, branches))
    ]


def release(bot: Bot, repo: Repo, branch: str) -> ReleasePage:
    """One release branch's tracker table and audit."""
    store = Releases(bot.db, repo.name)
    # An address may hold characters that the database refuses.
    found = store.get(branch) if branch in store.branches() else None
    if found is None:
        raise HTTPException(404, "No release with this branch is on record.")
    return ReleasePage(
        branch=found.branch,
        tip=found.tip,
        phase=found.phase,
        checked_at=found.checked_at,
        tracker=found.tracker,
        tracker_url=found.tracker_url,
        counts=_counts(found),
        picks=[_pick(row) for row in sorted(found.rows, key=_is_settled)],
        findings=list(map(FindingRow.model_validate, found.findings)),
        verdict=found.verdict,
        holds=[
            HoldRow.model_validate(one) for one in sorted(found.holds or (), key=lambda one: bool(one.waiver))
        ],
        version=found.version,
        candidate=found.candidate,
        candidate_is_stale=found.candidate_is_stale,
        published=found.published,
        phases=list(map(PhaseRow.model_validate, found.phases)),
    )


def _version(branch: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", branch)]


def _counts(known: Release) -> dict[PickState, int]:
    counts = Counter(row.state for row in known.rows)
    return {state: counts[state] for state in PickState if counts[state]}


def _is_settled(row: Row) -> bool:
    if row.state in (PickState.LANDED, PickState.PRESENT):
        return row.reverted_on_trunk is None
    return row.state in (PickState.DECLINED, PickState.CLOSED, PickState.REVERTED)


def _pick(row: Row) -> PickRow:
    entry = row.entry
    return PickRow(
        state=row.state,
        title=row.title,
        trunk_pulls=list(entry.trunk),
        trunk_commits=list(entry.trunk_commits),
        pick_pulls=list(entry.picks),
        category=entry.category,
        requester=entry.requester,
        request_url=entry.url,
        ci=row.ci,
        decision=DecisionRow.model_validate(row.decision) if row.decision else None,
        commits=list(row.commits),
        first_tag=row.first_tag,
        reverted_on_trunk=row.reverted_on_trunk,
        needs=list(row.needs),
        unmatched=row.unmatched,
        conflict_url=row.conflict_url if row.has_markers or row.state is PickState.CONFLICT else None,
        has_markers=row.has_markers,
    )
