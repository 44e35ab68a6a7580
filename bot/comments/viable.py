"""What the bot says about viable/strict."""

from bot.comments.merging import short
from bot.comments.text import cell, code, count, link, text
from bot.model.merging import HeldCommit, ViableStanding

_ROWS = 10


def standing(viable: ViableStanding, trunk: str) -> str:
    branch = code(viable.branch)
    if viable.sha is None:
        lines = [f"{branch} does not exist yet: no recent commit of {code(trunk)} has passed."]
    elif viable.behind:
        lines = [
            f"{branch} is at {short(viable.sha)}, {count(viable.behind, 'commit')} behind {code(trunk)}."
        ]
    else:
        lines = [f"{branch} is at {short(viable.sha)} and has all of {code(trunk)}."]
    if viable.problem:
        lines += ["", f"**It cannot move**: {text(viable.problem, 600)}"]
    if viable.held:
        lines += ["", "| Newest commits | Held back by |", "|---|---|", *map(_row, viable.held[:_ROWS])]
    if len(viable.held) > _ROWS:
        reasons = (f"{code(one.workflow)} ({text(one.state)}) on {one.commits}" for one in viable.reasons)
        lines += ["", f"Of the newest {len(viable.held)}: {', '.join(reasons)}."]
    return "\n".join(lines)


def _row(commit: HeldCommit) -> str:
    unmet = (f"{link(code(one.workflow), one.url)}: {text(one.state)}" for one in commit.unmet)
    return f"| {short(commit.sha)} {cell(text(commit.title, 80))} | {cell(', '.join(unmet))} |"
