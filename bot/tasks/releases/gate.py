"""What must keep a pull request out of a release branch: conflict markers, or a release manager's no."""

from fnmatch import fnmatchcase

from bot.comments.text import code, count, listing, text
from bot.git.branches import conflict_markers
from bot.github.statuses import put_status
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.releases import messages
from bot.policy.releases.versions import branch_version
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.releases.tracker import Tracker
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status

STATUS_CONTEXT = "Lamplighter / release"

_MOST_NAMED = 10
_MARKERS = Fact("conflict markers", list[tuple[str, int]])
_OBSTACLES = Fact("release obstacles", list[str])


def is_guarded(ctx: Context, pull: Pull) -> bool:
    config = ctx.config.release
    return config.enabled and branch_version(pull.base_ref, config.branch_prefix) is not None


def obstacles(ctx: Context, pull: Pull) -> list[str]:
    """Markdown sentences. Empty for a pull request to any other branch."""
    if not is_guarded(ctx, pull):
        return []
    found = []
    if markers := _markers(ctx, pull):
        places = [code(f"{path}:{line}") for path, line in markers[:_MOST_NAMED]]
        more = [count(len(markers) - _MOST_NAMED, "more file")] if len(markers) > _MOST_NAMED else []
        found.append(f"Conflict markers remain in {listing(places + more)}.")
    written = Tracker(ctx, pull.base_ref).read()
    decisions = written.decisions
    # Declining a trunk pull request also declines its picks, until one of them gets its own answer.
    requested = [number for entry in written.entries if pull.number in entry.picks for number in entry.trunk]
    numbers = [pull.number] if pull.number in decisions else messages.cited_pulls(pull.title) + requested
    if declined := [decisions[n] for n in numbers if n in decisions and not decisions[n].approved]:
        found.append(f"{text(declined[0].by)} declined this pick.")
    return found


def release_notices(ctx: Context, pull: Pull) -> list[Notice]:
    """The obstacles as last found, for the status comment."""
    found = _OBSTACLES.get(ctx, pull.number, _basis(pull)) if is_guarded(ctx, pull) else None
    return [Notice(sentence, who="Author", blocking=True) for sentence in found or ()]


@task(lock="release-gate/{number}")
def guard_release_pull(ctx: Context, *, number: int) -> None:
    pull = ctx.pull(number)
    if pull.is_open and is_guarded(ctx, pull):
        found = obstacles(ctx, pull)
        if found != (_OBSTACLES.get(ctx, number, _basis(pull)) or []):
            with ctx.db.write():
                _OBSTACLES.put(ctx, number, _basis(pull), found)
                ctx.enqueue(refresh_status.work(ctx.repo, number=number))
        description = " ".join(found).replace("`", "") or "No conflict markers, and not declined."
        put_status(ctx.github.api, pull.head_sha, STATUS_CONTEXT, passed=not found, description=description)


@task(lock="sweep/release-gates", priority=Priority.SWEEP)
def guard_release_pulls(ctx: Context) -> None:
    for pull in ctx.known_pulls.open():
        if is_guarded(ctx, pull):
            ctx.enqueue(guard_release_pull.work(ctx.repo, number=pull.number))


def _basis(pull: Pull) -> tuple[str, str]:
    return pull.head_sha, pull.base_ref


def _markers(ctx: Context, pull: Pull) -> list[tuple[str, int]]:
    def look() -> list[tuple[str, int]]:
        with ctx.mirror() as mirror:
            mirror.fetch(f"refs/pull/{pull.number}/head")
            return conflict_markers(
                mirror, mirror.fetch_branch(pull.base_ref), mirror.fetch_commit(pull.head_sha)
            )

    allowed = ctx.config.release.allow_markers_in
    found = _MARKERS.recall(ctx, pull.number, _basis(pull), look)
    return [(path, line) for path, line in found if not any(fnmatchcase(path, glob) for glob in allowed)]
