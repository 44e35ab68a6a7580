"""Replies to `cherry-pick`, and the pull request that it opens."""

import re
import shlex
from collections.abc import Mapping, Sequence

from bot.comments.text import block, bullets, code, count, link, listing, mention, text
from bot.config.releases import ReleaseConfig
from bot.model.commits import Commit, Hunk, Move, Preflight, TrunkDoubts
from bot.model.pulls import Pull
from bot.model.releases import PickRequest, PickState
from bot.policy.harmless import harmless
from bot.policy.releases import messages

NOT_LANDED = "this has not landed yet."

_MOST_LISTED = 30
_HUNKS_SHOWN = 8
_HUNK_LIMIT = 1500
_HOLDS_MARKERS = "- Holds conflict markers:"
_STEPS = {
    "clean": "applies",
    "already_present": "already there",
    "conflict": "**conflicts**",
    "not_tried": "not tried, as it follows the conflict",
}


def outside_phase(config: ReleaseConfig, branch: str, category: str) -> str:
    allowed = listing(map(code, config.allowed_classes(branch))) or "no"
    phase = config.branch_phases.get(branch)
    where = f"{code(branch)} is in phase {code(phase)}, which" if phase else code(branch)
    return f"{where} takes {allowed} picks, not {code(category)}."


def failed(request: PickRequest, reason: str) -> str:
    return f"I could not pick this onto {code(request.branch)}. {reason}"


def already_present(branch: str) -> str:
    return f"{code(branch)} already has this change, so there is nothing to pick."


def opened(request: PickRequest, config: ReleaseConfig, repo_url: str, tracker_url: str | None) -> str:
    pick = link(f"#{request.pick}", f"{repo_url}/pull/{request.pick}") if request.pick else "withheld"
    lines = [f"the pick onto {code(request.branch)} is {pick}."]
    if request.prerequisites:
        lines.append(f"It includes {numbers(request.prerequisites)} first.")
    if tracker_url:
        lines.append(f"It is recorded on {link('the release tracker', tracker_url)}.")
    else:
        lines.append(
            f"No open issue labelled {code(config.tracker_label)} names this version, so no tracker lists it."
        )
    paragraphs = [" ".join(lines)]
    if request.category in config.issue_classes and not request.fixes:
        paragraphs.append(f"A {code(request.category)} pick should link the issue it fixes: `--fixes ISSUE`.")
    return "\n\n".join(paragraphs)


def reverted_on_trunk(revert: Commit) -> str:
    return f"\n\n> [!WARNING]\n> Trunk has reverted this change, in {revert.sha}."


def trunk_warning(doubts: TrunkDoubts) -> str:
    if doubts.is_missing:
        return "\n\n> [!WARNING]\n> Trunk does not have this change. A forced push may have removed it."
    return reverted_on_trunk(doubts.reverted_by) if doubts.reverted_by else ""


def would_apply(branch: str, result: Preflight) -> str:
    return "\n\n".join(
        [f"this applies cleanly to {code(branch)} at {result.onto.sha}.", *_accounting(result)]
    )


def conflict(
    request: PickRequest,
    result: Preflight,
    origins: Mapping[str, int | None],
    bot: str,
    hunks: Sequence[Hunk] = (),
    *,
    drafted: bool = False,
) -> str:
    """`origins` gives the pull request of each prerequisite commit."""
    branch = code(request.branch)
    files = bullets([code(path) for path in result.conflicts])
    parts = [
        f"It conflicts with {branch}, so it is a draft that cannot merge until its markers are gone."
        if drafted
        else f"this conflicts with {branch}, so nothing was pushed.",
        f"**Conflicts in {count(len(result.conflicts), 'file')}**\n{files}",
        *_hunks(hunks),
        *(_move(move, branch) for move in result.moves[:_HUNKS_SHOWN]),
        *_accounting(result),
    ]
    fixes = f" --fixes {request.fixes}" if request.fixes else ""
    again = f"@{bot} cherry-pick --onto {request.branch} -c {request.category}{fixes}"
    if result.at_risk:
        parts.append(
            f"**At risk:** these commits on {branch} changed the same files, and taking trunk's side "
            f"could undo them.\n{bullets([commit_line(commit) for commit in result.at_risk])}"
        )
    if result.prerequisites:
        chain = [commit_line(commit, origins[commit.sha]) for commit in result.prerequisites]
        parts.append(
            f"**It is clean after these earlier changes,** which I tried in this order:\n{bullets(chain)}"
        )
        first = "close the draft, and say " if drafted else ""
        parts.append(
            f"To pick them all in one pull request: {first}{code(f'{again} --with-prerequisites', 1000)}"
        )
    else:
        parts.append("I found no earlier trunk changes that make it clean, so it needs resolving by hand.")
    if result.builds_on:
        parts.append(
            f"**It builds on** these trunk changes to the same lines, which {branch} does not have whole:\n"
            + bullets([commit_line(commit) for commit in result.builds_on])
        )
    if drafted:
        return "\n\n".join([*parts, "Resolve the conflicts on its branch, then mark it ready for review."])
    parts.append(f"To get a draft pull request that holds the markers: {code(f'{again} --draft', 1000)}")
    commands = block(_by_hand(request, [step.commit for step in result.steps]), "sh", limit=12_000)
    parts.append(f"<details><summary>To do it by hand</summary>\n\n{commands}\n\n</details>")
    return "\n\n".join(parts)


def _hunks(hunks: Sequence[Hunk]) -> list[str]:
    shown = [
        f"{code(f'{one.path}:{one.line}')}\n{block(one.text, limit=_HUNK_LIMIT)}"
        for one in hunks[:_HUNKS_SHOWN]
    ]
    return shown + (
        [f"{count(len(hunks) - _HUNKS_SHOWN, 'more hunk')} did not fit."] if hunks[_HUNKS_SHOWN:] else []
    )


def _move(move: Move, branch: str) -> str:
    cause = f"Trunk moved it in {commit_line(move.by)}." if move.by else "The branch moved it."
    return (
        f"**It adds files to a moved directory:** trunk's {code(move.on_trunk)} is {code(move.on_branch)} "
        f"on {branch}, so they probably belong there. {cause}"
    )


def what_comes_next(request: PickRequest, *, remembered: bool) -> str:
    """For a request that waits, or conflicts."""
    branch = code(request.branch)
    waits = request.state is PickState.WAITING
    if not remembered:
        when = "it has landed" if waits else f"{branch} has what it needs"
        return f"Without a release tracker I cannot remember this request here, so ask again once {when}."
    return (
        f"I will pick it onto {branch} when it does."
        if waits
        else f"I will try again whenever {branch} changes."
    )


def pull_title(original: Pull, branch: str) -> str:
    ending = f" (#{original.number})"
    return f"[{branch}] {harmless(original.title)}"[: 256 - len(ending)] + ending


def pull_body(request: PickRequest, original: Pull, result: Preflight) -> str:
    lines = [
        f"Picks #{original.number} by {mention(original.author)} onto {code(request.branch)}.",
        "",
        f"- Requested by: {mention(request.requester)}",
        f"- Class: {code(request.category)}",
    ]
    # Not "Fixes #N", which would close the issue before any release has the fix.
    lines += [f"- Issue: {request.fixes}"] if request.fixes else []
    lines += [f"- Prerequisites included: {numbers(request.prerequisites)}"] if request.prerequisites else []
    if result.conflicts:
        files = listing(code(path, 100) for path in result.conflicts[:_MOST_LISTED])
        lines.append(f"{_HOLDS_MARKERS} resolve {files or 'them'}, then mark this ready for review")
    return "\n".join([*lines, "", "**Commits**", _steps(result)])


def drafted_again(refusal: str | None) -> str:
    """`refusal` is GitHub's, if it would not do that."""
    if refusal:
        return f"Do not merge this: it holds conflict markers. I could not make it a draft: {text(refusal)}"
    return "This holds conflict markers, so I made it a draft. Resolve them, then mark it ready for review."


def holds_markers(body: str) -> bool:
    """Whether `pull_body` was written for a draft."""
    return f"\n{_HOLDS_MARKERS}" in body


def included_in(body: str) -> tuple[int, ...]:
    """The prerequisites that `pull_body` listed."""
    listed = re.search(r"(?m)^- Prerequisites included: (.*)", body)
    return tuple(map(int, re.findall(r"#(\d{1,9})", listed[1]))) if listed else ()


def numbers(pulls: Sequence[int]) -> str:
    return listing(f"#{number}" for number in pulls)


def _accounting(result: Preflight) -> list[str]:
    return [f"**Commits**\n{_steps(result)}"] if len(result.steps) > 1 else []


def _steps(result: Preflight) -> str:
    """Up to 280 commits must fit one comment, so a long list goes without titles."""
    titled = len(result.steps) <= 2 * _MOST_LISTED
    return "\n".join(
        f"- {commit_line(step.commit) if titled else step.commit.sha}: {_STEPS[step.status]}"
        for step in result.steps
    )


def _by_hand(request: PickRequest, commits: Sequence[Commit]) -> str:
    own = shlex.quote(f"pick-{request.number}-{request.branch.replace('/', '-')}")
    mainline = " -m 1" if any(len(commit.parents) > 1 for commit in commits) else ""
    return (
        "git fetch origin\n"
        f"git switch --no-track -c {own} {shlex.quote(f'origin/{request.branch}')}\n"
        f"git cherry-pick -x{mainline} {' '.join(commit.sha for commit in commits)}\n"
        "# Resolve the conflicts and `git add` the files, then:\n"
        "git cherry-pick --continue\n"
        f"git push -u origin {own}"
    )


def commit_line(commit: Commit, number: int | None = None) -> str:
    number = number or messages.pull_number(commit.message)
    described = f"{commit.sha} {text(messages.title(commit.message), 100)}"
    return f"#{number} {described}" if number else described
