"""The bot's comments on a release tracker, and a new tracker's text."""

from collections.abc import Sequence
from itertools import accumulate
from string import Template

from bot.comments.releases.picks import numbers
from bot.comments.releases.verdict import verdict_text
from bot.comments.text import COMMENT_LIMIT, cell, code, link, listing, mention, text
from bot.model.releases import AuditFinding, Concern, Decision, PickRequest, PickState, Release, Row

STATES = {
    PickState.CONFLICT: "conflict",
    PickState.FAILED: "failed",
    PickState.OPEN: "open",
    PickState.APPROVED: "approved",
    PickState.REQUESTED: "requested",
    PickState.WAITING: "waiting for trunk",
    PickState.DECLINED: "declined",
    PickState.CLOSED: "closed unmerged",
    PickState.REVERTED: "reverted on the branch",
    PickState.LANDED: "landed",
    PickState.PRESENT: "already on the branch",
}
"""In the table's order: what needs someone comes first."""

CONCERNS = {
    Concern.REVERTED_ON_TRUNK: "Reverted on trunk but not on the branch",
    Concern.FAILED: "Failed picks",
    Concern.FORGOTTEN: "Forgotten picks",
    Concern.DECLINED_BUT_LANDED: "Declined but landed",
    Concern.UNREQUESTED: "Commits that no request covers",
    Concern.BRANCH_ONLY: "Commits with no trunk original",
}

_ROOM = COMMENT_LIMIT - 3000
_ROOM_FOR_A_CONCERN = 4000
_NEW_TRACKER = """\
`$branch` was cut at $commit for release $version.

To get a change into this release, land it on trunk, then comment on its pull request:

```
@$bot cherry-pick --onto $branch -c CLASS [--fixes ISSUE]
```

`CLASS` is one of $classes.

For a change that you picked by hand, or that is for this branch only, comment here:

```
Link to landed trunk PR (if applicable):
*

Link to release branch PR:
*

Criteria Category:
```

A release manager answers with `@$bot approve` or `@$bot decline` on the pick, and ships with
`@$bot release rc` and `@$bot release publish` here.
"""


def new_tracker(template: str | None, **values: str) -> str:
    return Template(template or _NEW_TRACKER).safe_substitute(values)


def request_comment(request: PickRequest, repo_url: str) -> str:
    """The three fields that release managers, and their scripts, already know."""
    trunk = "\n".join(f"* {repo_url}/pull/{number}" for number in (*request.included, request.number))
    pick = f"{repo_url}/pull/{request.pick}" if request.pick else f"N/A ({STATES[request.state]})"
    return (
        f"Link to landed trunk PR (if applicable):\n{trunk}\n\n"
        f"Link to release branch PR:\n* {pick}\n\n"
        f"Criteria Category:\n{request.category}{f' - {request.fixes}' if request.fixes else ''}\n\n"
        f"Requested by {mention(request.requester)}."
    )


def decision_comment(decision: Decision, reason: str | None) -> str:
    verdict = (
        f"approved #{decision.number} at {decision.head_sha}"
        if decision.approved
        else f"declined #{decision.number}"
    )
    return f"{mention(decision.by)} {verdict}" + (f": {text(reason, 1000)}" if reason else ".")


def table_comment(release: Release, classes: Sequence[str], page: str | None) -> str:
    parts = [verdict_text(release)] if release.holds is not None else []
    if not release.tip:
        return "\n\n".join(parts)
    parts += [f"## Picks for {code(release.branch)}", summary(release.rows) + "."]
    if release.phase:
        allowed = listing(map(code, classes)) or "no"
        parts.append(f"The branch is in phase {code(release.phase)}, which takes {allowed} picks.")
    if release.phases:
        parts.append(
            f"Phases: {', '.join(f'{code(one.phase)} from {one.starts}' for one in release.phases)}."
        )
    audit = [
        _findings(heading, found, folded=concern is not Concern.REVERTED_ON_TRUNK)
        for concern, heading in CONCERNS.items()
        if (found := [finding for finding in release.findings if finding.concern is concern])
    ]
    if release.rows:
        parts.append(_table(release.rows, _ROOM - sum(map(len, [*parts, *audit]))))
    more = f" {link('Release page', page)}" if page else ""
    footer = f"<sub>Checked against git at {release.tip}. Edits here are replaced.{more}</sub>"
    return "\n\n".join([*parts, *audit, footer])


def summary(rows: Sequence[Row]) -> str:
    states = [row.state for row in rows]
    counts = [f"{states.count(state)} {name}" for state, name in STATES.items() if state in states]
    return ", ".join(counts) or "No picks have been requested"


def in_table_order(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (not row.reverted_on_trunk, list(STATES).index(row.state)))


def _table(rows: Sequence[Row], room: int) -> str:
    heading = ["| Trunk | Pick | Change | Class | State | First in |", "|---|---|---|---|---|---|"]
    lines = [f"| {' | '.join(map(cell, _cells(row)))} |" for row in in_table_order(rows)]
    return "\n".join([*heading, *_fitted(lines, room, "status")])


def _fitted(lines: Sequence[str], room: int, subcommand: str) -> list[str]:
    fit = sum(used <= room for used in accumulate(len(line) + 1 for line in lines))
    rest = f"\n{len(lines) - fit:,} more did not fit: see `lamplighter release {subcommand}`."
    return [*lines[:fit], rest] if fit < len(lines) else list(lines)


def _cells(row: Row) -> list[str]:
    entry = row.entry
    return [
        " ".join([*(f"#{number}" for number in entry.trunk), *entry.trunk_commits]),
        " ".join([*(f"#{number}" for number in entry.picks), *entry.branch_commits]),
        text(row.title, 60),
        link(text(entry.category, 30) or "request", entry.url) if entry.requester else "not requested",
        _state(row),
        code(row.first_tag) if row.first_tag else "",
    ]


def _state(row: Row) -> str:
    said = link(STATES[row.state], row.conflict_url if row.state is PickState.CONFLICT else None)
    if row.decision and row.state in (PickState.APPROVED, PickState.DECLINED):
        said += f" by {text(row.decision.by)}"
    if row.unmatched:
        said += ", though git does not match it to the trunk change"
    if row.has_markers:
        said += f", {link('with conflict markers', row.conflict_url)}"
    if row.needs:
        said += f", needs {numbers(row.needs)}"
    if row.ci:
        said += f", CI {row.ci.replace('_', ' ')}"
    if row.reverted_on_trunk:
        said += f", ⚠️ **reverted on trunk** in {row.reverted_on_trunk[:10]}"
    return said


def _findings(heading: str, found: Sequence[AuditFinding], *, folded: bool) -> str:
    lines = [f"- {finding.place} {text(finding.summary, 200)}" for finding in found]
    opening = f"<details{'' if folded else ' open'}><summary>{heading} ({len(found):,})</summary>"
    return "\n".join([opening, "", *_fitted(lines, _ROOM_FOR_A_CONCERN, "audit"), "", "</details>"])
