"""`cherry-pick`."""

from dataclasses import dataclass

from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.comments.releases.picks import outside_phase
from bot.comments.text import code, listing
from bot.git.names import is_ref_name
from bot.model.errors import Refusal
from bot.model.pulls import Pull, Role
from bot.model.releases import PickRequest
from bot.model.spelling import nearest
from bot.policy.releases.requests import issue_reference
from bot.tasks.releases.picking import rehearse_pick
from bot.tasks.releases.refresh import pick
from bot.tasks.releases.tracker import Tracker

_MOST_BRANCHES = 10
_LONGEST_BRANCH = 200


@dataclass(frozen=True)
class CherryPickArgs:
    onto: list[str] = argument(
        "--onto",
        "--into",
        required=True,
        nargs="+",
        action="extend",
        metavar="BRANCH",
        help="The release branches.",
    )
    classification: str = argument(
        "-c",
        "--classification",
        required=True,
        type=str.lower,
        metavar="CLASS",
        help="Why it belongs in the release. By default: regression, critical, fixnewfeature, docs, release, "
        "examples or testci.",
    )
    fixes: str | None = argument(
        "--fixes", metavar="ISSUE", help="The issue that it fixes: #N or an address."
    )
    with_prerequisites: bool = argument(
        "--with-prerequisites", action="store_true", help="Also pick the earlier changes that make it clean."
    )
    dry_run: bool = argument("--dry-run", action="store_true", help="Only say what would happen.")
    draft: bool = argument(
        "--draft",
        action="store_true",
        optional=True,
        help="On a conflict, open a draft that holds the markers.",
    )


@command(
    CherryPickArgs,
    needs=Role.CONTRIBUTOR,
    example="cherry-pick --onto release/1.0 -c regression",
    enabled=lambda ctx: ctx.config.release.enabled,
)
def cherry_pick(ctx: CommandContext, args: CherryPickArgs) -> None:
    """Copy this pull request onto a release branch, once it has landed."""
    fixes = _linked_issue(ctx, args)
    branches = list(dict.fromkeys(name for typed in args.onto for name in typed.split(",") if name))
    if not 0 < len(branches) <= _MOST_BRANCHES:
        raise UsageError(f"name between 1 and {_MOST_BRANCHES} branches")
    pull = ctx.pull(ctx.number)
    for branch in branches:
        _check_target(ctx, pull, branch, args.classification)
    for branch in branches:
        request = PickRequest(
            pull.number,
            branch,
            args.classification,
            ctx.user,
            ctx.key,
            fixes,
            args.with_prerequisites,
            draft=args.draft,
        )
        if args.dry_run:
            ctx.enqueue(rehearse_pick.work(ctx.repo, number=pull.number, request=request))
        else:
            ctx.enqueue(pick.work(ctx.repo, number=pull.number, branch=branch, asked=request))


def _linked_issue(ctx: CommandContext, args: CherryPickArgs) -> str | None:
    """Checks the class, and that it has the issue it needs."""
    config, category = ctx.config.release, args.classification
    if category not in config.classes:
        raise Refusal(f"{code(category)} is not a class. Use {listing(map(code, config.classes), 'or')}.")
    if args.fixes is None:
        if config.require_issue and category in config.issue_classes:
            raise Refusal(f"a {code(category)} pick must link the issue that it fixes: add `--fixes ISSUE`.")
        return None
    if (reference := issue_reference(args.fixes)) is None:
        raise Refusal(f"`--fixes` takes an issue's number or address, not {code(args.fixes)}.")
    return reference


def _check_target(ctx: CommandContext, pull: Pull, branch: str, category: str) -> None:
    config = ctx.config.release
    if not is_ref_name(branch) or len(branch.encode()) > _LONGEST_BRANCH:
        raise Refusal(f"{code(branch)} is not a valid branch name, so nothing was picked.")
    if branch == pull.base_ref:
        raise Refusal(f"this pull request already targets {code(branch)}, so nothing was picked.")
    if ctx.github.contents.ref(f"heads/{branch}") is None:
        known = ctx.github.contents.refs(f"heads/{config.branch_prefix}".rstrip("/"))
        names = [name.removeprefix("heads/") for name in known]
        guess = nearest(branch, names) or nearest(config.branch_prefix + branch, names, cutoff=90)
        advice = f" Did you mean {code(guess[0])}?" if guess else ""
        raise Refusal(f"there is no branch {code(branch)}, so nothing was picked.{advice}")
    config = Tracker(ctx, branch).config
    if category not in config.allowed_classes(branch):
        raise Refusal(outside_phase(config, branch, category))
