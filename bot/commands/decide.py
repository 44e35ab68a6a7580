"""`approve` and `decline`."""

from dataclasses import dataclass

from bot.commands.branches import require_unchanged
from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.comments.releases.picks import outside_phase
from bot.comments.text import code, link
from bot.github.errors import NotFound
from bot.model.errors import Refusal
from bot.model.pulls import Pull, Role
from bot.model.releases import Decision
from bot.policy.releases.requests import class_of, pull_reference
from bot.policy.releases.versions import title_version
from bot.store.releases import PickRequests
from bot.tasks.context import Context
from bot.tasks.releases.gate import guard_release_pulls, is_guarded
from bot.tasks.releases.managers import require_manager
from bot.tasks.releases.refresh import refresh_release
from bot.tasks.releases.tracker import Tracker, branch_for


@dataclass(frozen=True)
class DecisionArgs:
    pull: str | None = argument(
        nargs="?", metavar="PULL", help="On the tracker: the pick, or a trunk pull request that has none yet."
    )
    message: str | None = argument("-m", "--message", phrase=True, help="The reason.")


def _enabled(ctx: Context) -> bool:
    return ctx.config.release.enabled


@command(DecisionArgs, needs=Role.WRITE, example="approve", on_issues=True, enabled=_enabled)
def approve(ctx: CommandContext, args: DecisionArgs) -> None:
    """Accept a pick for its release. For release managers; it is not a code review."""
    _decide(ctx, args, approved=True)


@command(DecisionArgs, needs=Role.WRITE, example="decline -m too risky now", on_issues=True, enabled=_enabled)
def decline(ctx: CommandContext, args: DecisionArgs) -> None:
    """Keep a pick out of its release. For release managers."""
    _decide(ctx, args, approved=False)


def _decide(ctx: CommandContext, args: DecisionArgs, *, approved: bool) -> None:
    require_manager(ctx, ctx.user, "decide on picks")
    number = _named_number(ctx, args.pull)
    pull = _find_pull(ctx, number)
    if pull is None:
        branch = _branch_of_a_mistake(ctx, number, approved=approved)
    else:
        branch = pull.base_ref if is_guarded(ctx, pull) else _requested_branch(ctx, pull, approved=approved)
    head_sha = pull.head_sha if pull else ""
    tracker = Tracker(ctx, branch)
    if tracker.current is None:
        raise Refusal(f"{code(branch)} has no open release tracker to record that on.")
    if approved and pull:
        _check_phase(ctx, tracker, pull)
        # The Action remembers no heads, so for a pick without CI it could never be sure.
        if not ctx.settings.serverless:
            require_unchanged(ctx, pull)
    url = tracker.record_decision(Decision(number, approved, ctx.user, head_sha), ctx.key, args.message)
    ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))
    ctx.enqueue(guard_release_pulls.work(ctx.repo))
    if ctx.number != tracker.current.number:
        verdict = f"approved for {code(branch)} at {head_sha}" if approved else f"declined for {code(branch)}"
        ctx.say(f"#{number} is {verdict}, and {link('the tracker', url)} says so.")


def _named_number(ctx: CommandContext, typed: str | None) -> int:
    if typed is None and ctx.utterance.thread.is_pull:
        return ctx.number
    number = pull_reference(typed or "", ctx.repository.html_url)
    if number is None:
        raise UsageError("name the pull request, as in #123, and give any reason with -m")
    return number


def _find_pull(ctx: CommandContext, number: int) -> Pull | None:
    try:
        return ctx.pull(number)
    except NotFound:
        return None


def _branch_of_a_mistake(ctx: CommandContext, number: int, *, approved: bool) -> str:
    """Anyone can request a number that is no pull request, so that must be declinable too."""
    branch = None if approved else _trackers_branch(ctx)
    if branch and any(number in (*one.trunk, *one.picks) for one in Tracker(ctx, branch).read().entries):
        return branch
    raise Refusal(f"#{number} is not a pull request of this repository.")


def _trackers_branch(ctx: CommandContext) -> str | None:
    version = None if ctx.utterance.thread.is_pull else title_version(ctx.github.issues.get(ctx.number).title)
    return branch_for(ctx, version) if version else None


def _requested_branch(ctx: CommandContext, trunk_pull: Pull, *, approved: bool) -> str:
    """The release that a word on a trunk pull request is about: the tracker's, or its only request's."""
    if approved:
        raise Refusal(f"#{trunk_pull.number} does not target a release branch. Approve its pick instead.")
    branches = [request.branch for request in PickRequests(ctx.db, ctx.repo).of(trunk_pull.number)]
    if branch := _trackers_branch(ctx):
        return branch
    if len(branches) != 1:
        raise Refusal(f"say that on the pick, or on the release's tracker as `decline #{trunk_pull.number}`.")
    return branches[0]


def _check_phase(ctx: CommandContext, tracker: Tracker, pick: Pull) -> None:
    config, branch = tracker.config, pick.base_ref
    if branch not in config.branch_phases:
        return
    stated = [class_of(entry.category) for entry in tracker.read().entries if pick.number in entry.picks]
    for category in stated or [""]:
        if category not in config.allowed_classes(branch):
            advice = (
                "" if category in config.classes else " Its request on the tracker must start with a class."
            )
            raise Refusal(outside_phase(config, branch, category or "unclassified") + advice)
