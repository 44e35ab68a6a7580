"""Does for a pull request what its own events would have, since `pull_request_target` may be blocked."""

import posixpath

from bot.action.stamps import Gate, Progress, essentials
from bot.action.worker import Worker
from bot.github.events import PULL_REQUEST
from bot.model.ci import Run
from bot.model.events import PullEvent
from bot.model.pulls import Pull
from bot.policy.ciflow import tagged_pull
from bot.routes.deliveries import EVENTS
from bot.routes.features import CONFIG_FILES
from bot.store.repositories import Repositories, StoredFile
from bot.tasks.context import Context
from bot.tasks.triage.status import refresh_status

_CONFIG_FOLDER = ".github"


def may_be_on_a_pull(run: Run) -> bool:
    return bool(run.event.startswith("pull_request") or run.pulls or tagged_pull(run.branch))


def pulls_of(ctx: Context, run: Run) -> list[Pull]:
    """The open pull requests whose head `run` is on. A fork's run names none, but it names its branch."""
    if number := tagged_pull(run.branch) if run.event == "push" else None:
        found = list(filter(None, [ctx.github.pulls.find(number)]))
    elif run.head_repo and run.branch:
        found = ctx.github.pulls.from_branch(run.head_repo.partition("/")[0], run.branch)
    else:
        found = ctx.github.pulls.where("open")
    for pull in found:
        ctx.known_pulls.save(pull)
    return [pull for pull in found if pull.is_open and pull.head_sha == run.sha]


def look_up(ctx: Context, sha: str) -> tuple[Progress, Gate | None]:
    return Progress.of(ctx.github.actions.runs_on(sha)), Gate.on(ctx.github, sha)


def catch_up(ctx: Context, worker: Worker, pull: Pull, progress: Progress, gate: Gate | None) -> None:
    """`progress` was read before this look, so that its stamp never claims more than was seen."""
    failures = worker.failures()
    _note_absent_files(ctx)
    if not (gate and gate.has_seen_pull(pull, progress)):
        announce(ctx, "synchronize", pull)
    ctx.enqueue(refresh_status.work(ctx.repo, number=pull.number))
    left = worker.finish()
    # What GITHUB_TOKEN does causes no event, so labels that this look added are followed up here.
    if not left and essentials(now := ctx.pull(pull.number)) != essentials(pull):
        if now.head_sha != pull.head_sha or not now.is_open:
            return
        announce(ctx, "synchronize", pull := now)
        left = worker.finish()
    if not left and worker.failures() == failures and (gate := Gate.on(ctx.github, pull.head_sha)):
        gate.put_stamp(ctx.github, pull, progress)


def _note_absent_files(ctx: Context) -> None:
    """A look reads every configuration file, and one listing tells of all that are not there."""
    store = Repositories(ctx.db)
    paths = [file.path for file in CONFIG_FILES if posixpath.dirname(file.path) == _CONFIG_FOLDER]
    if len(unread := [path for path in paths if store.file(ctx.repo, path) is None]) > 1:
        listed = ctx.github.api.find(f"contents/{_CONFIG_FOLDER}", ref=ctx.repository.default_branch) or []
        # A link is no listing, and says nothing of what is behind it.
        for path in set(unread) - {data["path"] for data in listed} if isinstance(listed, list) else ():
            store.save_file(ctx.repo, path, StoredFile(ctx.watched.config_generation, "", None))


def announce(ctx: Context, action: str, pull: Pull, label: str | None = None) -> None:
    event = PullEvent(action, pull, pull.author, label)
    for on in EVENTS[PULL_REQUEST.name]:
        on.handle(ctx, event)
