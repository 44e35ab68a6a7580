"""What stops a pick, or any pull request to a release branch: markers, or a manager's no."""

from bot.comments.releases.picks import drafted_again
from bot.comments.text import code, count, listing, text
from bot.git.branches import conflict_markers
from bot.github.errors import GitHubError, NotInstalled
from bot.github.statuses import put_status
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.releases import Decision
from bot.model.work import Priority
from bot.policy.releases.pick_pulls import has_conflict_label, is_bots_pick, notes_labels, picked_pulls
from bot.policy.releases.readiness import disallowed_markers
from bot.policy.releases.versions import branch_version
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.releases.tracker import Tracker
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status

STATUS_CONTEXT = "Lamplighter / release"

_MOST_NAMED = 10
_MARKERS = Fact("conflict markers", list[tuple[str, int]])
_INHERITED = Fact("inherited labels", list[str])
_OBSTACLES = Fact("release obstacles", list[str])


def is_guarded(ctx: Context, pull: Pull) -> bool:
    config = ctx.config.release
    return config.enabled and branch_version(pull.base_ref, config.branch_prefix) is not None


def is_checked(ctx: Context, pull: Pull) -> bool:
    """The bot picks onto any branch, and may have put markers there itself."""
    return is_guarded(ctx, pull) or (ctx.config.release.enabled and is_bots_pick(pull))


def obstacles(ctx: Context, pull: Pull) -> list[str]:
    """Markdown sentences. Empty for a pull request that is not checked."""
    if not is_checked(ctx, pull):
        return []
    found = []
    if markers := _markers(ctx, pull):
        places = [code(f"{path}:{line}") for path, line in markers[:_MOST_NAMED]]
        more = [count(len(markers) - _MOST_NAMED, "more file")] if len(markers) > _MOST_NAMED else []
        found.append(f"Conflict markers remain in {listing(places + more)}.")
    if declined := _declines(ctx, pull):
        found.append(f"{text(declined[0].by)} declined this pick.")
    return found


def _declines(ctx: Context, pull: Pull) -> list[Decision]:
    """Declining a change, or an earlier pick of it, declines this pick too until it gets its own answer."""
    written = Tracker(ctx, pull.base_ref).read()
    declined = {number: one for number, one in written.decisions.items() if not one.approved}
    if pull.number in written.decisions:
        return [declined[pull.number]] if pull.number in declined else []
    requested = [number for entry in written.entries if pull.number in entry.picks for number in entry.trunk]
    originals = {*picked_pulls(pull), *requested}

    def is_an_earlier_pick(number: int) -> bool:
        other = ctx.known_pulls.get(number) or ctx.github.pulls.find(number)
        if other is None or other.base_ref != pull.base_ref:
            return False
        held = {
            *picked_pulls(other),
            *(n for one in written.entries if number in one.picks for n in one.trunk),
        }
        return bool(held) and held <= originals

    return [
        one
        for number, one in declined.items()
        if number in originals or (originals and is_an_earlier_pick(number))
    ]


def release_notices(ctx: Context, pull: Pull) -> list[Notice]:
    """The obstacles as last found, for the status comment."""
    found = _OBSTACLES.get(ctx, pull.number, _basis(pull)) if is_checked(ctx, pull) else None
    return [Notice(sentence, who="Author", blocking=True) for sentence in found or ()]


@task(lock="release-gate/{number}")
def guard_release_pull(ctx: Context, *, number: int) -> None:
    pull = ctx.pull(number)
    if pull.is_open and is_checked(ctx, pull):
        found = obstacles(ctx, pull)
        if found != (_OBSTACLES.get(ctx, number, _basis(pull)) or []):
            with ctx.db.write():
                _OBSTACLES.put(ctx, number, _basis(pull), found)
                ctx.enqueue(refresh_status.work(ctx.repo, number=number))
        description = " ".join(found).replace("`", "") or "No conflict markers, and not declined."
        put_status(ctx.github.api, pull.head_sha, STATUS_CONTEXT, passed=not found, description=description)
        _label(ctx, pull)
        if is_bots_pick(pull) and not pull.draft and _markers(ctx, pull):
            _draft_again(ctx, pull)


@task(lock="sweep/release-gates", priority=Priority.SWEEP)
def guard_release_pulls(ctx: Context) -> None:
    for pull in ctx.known_pulls.open():
        if is_checked(ctx, pull):
            ctx.enqueue(guard_release_pull.work(ctx.repo, number=pull.number))


def _draft_again(ctx: Context, pull: Pull) -> None:
    """A failed status stops the merge button only where it is required. A draft stops it everywhere."""
    with ctx.mirror() as mirror:
        if mirror.remote_tip(f"refs/heads/{pull.head_ref}") != pull.head_sha:
            return  # The API trails a push, which may have resolved them.
    refusal = None
    try:
        ctx.github.pulls.convert_to_draft(pull.number)
    except NotInstalled:
        raise
    except GitHubError as error:
        refusal = str(error)
    ctx.reply(pull.number, f"markers:{pull.head_sha}", drafted_again(refusal))


def _label(ctx: Context, pull: Pull) -> None:
    config, originals = ctx.config.release, picked_pulls(pull)[:_MOST_NAMED]

    def inherit() -> list[str]:
        found = filter(None, (ctx.known_pulls.get(n) or ctx.github.pulls.find(n) for n in originals))
        labels = list(dict.fromkeys(name for original in found for name in notes_labels(original, config)))
        ctx.github.issues.add_labels(pull.number, labels)
        return labels

    # Once, so that a label which someone removes stays off. The bot's own picks have theirs already.
    if originals and pull.author != ctx.github.login and not notes_labels(pull, config):
        _INHERITED.recall(ctx, pull.number, originals, inherit)
    if has_conflict_label(pull, config) and not _markers(ctx, pull):
        ctx.github.issues.remove_label(pull.number, config.conflict_label)


def _basis(pull: Pull) -> tuple[str, str]:
    return pull.head_sha, pull.base_ref


def _markers(ctx: Context, pull: Pull) -> list[tuple[str, int]]:
    def look() -> list[tuple[str, int]]:
        with ctx.mirror() as mirror:
            mirror.fetch(f"refs/pull/{pull.number}/head")
            return conflict_markers(
                mirror, mirror.fetch_branch(pull.base_ref), mirror.fetch_commit(pull.head_sha)
            )

    found = _MARKERS.recall(ctx, pull.number, _basis(pull), look)
    return disallowed_markers(found, ctx.config.release.allow_markers_in)
