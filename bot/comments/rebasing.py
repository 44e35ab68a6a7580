"""What the bot says about rebases. Reasons start in lower case, to follow a colon or a mention."""

from bot.comments.merging import short, some
from bot.comments.text import code
from bot.model.commits import Commit
from bot.model.merging import Rebase
from bot.model.pulls import Pull

EMPTY = "a rebase would leave this pull request empty, so I pushed nothing. Its changes are already there."
FORK_GONE = "the fork that this pull request came from has been deleted."
FORK_CLOSED = (
    "I may not write to this fork. Its owner can tick “Allow edits by maintainers”, or rebase by hand."
)
FORK_UNAPPROVED = (
    "the workflows of this commit have not been approved to run, and a push of mine could start them "
    "unasked. A maintainer can approve them first, or the author can rebase by hand."
)
NO_FORK_TOKEN = (
    "GitHub does not let an App push to a fork, and whoever runs this bot has not set "
    "`LAMPLIGHTER_FORK_TOKEN`. Until then, rebase by hand."
)


def rebased(pull: Pull, rebase: Rebase) -> str:
    return (
        f"**Rebased** {code(pull.head_ref)} onto {code(rebase.onto)}, from {rebase.before} "
        f"to {rebase.after}. Run `git pull --rebase` before you push to it again."
    )


def up_to_date(pull: Pull, onto: str, bot: str) -> str:
    newer = f" For the newest commits, use {code(f'@{bot} rebase -b {pull.base_ref}')}."
    return f"this branch already contains {code(onto)}." + (newer if onto != pull.base_ref else "")


def conflict(commit: Commit, paths: tuple[str, ...], onto: str) -> str:
    where = f" in {some(paths)}" if paths else ""
    return (
        f"{short(commit.sha)} ({code(commit.subject, 80)}) conflicts with {code(onto)}{where}, "
        "so I pushed nothing."
    )


def edited_merge(commit: Commit) -> str:
    return (
        f"the merge commit {short(commit.sha)} holds changes of its own, such as a resolved conflict. "
        "A rebase would lose them, so I pushed nothing."
    )


def too_long(limit: int) -> str:
    return f"this branch has more than {limit} commits of its own, so I pushed nothing."


def shared_branch(branch: str) -> str:
    return f"{code(branch)} is a protected or shared branch, and I do not rewrite those."


def outside_base(onto: str, base: str) -> str:
    return f"{code(onto)} has commits that {code(base)} lacks, and the merge would land them unreviewed."
