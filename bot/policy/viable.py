"""Which trunk commits viable/strict may move to."""

from collections.abc import Iterable, Iterator, Sequence

from bot.model.ci import Run
from bot.model.merging import Unmet
from bot.model.pulls import CommitSummary


def unmet(required: Iterable[str], runs: Sequence[Run]) -> tuple[Unmet, ...]:
    """The required workflows that have not passed, given one commit's runs."""
    # A pull request's run tests a merge, with workflow files of the pull request's own.
    own = sorted(
        (run for run in runs if not run.event.startswith("pull_request")),
        key=lambda run: (run.conclusion != "skipped", run.started_at or run.created_at, run.id),
    )
    found: list[Unmet] = []
    for name in required:
        # Two files may share a name, and one file may run different jobs for different events.
        latest = {(run.path, run.event): run for run in own if run.is_of(name)}
        counted = [run for run in latest.values() if run.conclusion != "skipped"] or list(latest.values())
        if not counted:
            found.append(Unmet(name, "not run"))
        elif bad := [run for run in counted if not (run.finished and run.conclusion == "success")]:
            state = bad[0].conclusion if bad[0].finished else None
            found.append(Unmet(name, state or "running", bad[0].html_url))
    return tuple(found)


def first_parents(history: Sequence[CommitSummary], until: str | None) -> Iterator[CommitSummary]:
    """The commits that were once the branch's tip, newest first, and stopping short of `until`."""
    by_sha = {commit.sha: commit for commit in history}
    commit = history[0] if history else None
    while commit and commit.sha != until:
        yield commit
        commit = by_sha.get(commit.parents[0]) if commit.parents else None
