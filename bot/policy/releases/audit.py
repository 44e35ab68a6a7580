"""What a release manager should look at before shipping a branch."""

from collections.abc import Container, Iterator, Mapping, Sequence

from bot.model.commits import Commit
from bot.model.releases import AuditFinding, BranchHistory, Concern, PickState, Row
from bot.policy.releases import messages

_STALLED = {
    PickState.CONFLICT: (Concern.FAILED, "conflicts with the branch"),
    PickState.FAILED: (Concern.FAILED, "could not be picked"),
    PickState.REQUESTED: (Concern.FORGOTTEN, "was requested, but is not on the branch and has no open pick"),
    PickState.CLOSED: (Concern.FORGOTTEN, "was requested, but its pick was closed without landing"),
}


def audit_with_requests(
    history: BranchHistory, rows: Sequence[Row], release_only: Container[str] = ()
) -> list[AuditFinding]:
    """`release_only` has the ids of the commits that need no request."""
    findings = list(_reverted_on_trunk(history))
    flagged = {finding.commit for finding in findings}
    for row in rows:
        if not (row.entry.requester or row.decision):
            continue  # Nobody wanted it, so nothing is missing. Its commits are found below.
        number = next(iter(row.entry.trunk + row.entry.picks), None)
        named = None if number else (row.entry.trunk_commits + row.entry.branch_commits)[0]
        name = row.title or named or f"#{number}"
        if row.state in _STALLED and not row.reverted_on_trunk:
            concern, what = _STALLED[row.state]
            findings.append(AuditFinding(concern, f"{name} {what}", number, named))
        elif row.commits and row.reverted_on_trunk and flagged.isdisjoint(row.commits):
            summary = f"{name} was picked, and trunk has since reverted it in {row.reverted_on_trunk[:10]}"
            findings.append(AuditFinding(Concern.REVERTED_ON_TRUNK, summary, number, row.commits[0]))
        elif row.unmatched:
            summary = f"{name} has a landed pick, but git does not find all that was requested on the branch"
            findings.append(AuditFinding(Concern.FORGOTTEN, summary, number))
        if row.commits and row.decision and not row.decision.approved:
            summary = f"{name} is on the branch, though {row.decision.by} declined it"
            findings.append(AuditFinding(Concern.DECLINED_BUT_LANDED, summary, number, row.commits[0]))
    covered = {sha for row in rows if row.entry.requester or row.decision for sha in row.commits}
    unrequested = (
        commit
        for commit in _standing(history)
        if commit.sha not in covered and commit.sha not in release_only
    )
    return findings + [_about(commit, Concern.UNREQUESTED, commit.subject) for commit in unrequested]


def audit_clone(
    history: BranchHistory, pick_branches: Mapping[str, int], release_only: Container[str] = ()
) -> list[AuditFinding]:
    """What git alone can tell. A pick branch that was left behind is the only trace of a request."""
    findings = list(_reverted_on_trunk(history))
    originals = [original.commit for found in history.originals.values() for original in found]
    picked = {messages.pull_number(commit.message) for commit in (*originals, *history.shared)}
    titles = {messages.pull_number(commit.message): commit.subject for commit in history.trunk}
    for name, number in pick_branches.items():
        if number not in picked:
            summary = f"{titles.get(number, f'#{number}')} has the branch {name}, but has not landed"
            findings.append(AuditFinding(Concern.FORGOTTEN, summary, number))
    own = (
        commit
        for commit in _standing(history)
        if not (history.originals[commit.sha] or commit.sha in release_only)
    )
    return findings + [_about(commit, Concern.BRANCH_ONLY, commit.subject) for commit in own]


def _reverted_on_trunk(history: BranchHistory) -> Iterator[AuditFinding]:
    standing = _standing(history)
    copies = [(commit, original.commit) for commit in standing for original in history.originals[commit.sha]]
    on_branch = {original.sha for _, original in copies} | {commit.sha for commit in history.shared}
    inherited = [
        (commit, commit) for commit in history.shared if commit.sha not in history.reverted_on_branch
    ]
    for commit, original in (*copies, *inherited):
        revert = history.reverted_on_trunk.get(original.sha)
        if revert and revert.sha not in on_branch:
            how = "came with the cut" if commit is original else "was picked"
            summary = f"{original.subject} {how}, and trunk has since reverted it in {revert.sha[:10]}"
            yield _about(commit, Concern.REVERTED_ON_TRUNK, summary)


def _standing(history: BranchHistory) -> list[Commit]:
    """The branch's commits, without pairs of them that cancel out."""
    own = {commit.sha for commit in history.branch}
    pairs = {
        sha for undone, by in history.reverted_on_branch.items() if undone in own for sha in (undone, by.sha)
    }
    return [commit for commit in history.branch if commit.sha not in pairs]


def _about(commit: Commit, concern: Concern, summary: str) -> AuditFinding:
    return AuditFinding(concern, summary, messages.pull_number(commit.message), commit.sha)
