"""What the bot says about stacks. Reasons start in lower case, to follow a colon."""

from collections.abc import Mapping, Sequence

from bot.comments import merging
from bot.comments.merging import short
from bot.comments.text import code, count, link, mention
from bot.model.commits import Commit
from bot.model.merging import Decision, Merge, Rebase
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.policy.exported import exported_line

UNSUBMITTED = "the `/next` branch has changes that were never submitted, so I pushed nothing."
_BY_ORIG_PULLS = (
    "You can merge each pull request into its own base instead, the lowest first, and then the "
    "pull requests that are opened from their `/orig` branches."
)
_NO_ORIG_PULLS = (
    "Merging a pull request into its own base lands nothing, unless something then opens one from its "
    "`/orig` branch. I do that once a maintainer sets `stacks.open_orig_pulls`."
)


def about(number: int, reason: object) -> str:
    return f"in #{number}, {reason}"


def stray_commit(pull: Pull, commit: Commit, trunk: str) -> str:
    return (
        f"#{pull.number} stands on {short(commit.sha)} ({code(commit.subject, 80)}), which is neither on "
        f"{code(trunk)} nor a pull request of its stack."
    )


def too_tall(limit: int, trunk: str) -> str:
    return f"the stack has more than {limit} commits that {code(trunk)} lacks."


def reverted(pull: Pull) -> str:
    return f"the stack stands on #{pull.number}, which has been reverted. Rebase it by hand."


def not_open(pull: Pull, trunk: str) -> str:
    if pull.merged:
        return (
            f"the stack stands on #{pull.number}, which was merged into {code(pull.base_ref)} but has not "
            f"reached {code(trunk)}. Land that first."
        )
    return (
        f"the stack stands on #{pull.number}, which was closed without landing. Reopen it, or drop its "
        "commit and run `ghstack` again."
    )


def out_of_step(pull: Pull, bot: str) -> str:
    return (
        f"#{pull.number} was not tested on what is now beneath it. Run `ghstack` on the whole stack, or say "
        f"{code(f'@{bot} rebase')}, then ask again."
    )


def tangled(pull: Pull) -> str:
    return f"#{pull.number} does not fit into the rest of its stack. Run `ghstack` on the whole stack first."


def other_base(pull: Pull) -> str:
    return f"the stack is based on {code(pull.base_ref)}, by #{pull.number}."


def changed_since(number: int) -> str:
    return f"#{number} may have changed after the command was given. Look at it, then ask again."


def has_queue(trunk: str, *, orig_pulls: bool) -> str:
    instead = _BY_ORIG_PULLS if orig_pulls else _NO_ORIG_PULLS
    return f"{code(trunk)} has a merge queue, which cannot take a stack as a whole. {instead}"


def push_refused(trunk: str, refusal: object, *, orig_pulls: bool) -> str:
    instead = _BY_ORIG_PULLS if orig_pulls else _NO_ORIG_PULLS
    return (
        f"a stack lands by one push, so that it lands whole or not at all, and I may not push to "
        f"{code(trunk)}. An administrator can put me on its bypass list. {instead}\n\n{refusal}"
    )


def account(merges: Sequence[Merge], decisions: Sequence[Decision]) -> str:
    if len(merges) == 1:
        return merging.account(merges[0], decisions[0])
    each = (f"#{one.number}: {merging.account(one, why)}" for one, why in zip(merges, decisions, strict=True))
    return "\n\n".join([f"{count(len(merges), 'pull request')} landed, in this order.", *each])


def landed_with(merge: Merge, commit: str) -> str:
    asked = link("asked", merge.request.url)
    return (
        f"This **landed** on {code(merge.base)} as {commit}, with the stack that {code(merge.request.by)} "
        f"{asked} to merge in #{merge.number}."
    )


def waiting_above(merge: Merge) -> Notice:
    asked = link("asked", merge.request.url)
    said = f"{code(merge.request.by)} {asked} to merge #{merge.number}, which lands this too."
    return Notice(said, claim=said)


def lacks_landed(onto: str, commit: Commit, trunk: str, bot: str) -> str:
    return (
        f"the stack stands on {short(commit.sha)} ({code(commit.subject, 80)}), which has landed but is not "
        f"in {code(onto)}. Try {code(f'@{bot} rebase -b {trunk}')}."
    )


def rebased(rebases: Mapping[int, Rebase], onto: str, command: str) -> str:
    moves = (f"- #{number}: from {one.before} to {one.after}" for number, one in rebases.items())
    heading = f"**Rebased** the stack onto {code(onto)}:"
    return "\n".join([heading, "", *moves, "", f"Run {code(command)} before you change it again."])


def up_to_date(onto: str, trunk: str, bot: str) -> str:
    newer = f" For the newest commits, use {code(f'@{bot} rebase -b {trunk}')}."
    return f"this stack already contains {code(onto)}." + (newer if onto != trunk else "")


def orig_description(pull: Pull, trunk: str, footer: str) -> str:
    """Other tools look for the first line, and for an export's."""
    lines = [
        f"ghstack PR number: {pull.html_url} by {mention(pull.author)}",
        f"That pull request was merged into its stack's base. This one takes its change on to {code(trunk)}; "
        "the description and the review are there.",
        exported_line(pull.body),
        footer,
    ]
    return "\n\n".join(filter(None, lines))


def orig_opened(pull: Pull, orig_pull: Pull, trunk: str) -> str:
    return f"This was merged into {code(pull.base_ref)}. #{orig_pull.number} takes it on to {code(trunk)}."


def orig_waits(pull: Pull, lower: Pull, trunk: str) -> str:
    return (
        f"This was merged into {code(pull.base_ref)}, and is **not on {code(trunk)}** yet. I will open its "
        f"pull request to there once #{lower.number}, beneath it, is merged."
    )


def orig_refused(pull: Pull, trunk: str, reason: object) -> str:
    return (
        f"{mention(pull.author)} This was merged into {code(pull.base_ref)}, but is "
        f"**not on {code(trunk)}**, and I could not open a pull request for that: {reason}"
    )


def orig_differs(branch: str) -> str:
    return f"{code(branch)} differs from what was merged, so some of the change would be lost."


def not_restacked(trunk: str, reason: object) -> str:
    return f"What was beneath this has moved, and it needs a rebase by hand for {code(trunk)}: {reason}"
