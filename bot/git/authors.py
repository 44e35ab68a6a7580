"""Finds who wrote a commit that a bot landed under its own name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from bot.git.patches import patches
from bot.git.repository import GitRepository
from bot.model.commits import Commit
from bot.policy.releases import messages

_LONGEST_WAIT = int(timedelta(days=30).total_seconds())


def with_real_authors(
    repository: GitRepository,
    commits: Sequence[Commit],
    landed: Sequence[str],
    names_nobody: Callable[[Commit], bool],
) -> list[Commit]:
    """Squashing a bot's pull request with an emptied description leaves no trace of the person.

    The clone may still have their own commit, on a branch that the tips in `landed` do not reach. It counts
    if it has the same title, and most of its lines are in the squash: titles such as "Update the pin" repeat.
    """
    orphans = [commit for commit in commits if names_nobody(commit)]
    titled = [commit for commit in _same_titles(repository, orphans, landed) if not names_nobody(commit)]
    changes = patches(repository, [*orphans, *titled]) if titled else {}

    def is_inside(own: Commit, squash: Commit) -> bool:
        lines, squashed = changes.get(own.sha, frozenset()), changes.get(squash.sha, frozenset())
        return (
            own.subject == messages.title(squash.message)
            and own.committed_at <= squash.committed_at
            and len(lines & squashed) > len(lines) / 2
        )

    authors = {
        squash.sha: own.author for squash in orphans for own in reversed(titled) if is_inside(own, squash)
    }
    return [replace(commit, author=authors.get(commit.sha, commit.author)) for commit in commits]


def _same_titles(repository: GitRepository, commits: Sequence[Commit], landed: Sequence[str]) -> list[Commit]:
    """Newest first."""
    if not commits:
        return []
    titles = {messages.title(commit.message) for commit in commits}
    since = max(0, min(commit.committed_at for commit in commits) - _LONGEST_WAIT)
    listed = repository.run(
        "log", "--all", "--no-merges", f"--max-age={since}", "--format=%H %s", "--not", *landed, "--"
    )
    rows = (line.partition(" ") for line in listed.out.split("\n"))
    return [repository.commit(sha) for sha, _, subject in rows if subject in titles]
