"""Fast-forwards viable/strict to the newest trunk commit whose required workflows passed."""

from bot.comments import viable as wording
from bot.comments.replies import addressed
from bot.github.errors import GitHubError
from bot.github.merging import Merging
from bot.model.ci import Run
from bot.model.events import PushEvent
from bot.model.merging import HeldCommit, Request, Unmet, ViableStanding
from bot.model.pulls import CommitSummary
from bot.model.work import Priority
from bot.policy.viable import first_parents, unmet
from bot.store.viable import ViableRecord
from bot.tasks.context import Context
from bot.tasks.runs import latest_runs
from bot.tasks.task import task

_WINDOW = 100


@task(lock="viable-strict")
def advance_viable_strict(ctx: Context) -> None:
    if ctx.config.viable_strict.maintained:
        _advance(ctx)
    else:
        ViableRecord(ctx.db, ctx.repo).forget()


@task(lock="viable-strict", priority=Priority.COMMAND)
def explain_viable_strict(ctx: Context, *, number: int, request: Request) -> None:
    said = wording.standing(_advance(ctx), ctx.repository.default_branch)
    ctx.reply(number, request.key, addressed(request.by, said))


def advance_on_run(ctx: Context, run: Run) -> None:
    config = ctx.config.viable_strict
    required = any(map(run.is_of, config.requires))
    if config.maintained and required and run.finished and not run.event.startswith("pull_request"):
        ctx.enqueue(advance_viable_strict.work(ctx.repo))


def advance_on_push(ctx: Context, event: PushEvent) -> None:
    config = ctx.config.viable_strict
    if config.maintained and event.branch in (ctx.repository.default_branch, config.branch):
        ctx.enqueue(advance_viable_strict.work(ctx.repo))


def unmet_requirements(ctx: Context, sha: str) -> tuple[Unmet, ...]:
    """The workflows of `viable_strict.requires` that have not passed on a commit, as GitHub has it now."""
    required = ctx.config.viable_strict.requires
    return unmet(required, latest_runs(ctx, sha, ctx.github.actions.runs_on(sha, required)))


def _advance(ctx: Context) -> ViableStanding:
    contents, branch = ctx.github.contents, ctx.config.viable_strict.branch
    sha = contents.ref(f"heads/{branch}")
    history = contents.commits(ctx.repository.default_branch, _WINDOW)
    problem = None
    held: list[HeldCommit] = []
    if sha and (astray := Merging(ctx.github.api).lag(sha, history[0].sha)[1]):
        problem = f"{branch} has {astray} commit(s) that trunk lacks, and it only ever moves forwards."
    else:
        green, held = _newest_green(ctx, list(first_parents(history, until=sha)))
        if green:
            problem = _move(ctx, branch, sha, green)
            sha = contents.ref(f"heads/{branch}")
    standing = ViableStanding(
        branch=branch,
        sha=sha,
        committed_at=contents.commits(sha, 1)[0].committed_at if sha else None,
        behind=Merging(ctx.github.api).lag(sha, history[0].sha)[0] if sha else None,
        checked_at=ctx.now(),
        held=tuple(held),
        problem=problem,
    )
    ViableRecord(ctx.db, ctx.repo).save(standing)
    return standing


def _newest_green(ctx: Context, commits: list[CommitSummary]) -> tuple[str | None, list[HeldCommit]]:
    held: list[HeldCommit] = []
    for commit in commits:
        lacking = unmet_requirements(ctx, commit.sha)
        if not lacking:
            return commit.sha, held
        held.append(HeldCommit(commit.sha, commit.message.partition("\n")[0], lacking))
    return None, held


def _move(ctx: Context, branch: str, old: str | None, new: str) -> str | None:
    """Why it did not move. GitHub itself refuses anything but a fast-forward."""
    try:
        if old is None:
            ctx.github.contents.create_ref(f"heads/{branch}", new)
        else:
            ctx.github.contents.move_ref(f"heads/{branch}", new)
    except GitHubError as error:
        return f"GitHub refused to move {branch} to {new[:7]}: {error.message}"
    return None
