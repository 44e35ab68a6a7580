"""`lint`."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePosixPath

from bot.commands.branches import require_own_branch_or_write, require_unchanged
from bot.commands.context import CommandContext
from bot.commands.grammar import NoArgs, command
from bot.comments.text import code, link, marker, text
from bot.config.reading import decode
from bot.config.triggers import Triggers, parse_triggers
from bot.github.actions import LISTING_LAG
from bot.github.merging import Merging
from bot.model.ci import Run
from bot.model.errors import InputError, Refusal, TryLater
from bot.model.pulls import Pull, Role
from bot.tasks.approval import commit_is_approved
from bot.tasks.facts import Fact
from bot.tasks.merging.rebase import check_rewritable


@dataclass(frozen=True)
class _Attempt:
    """Noted before a dispatch, which is not safe to repeat."""

    workflow: str
    event: str
    at: datetime
    newest_earlier_run: int
    confirmed: bool = False
    run_id: int | None = None


_ATTEMPT = Fact("lint dispatch", _Attempt)


@command(
    NoArgs,
    needs=Role.CONTRIBUTOR,
    example="lint",
    aliases=("fix-lint", "apply-lint"),
    enabled=lambda ctx: ctx.config.lint.enabled,
)
def lint(ctx: CommandContext, _args: NoArgs) -> None:
    """Start the workflow that applies lint fixes. A branch outside your own fork needs write access."""
    if ctx.github.issues.own_comment(ctx.number, marker(ctx.key)):
        return  # Run again after a crash, and already answered.
    attempt = _ATTEMPT.get(ctx, ctx.number, ctx.key)
    if attempt is None or not attempt.confirmed:
        if attempt and (run := _run_following(ctx, attempt)):
            # A run does not say which pull request it was started for.
            ctx.say(
                "I lost GitHub's answer when I asked for lint fixes, but "
                f"{link(code(attempt.workflow), run.html_url)} started just then. Ask again if no fixes come."
            )
            return
        attempt = _start(ctx)
    page = f"runs/{attempt.run_id}" if attempt.run_id else f"workflows/{attempt.workflow}"
    started = link(code(attempt.workflow), f"{ctx.repository.html_url}/actions/{page}")
    ctx.say(f"I started {started} to apply lint fixes to this pull request.")


def _run_following(ctx: CommandContext, attempt: _Attempt) -> Run | None:
    """None only once it is clear that the attempt started nothing."""
    listed_by = attempt.at + LISTING_LAG
    wait = (listed_by - ctx.now()).total_seconds()
    for run in reversed(_recent_runs(ctx, attempt.workflow, attempt.event)):
        fits = run.id > attempt.newest_earlier_run and run.created_at <= listed_by
        if fits and run.actor == ctx.github.login:
            return run
    if wait > 0:
        raise TryLater("GitHub may not list the lint workflow's run yet", after=wait)
    return None


def _recent_runs(ctx: CommandContext, workflow: str, event: str) -> list[Run]:
    return ctx.github.actions.runs(workflow=workflow, event=event, limit=100)


def _start(ctx: CommandContext) -> _Attempt:
    pull = ctx.pull(ctx.number)
    require_own_branch_or_write(ctx, pull)
    workflow = ctx.config.lint.workflow
    triggers = _triggers(ctx, f".github/workflows/{workflow}")
    check_rewritable(ctx, pull)
    if pull.from_fork and not commit_is_approved(ctx, pull):
        # The workflow runs the fork's code with secrets, so asking for it is an approval.
        ctx.require(Role.WRITE, "`lint` on a commit whose workflows no maintainer has approved")
        require_unchanged(ctx, pull)
    event = "repository_dispatch" if triggers.repository_dispatch else "workflow_dispatch"
    newest = max((run.id for run in _recent_runs(ctx, workflow, event)), default=0)
    attempt = _Attempt(workflow, event, ctx.now(), newest)
    _ATTEMPT.put(ctx, ctx.number, ctx.key, attempt)
    attempt = replace(attempt, confirmed=True, run_id=_dispatch(ctx, pull, workflow, triggers))
    _ATTEMPT.put(ctx, ctx.number, ctx.key, attempt)
    return attempt


def _triggers(ctx: CommandContext, path: str) -> Triggers:
    try:
        content = ctx.github.contents.file(path, ctx.repository.default_branch)
        if content is None:
            raise Refusal(f"this repository has no {code(path)} to apply lint fixes.")
        return parse_triggers(decode(content, path), path)
    except InputError as error:
        raise Refusal(f"I cannot read the lint workflow: {text(str(error))}") from None


def _dispatch(ctx: CommandContext, pull: Pull, workflow: str, triggers: Triggers) -> int | None:
    """Always the default branch's version of the workflow, never the pull request's."""
    facts = {
        "pr_num": pull.number,
        "pr_number": pull.number,
        "sha": pull.head_sha,
        "comment_id": ctx.utterance.id,
    }
    if triggers.repository_dispatch:
        event = next(iter(triggers.repository_dispatch.types), PurePosixPath(workflow).stem)
        Merging(ctx.github.api).dispatch_event(event, facts)
        return None
    declared = triggers.workflow_dispatch.inputs or {} if triggers.workflow_dispatch else {}
    if not declared.keys() & {"pr_num", "pr_number"}:
        raise Refusal(
            f"{code(workflow)} cannot be told which pull request to fix. It needs a `repository_dispatch` "
            "trigger, or `workflow_dispatch` with the input `pr_num`."
        )
    inputs = {name: str(value) for name, value in facts.items() if name in declared}
    return ctx.github.actions.dispatch(workflow, ctx.repository.default_branch, inputs)
