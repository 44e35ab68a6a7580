"""`backends`."""

from dataclasses import dataclass

from backend_checks.spec import CASE_SUITES
from backend_checks.targets import all_targets
from bot.commands.context import CommandContext
from bot.commands.grammar import argument, command
from bot.comments.backends import started
from bot.comments.text import code, listing
from bot.model.backends import Ask
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.model.spelling import nearest
from bot.policy import backends as rules
from bot.store.backends import BackendRuns
from bot.tasks.approval import commit_is_approved
from bot.tasks.backend_results import in_use, list_runs
from bot.tasks.backends import ASKS, note_runs, sync_backends
from bot.tasks.facts import changed_files


@dataclass(frozen=True)
class BackendsArgs:
    targets: list[str] = argument(
        nargs="*",
        metavar="TARGET",
        help="Targets, vendors or `all`. By default, the vendors that the change affects, or else all.",
    )
    suites: list[str] | None = argument(
        "-s",
        "--suite",
        action="append",
        choices=CASE_SUITES,
        help="The suite to run, in place of the configured ones.",
    )


@command(
    BackendsArgs,
    needs=Role.CONTRIBUTOR,
    example="backends arm cadence --suite operators",
    enabled=lambda ctx: ctx.config.backends.enabled,
)
def backends(ctx: CommandContext, args: BackendsArgs) -> None:
    """Compile and compare ExecuTorch backends on this commit and later ones."""
    config, pull = ctx.config.backends, ctx.pull(ctx.number)
    if not pull.is_open:
        raise Refusal("this pull request is closed, so there is nothing to check.")
    if not in_use(ctx):
        raise Refusal(
            f"this repository has no workflow {code(config.workflow)}. `lamplighter init` writes it."
        )
    approved = commit_is_approved(ctx, pull)
    if ctx.settings.serverless and not approved:
        raise Refusal("ask again once a maintainer has approved this commit's workflows.")
    note_runs(ctx, list_runs(ctx))
    names = _named(ctx, args.targets) or rules.affected(pull, changed_files(ctx, pull), config)
    targets = rules.shortest_names(names or rules.all_vendors(config))
    suites = tuple(dict.fromkeys(args.suites or config.suites))
    made = rules.current(BackendRuns(ctx.db, ctx.repo).of_commit(pull.head_sha, pull.number))
    wanted = rules.scope(targets, suites)
    if not wanted:
        raise Refusal(f"{listing(map(code, targets))} cannot run the suite {listing(map(code, suites))}.")
    finished = wanted <= rules.covered(one for one in made if one.finished)
    asks = ASKS.get(ctx, ctx.number, None) or []
    # Said first, so that a run of this command after a crash finds the same state and says the same.
    if all(ask.key != ctx.key for ask in asks):
        running = not finished and wanted <= rules.covered(made)
        ctx.say(started(targets, suites, running=running, approved=approved))
        with ctx.db.write():
            ASKS.put(
                ctx, ctx.number, None, [*asks, Ask(ctx.key, pull.head_sha, targets, suites, repeat=finished)]
            )
            ctx.enqueue(sync_backends.work(ctx.repo, number=ctx.number))


def _named(ctx: CommandContext, words: list[str]) -> tuple[str, ...]:
    vendors = rules.all_vendors(ctx.config.backends)
    known = list(dict.fromkeys([*vendors, *(target.name for target in all_targets())]))
    names = tuple(name for word in words for name in word.lower().split(",") if name)
    for name in names:
        if name not in (*known, "all"):
            guess = nearest(name, known)
            advice = (
                f"Did you mean {code(guess[0])}?"
                if guess
                else f"Choose from {listing(map(code, known), 'or')}."
            )
            raise Refusal(f"{code(name, 60)} is not a target. {advice}")
    return vendors if "all" in names else names
