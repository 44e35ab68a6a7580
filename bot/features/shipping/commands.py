"""`release`."""

from dataclasses import dataclass
from datetime import date
from typing import get_args

from packaging.version import Version

from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.comments.text import code
from bot.features.shipping.model import Order, Step
from bot.features.shipping.policy import typed_version
from bot.features.shipping.tasks import run_release_step
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.policy.releases.versions import full_version, is_tracker, title_version
from bot.tasks.releases.managers import require_manager
from bot.tasks.releases.tracker import branch_for


@dataclass(frozen=True)
class ReleaseArgs:
    step: Step = argument(
        choices=get_args(Step),
        help="Cut a version, say whether it can ship, waive what holds it, change its phase, "
        "tag a candidate, or publish the last one.",
    )
    names: list[str] = argument(
        nargs="*",
        metavar="NAME",
        help="For cut: the version. For waive: what to waive. For phase: the phase.",
    )
    reason: str | None = argument("-m", "--message", phrase=True, help="For waive: why.")
    starts: date | None = argument(
        "--from",
        type=date.fromisoformat,
        metavar="YYYY-MM-DD",
        help="For phase: its first day. Default: today.",
    )
    commit: str | None = argument(
        "--commit", metavar="REF", help="For cut: where. Default: the newest green commit."
    )
    force: bool = argument(
        "--force", action="store_true", help="For cut: accept a --commit that is not green."
    )
    dry_run: bool = argument("--dry-run", action="store_true", help="Only say what would happen.")


@command(
    ReleaseArgs,
    needs=Role.WRITE,
    example="release rc",
    on_issues=True,
    enabled=lambda ctx: ctx.config.release.enabled,
)
def release(ctx: CommandContext, args: ReleaseArgs) -> None:
    """Take a release from its cut to its notes. For release managers, on its tracker."""
    if args.step != "ready":
        require_manager(ctx, ctx.user, f"run {code(f'release {args.step}')}")
    _check_words(args)
    version = _version_to_cut(args) if args.step == "cut" else _trackers_version(ctx, args.step)
    order = Order(
        args.step,
        branch_for(ctx, version),
        full_version(version),
        ctx.user,
        ctx.key,
        dry_run=args.dry_run,
        names=tuple(args.names),
        reason=args.reason or "",
        starts=args.starts,
        commit=args.commit,
        force=args.force,
    )
    ctx.enqueue(run_release_step.work(ctx.repo, number=ctx.number, branch=order.branch, order=order))


def _check_words(args: ReleaseArgs) -> None:
    """A word that a step would ignore may have been meant to change what it does, as in `publish rc1`."""
    given = {
        "-m": (args.reason, "waive"),
        "--from": (args.starts, "phase"),
        "--commit": (args.commit, "cut"),
        "--force": (args.force, "cut"),
    }
    for flag, (value, step) in given.items():
        if value and args.step != step:
            raise UsageError(f"{flag} is only for {step}")
    most = {"cut": 1, "phase": 1, "waive": len(args.names)}.get(args.step, 0)
    if args.names[most:]:
        raise UsageError(f"unexpected '{args.names[most]}'")


def _version_to_cut(args: ReleaseArgs) -> Version:
    version = typed_version(args.names[0]) if args.names else None
    if version is None:
        raise UsageError("name the version to cut, such as 1.1.0")
    return version


def _trackers_version(ctx: CommandContext, step: Step) -> Version:
    issue, label = ctx.github.issues.get(ctx.number), ctx.config.release.tracker_label
    version = title_version(issue.title) if is_tracker(issue, label) else None
    if version is None:
        raise Refusal(
            f"say {code(f'release {step}')} on a release tracker: an issue that is labelled {code(label)} "
            "and has a version in its title."
        )
    return version
