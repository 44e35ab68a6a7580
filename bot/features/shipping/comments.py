"""What the bot says as a release ships."""

from collections.abc import Sequence

from packaging.version import Version

from bot.comments.releases.picks import commit_line
from bot.comments.releases.verdict import hold_line, holding, waivers
from bot.comments.text import bullets, code, count, listing, mention, text
from bot.features.shipping.policy import next_patch
from bot.model.commits import Commit
from bot.model.readiness import Hold, HoldKind, PhaseChange

NO_WORKFLOWS = (
    "A tag that is pushed with a workflow's own token starts no workflows, so start any builds by hand."
)


def held(what: str, holds: Sequence[Hold], bot: str, later: Sequence[Commit] = ()) -> str:
    """`later` are the branch's commits that a candidate lacks."""
    is_stale = any(hold.kind is HoldKind.CANDIDATE and not hold.waiver for hold in holds)
    listed = bullets([commit_line(commit) for commit in later])
    way_on = (
        f"**Not in it**\n{listed}\n\n{code(f'@{bot} release rc')} tags a candidate that has the whole branch."
    )
    advice = f"To ship all the same, waive each with {code(f'@{bot} release waive NAME -m REASON')}."
    can_waive = all(hold.names for hold in holds)
    return _paragraphs(
        f"{what} cannot ship yet, so nothing was tagged.",
        holding(holds),
        way_on * is_stale,
        advice * can_waive,
    )


def already_published(tag: str, version: Version, bot: str) -> str:
    return f"{code(tag)} is tagged already, and a tag is never moved. {patch_advice(version, bot)}"


def patch_advice(version: Version, bot: str) -> str:
    return f"For a patch release, say {code(f'@{bot} release cut {next_patch(version)}')}."


def candidate(
    tag: str, sha: str, since: str, changes: Sequence[Commit], holds: Sequence[Hold], *, dry_run: bool
) -> str:
    """`since` is already escaped."""
    listed = bullets([commit_line(commit) for commit in changes])
    return _paragraphs(
        f"{code(tag)} {'would be' if dry_run else 'is'} tagged at {sha}.",
        f"**{count(len(changes), 'change')} since {since}**\n{listed}"
        if changes
        else f"Nothing has changed since {since}.",
        waivers(holds),
    )


def publication(
    tag: str,
    candidate_tag: str,
    sha: str,
    left_out: Sequence[Commit],
    holds: Sequence[Hold],
    to_do: Sequence[str],
    *,
    dry_run: bool,
) -> str:
    listed = bullets([commit_line(commit) for commit in left_out])
    warning = f"⚠️ **Not in it:** {count(len(left_out), 'commit')} after {code(candidate_tag)}\n{listed}"
    return _paragraphs(
        f"{code(tag)} {'would be' if dry_run else 'is'} tagged at {sha}, which is {code(candidate_tag)}.",
        warning if left_out else "",
        waivers(holds),
        "**Left to do**\n" + "\n".join(f"- [ ] {item}" for item in to_do) if to_do else "",
    )


def waiver(by: str, reason: str, holds: Sequence[Hold], *, dry_run: bool) -> str:
    verb = "would waive" if dry_run else "waived"
    return f"{mention(by)} {verb} this: {text(reason, 1000)}\n{bullets([hold_line(hold) for hold in holds])}"


def phase_change(change: PhaseChange, branch: str, classes: Sequence[str], *, dry_run: bool) -> str:
    allowed = listing(map(code, classes)) or "no"
    return (
        f"{mention(change.by)} {'would put' if dry_run else 'put'} {code(branch)} in phase "
        f"{code(change.phase)} from {change.starts} (UTC). It takes {allowed} picks."
    )


def chore_body(purpose: str, changed: Sequence[str], idle: Sequence[str]) -> str:
    return _paragraphs(
        purpose,
        f"**{count(len(changed), 'file')}**\n{bullets([code(path) for path in changed])}",
        idle_edits(idle),
    )


def idle_edits(idle: Sequence[str]) -> str:
    return f"Replacing {listing(code(one, 80) for one in idle)} changed nothing." if idle else ""


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
