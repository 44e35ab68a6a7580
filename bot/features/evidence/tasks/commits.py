"""Gathers what `policy.ways` needs to know of a commit, and what the repository's configuration allows."""

from datetime import timedelta
from functools import cache, partial

from bot.config.triggers import WorkflowFile
from bot.features.evidence.policy.ways import Commit
from bot.features.evidence.store import Experiments
from bot.model.ci import CODE_EVENTS, Run
from bot.store.ci import CiHistory
from bot.tasks.context import Context
from bot.tasks.triage.retrying import retryable_workflows
from bot.tasks.triage.syncing import ran_as_trunk
from bot.tasks.workflow_files import workflow_file

DAY = timedelta(days=1)


def is_on(ctx: Context) -> bool:
    """Whether the bot may start experiments unasked. The Action could not remember them."""
    return ctx.config.evidence.enabled and not ctx.settings.serverless


def experiments_of(ctx: Context) -> Experiments:
    return Experiments(ctx.db, ctx.repo, shadow=ctx.settings.shadow)


def read_commit(ctx: Context, sha: str, *, as_trunk: bool) -> Commit:
    history, tag = CiHistory(ctx.db, ctx.repo), ctx.config.evidence.tag_for(sha)
    runs = [run for run in history.runs(sha) if not as_trunk or ran_as_trunk(ctx, run)]
    return Commit(
        runs,
        history.jobs(sha),
        experiments_of(ctx).on(sha),
        tag,
        may_rerun=partial(_may_rerun, ctx, tag),
        tag_starts=cache(partial(_tag_starts, ctx, tag or "", runs)),
        now=ctx.now(),
    )


def runs_started_by(ctx: Context, tag: str) -> int:
    """At least one, also where no file says so."""
    return max(1, sum(file.triggers.starts_on_tag(tag) for _, file in _workflows(ctx)))


def _may_rerun(ctx: Context, tag: str | None, run: Run) -> bool:
    """Other workflows may deploy, on trunk or from a pull request's head, and nothing must do that twice."""
    if not ran_as_trunk(ctx, run):
        by_label = run.event == "push" and (run.branch or "").startswith("ciflow/")
        if run.event == "pull_request" or by_label:
            return True
        if run.event not in CODE_EVENTS:
            return False
    if run.is_among(retryable_workflows(ctx)) or (tag and run.branch == tag):
        return True
    file = workflow_file(ctx, run.path) if tag else None
    return file is not None and file.triggers.starts_on_tag(tag or "")


def _tag_starts(ctx: Context, tag: str, runs: list[Run], workflow: str) -> bool:
    files = _workflows(ctx)
    if named := [file for name, file in files if name == workflow]:
        return any(file.triggers.starts_on_tag(tag) for file in named)
    # With no file to go by it is worth a try, unless the workflow is new in a pull request.
    return not files or any(run.workflow == workflow for run in runs)


def _workflows(ctx: Context) -> list[tuple[str, WorkflowFile]]:
    names = ctx.github.actions.workflow_names
    return [(name, file) for path, name in names.items() if (file := workflow_file(ctx, path))]
