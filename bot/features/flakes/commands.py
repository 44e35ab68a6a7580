"""`quarantine`."""

from dataclasses import dataclass, replace
from datetime import timedelta

from bot.commands.context import CommandContext
from bot.commands.grammar import argument, command
from bot.commands.handover import hand_over, taken_over
from bot.comments.text import code
from bot.features.flakes import comments, policy
from bot.features.flakes.store import Flakes, FlakyTests
from bot.features.flakes.tasks.issues import LOCK, QUIET_DAYS, open_issue, recent_flakes, show
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.model.utterances import Utterance
from bot.model.work import Priority
from bot.tasks.context import Context
from bot.tasks.task import task


@dataclass(frozen=True)
class QuarantineArgs:
    test: str = argument(
        nargs="*",
        phrase=True,
        metavar="TEST",
        help="A test's name, or a part of it. By default, the issue's.",
    )
    undo: bool = argument("--undo", action="store_true", help="End its quarantine.")


@command(
    QuarantineArgs,
    needs=Role.WRITE,
    example="quarantine test_add",
    on_issues=True,
    enabled=lambda ctx: ctx.config.flakes.enabled,
    needs_server=True,
)
def quarantine(ctx: CommandContext, args: QuarantineArgs) -> None:
    """Excuse a flaky test's known failure until it has passed often enough. The test keeps running."""
    work = change_quarantine.work(
        ctx.repo,
        number=ctx.number,
        utterance=ctx.utterance,
        position=ctx.position,
        typed=args.test or "",
        undo=args.undo,
    )
    hand_over(ctx, work)


@task(lock=LOCK, priority=Priority.COMMAND, needs_server=True)
def change_quarantine(
    ctx: Context, *, number: int, utterance: Utterance, position: int, typed: str, undo: bool
) -> None:
    with taken_over(ctx, utterance, position) as asked:
        name = _named(asked, typed.strip("`"))
        asked.say(_release(asked, name) if undo else _confine(asked, name))


def _confine(ctx: CommandContext, name: str) -> str:
    flakes = recent_flakes(ctx, name)
    if not (known := policy.known_failures(flakes)):
        raise Refusal(
            f"{code(name)} has not been seen to flake on trunk, or for more than one author. "
            f"If you are sure, mark a failed job with {code(f'@{ctx.bot_name} flaky')}."
        )
    test = FlakyTests(ctx.db, ctx.repo).all(only_open=True).get(name) or open_issue(ctx, name, flakes)
    if test is None:
        return f"{code(name)} would go into quarantine."
    test = replace(
        test, known=policy.with_failures(test.known, known), quarantined_by=ctx.user, released_by=None
    )
    show(ctx, test, ctx.github.issues.get(test.number))
    return comments.quarantined(test, ctx.config.flakes.passes)


def _release(ctx: CommandContext, name: str) -> str:
    test = FlakyTests(ctx.db, ctx.repo).all(only_open=True).get(name)
    if test is None or not (test.known or test.released_by):
        raise Refusal(f"{code(name)} is not in quarantine.")
    released = replace(test, known=(), quarantined_by=None, released_by=ctx.user)
    show(ctx, released, ctx.github.issues.get(test.number))
    return f"{code(name)} is out of quarantine."


def _named(ctx: CommandContext, typed: str) -> str:
    tests = FlakyTests(ctx.db, ctx.repo).all()
    if typed:
        names = dict.fromkeys(
            [*tests, *Flakes(ctx.db, ctx.repo).tests(ctx.now() - timedelta(days=QUIET_DAYS))]
        )
        whole = [name for name in names if name == typed or name.endswith((f"::{typed}", f".{typed}"))]
        found = whole or [name for name in names if typed.casefold() in name.casefold()]
    else:
        found = [name for name, test in tests.items() if test.number == ctx.number]
    if len(found) != 1:
        raise Refusal(comments.which_test(typed, found))
    return found[0]
