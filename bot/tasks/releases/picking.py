"""Carries a pick request as far as it can go now, and says what became of it."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bot.comments.releases import picks as say
from bot.comments.replies import addressed
from bot.comments.text import code, text
from bot.git.conflicts import hunks, with_markers
from bot.git.mirror import Mirror
from bot.git.picking import preflight, trunk_doubts
from bot.git.process import GitError
from bot.github.errors import GitHubError, NotInstalled
from bot.model.commits import Commit, Preflight
from bot.model.errors import Refusal
from bot.model.pulls import Pull
from bot.model.releases import PickRequest, PickState
from bot.model.work import Priority
from bot.policy.releases.pick_pulls import has_conflict_label, notes_labels
from bot.store.merges import Heads
from bot.tasks.context import Context
from bot.tasks.landings import Landed, find_landing, landed_commits, landed_together
from bot.tasks.origins import pull_of
from bot.tasks.releases.proposing import Proposal
from bot.tasks.releases.tracker import Tracker
from bot.tasks.task import task

_NEVER_LANDED = "It was closed without landing."
_SHORT_OF_TRUNK = "It was merged into a branch of its stack, and trunk does not have it yet."


@dataclass(frozen=True)
class _Outcome:
    request: PickRequest
    said: str = ""
    """The reply; for an open pick, only what follows its links."""
    shows_a_conflict: bool = False


def advance(ctx: Context, request: PickRequest) -> PickRequest:
    """The caller saves the result, so a crash at any point before that repeats all of this."""
    try:
        outcome = _attempt(ctx, request)
    except NotInstalled:
        raise
    except Refusal as refusal:
        outcome = _failure(request, str(refusal))
    except (GitHubError, GitError) as error:
        outcome = _failure(request, text(str(error), 600))
    now = outcome.request
    if now == request:
        return now
    tracker = Tracker(ctx, now.branch)
    tracker_url = tracker.record_request(now)
    said = outcome.said
    if now.state is PickState.OPEN:
        said = say.opened(now, ctx.config.release, ctx.repository.html_url, tracker_url) + said
    elif now.pending:
        remembered = tracker_url is not None or not ctx.settings.serverless
        said += f"\n\n{say.what_comes_next(now, remembered=remembered)}"
    # A comment for each state, because an edit notifies nobody.
    reply = ctx.reply(now.number, f"{now.key}:{now.branch}:{now.state}", addressed(now.requester, said))
    if outcome.shows_a_conflict and reply and reply.html_url != now.reply_url:
        now = replace(now, reply_url=reply.html_url)
        tracker.record_request(now)
    return now


@task(priority=Priority.COMMAND)
def rehearse_pick(ctx: Context, *, number: int, request: PickRequest) -> None:
    """`--dry-run`: one reply, and no other write."""
    pull = ctx.pull(number)
    try:
        with ctx.mirror() as mirror:
            onto = mirror.commit(mirror.fetch_branch(request.branch))
            commits = [_as_squashed(mirror, pull)] if pull.is_open else landed_commits(ctx, mirror, pull)
            if not commits:
                raise Refusal(_SHORT_OF_TRUNK if pull.merged else _NEVER_LANDED)
            result = preflight(mirror, commits, onto)
            said = {
                "clean": lambda: say.would_apply(request.branch, result),
                "already_present": lambda: say.already_present(request.branch),
                "conflict": lambda: _conflict(ctx, mirror, request, result).said,
            }[result.status]()
            if result.status == "conflict" and _wants_a_draft(ctx, request):
                said += "\n\nWithout `--dry-run`, I would open a draft that holds the markers."
            said += "" if pull.is_open else _trunk_warning(ctx, mirror, commits)
    except Refusal as refusal:
        said = say.failed(request, str(refusal))
    heading = "dry run of its current head: " if pull.is_open else "dry run: "
    ctx.reply(number, f"{request.key}:{request.branch}", addressed(request.requester, heading + said))


def _attempt(ctx: Context, request: PickRequest) -> _Outcome:
    config = Tracker(ctx, request.branch).config
    pull = ctx.pull(request.number)
    if found := Proposal(ctx, request).existing():
        return _found_open(ctx, request, pull, found)
    if request.category not in config.allowed_classes(request.branch):
        raise Refusal(say.outside_phase(config, request.branch, request.category))
    if pull.is_open:
        return _Outcome(replace(request, state=PickState.WAITING), say.NOT_LANDED)
    with ctx.mirror() as mirror:
        onto = mirror.commit(mirror.fetch_branch(request.branch))
        landed = find_landing(ctx, mirror, pull)
        commits = list(landed.commits)
        if not commits and pull.merged:
            return _Outcome(replace(request, state=PickState.WAITING), f"{say.NOT_LANDED} {_SHORT_OF_TRUNK}")
        if not commits:
            raise Refusal(_NEVER_LANDED)
        result = preflight(mirror, commits, onto)
        included: tuple[int, ...] = ()
        if result.prerequisites and request.with_prerequisites:
            included = _conflict(ctx, mirror, request, result).request.prerequisites
            result = preflight(mirror, [*result.prerequisites, *commits], onto, search_seconds=0)
        if result.status == "already_present":
            return _Outcome(
                replace(request, state=PickState.PRESENT, prerequisites=request.included),
                say.already_present(request.branch),
            )
        outcome = _propose(ctx, mirror, replace(request, prerequisites=included), pull, result)
        return replace(outcome, said=outcome.said + _remarks(ctx, mirror, pull, landed))


def _found_open(ctx: Context, request: PickRequest, pull: Pull, pick: Pull) -> _Outcome:
    """The try that opened it may have stopped before it could warn, or show the conflict."""
    opened = _opened(ctx, request, pull, pick)
    with ctx.mirror() as mirror:
        landed = find_landing(ctx, mirror, pull)
        if not landed.commits:
            return opened
        if has_markers := pick.draft and say.holds_markers(pick.body):
            result = preflight(mirror, landed.commits, mirror.commit(mirror.fetch_branch(request.branch)))
        if has_markers and result.status == "conflict":
            opened = _drafted(ctx, mirror, opened.request, result)
        return replace(opened, said=opened.said + _remarks(ctx, mirror, pull, landed))


def _remarks(ctx: Context, mirror: Mirror, pull: Pull, landed: Landed) -> str:
    said = _trunk_warning(ctx, mirror, list(landed.commits))
    if others := landed_together(ctx, mirror, pull, landed):
        said += f"\n\nIt also holds {say.numbers(others)}, which landed in the same commit."
    return said


def _propose(ctx: Context, mirror: Mirror, request: PickRequest, pull: Pull, result: Preflight) -> _Outcome:
    if result.status == "clean":
        return _opened(ctx, request, pull, Proposal(ctx, request).open(mirror, pull, result))
    if not _wants_a_draft(ctx, request):
        return _conflict(ctx, mirror, request, result)
    allowed = ctx.config.release.allow_markers_in
    marked = with_markers(
        mirror, result, request.branch, lambda path: any(fnmatchcase(path, one) for one in allowed)
    )
    opened = _opened(ctx, request, pull, Proposal(ctx, request).open(mirror, pull, marked))
    return _drafted(ctx, mirror, opened.request, result)


def _drafted(ctx: Context, mirror: Mirror, request: PickRequest, result: Preflight) -> _Outcome:
    said = _conflict(ctx, mirror, request, result, drafted=True).said
    return _Outcome(request, f"\n\n{said}", shows_a_conflict=True)


def _wants_a_draft(ctx: Context, request: PickRequest) -> bool:
    return request.draft or ctx.config.release.draft_on_conflict


def _opened(ctx: Context, request: PickRequest, original: Pull, pick: Pull | None) -> _Outcome:
    if pick is None:
        return _Outcome(replace(request, state=PickState.OPEN, pick=None))
    # `approve` needs proof of the head that was meant, also if the pick's webhook is lost.
    Heads(ctx.db, ctx.repo, pick.number).saw(pick.head_sha, pick.updated_at)
    config = ctx.config.release
    labels = notes_labels(original, config)
    if pick.draft and say.holds_markers(pick.body) and not has_conflict_label(pick, config):
        labels.append(config.conflict_label)
    ctx.github.issues.add_labels(pick.number, [name for name in labels if name not in pick.labels])
    return _Outcome(
        replace(request, state=PickState.OPEN, pick=pick.number, prerequisites=say.included_in(pick.body))
    )


def _conflict(
    ctx: Context, mirror: Mirror, request: PickRequest, result: Preflight, *, drafted: bool = False
) -> _Outcome:
    origins = {commit.sha: pull_of(ctx, commit) for commit in result.prerequisites}
    needed = tuple(dict.fromkeys(filter(None, origins.values())))
    stuck = replace(request, state=PickState.CONFLICT, tried_on=result.onto.sha, prerequisites=needed)
    bot, shown = ctx.config.commands.mentions[0], hunks(mirror, result, request.branch)
    return _Outcome(
        stuck, say.conflict(request, result, origins, bot, shown, drafted=drafted), shows_a_conflict=True
    )


def _failure(request: PickRequest, reason: str) -> _Outcome:
    return _Outcome(
        replace(request, state=PickState.FAILED, prerequisites=request.included), say.failed(request, reason)
    )


def _trunk_warning(ctx: Context, mirror: Mirror, commits: list[Commit]) -> str:
    trunk = mirror.fetch_branch(ctx.repository.default_branch)
    return say.trunk_warning(trunk_doubts(mirror, commits, trunk))


def _as_squashed(mirror: Mirror, pull: Pull) -> Commit:
    head = mirror.commit(mirror.fetch(f"refs/pull/{pull.number}/head"))
    base = mirror.merge_base(head.sha, mirror.fetch_branch(pull.base_ref))
    if base is None:
        raise Refusal(f"It shares no history with {code(pull.base_ref)}.")
    squash = mirror.make_commit(head.tree, [base], pull.title, author=head.author, committer=head.committer)
    return mirror.commit(squash)
