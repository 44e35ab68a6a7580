"""Whether a pull request's head commit may be run at the repository's expense, or with its secrets."""

from bot.model.ci import Run
from bot.model.pulls import Pull, Role
from bot.policy.ciflow import author_controls_head, workflows_approved
from bot.store.ci import CiHistory
from bot.tasks.context import Context


def commit_is_approved(ctx: Context, pull: Pull) -> bool:
    """A commit's own author field proves nothing, so the pull request's author stands for it."""
    me = ctx.github.login
    if author_controls_head(pull) and (pull.author == me or ctx.github.role(pull.author) >= Role.WRITE):
        return True
    return workflows_approved(
        [_before_own_reruns(ctx, run) for run in _latest_runs(ctx, pull.head_sha)],
        may_approve=lambda user: user != me and ctx.github.role(user) >= Role.WRITE,
        trust_unheld=ctx.config.ciflow.trust_unheld_runs,
    )


def _latest_runs(ctx: Context, sha: str) -> list[Run]:
    """GitHub's list can trail its webhooks, and the webhook of an approval is not sent twice."""
    known = [*CiHistory(ctx.db, ctx.repo).runs(sha), *ctx.github.actions.runs(head_sha=sha)]
    oldest_first = sorted(known, key=lambda run: (run.attempt, run.updated_at))
    return list({run.id: run for run in oldest_first}.values())


def _before_own_reruns(ctx: Context, run: Run) -> Run:
    """The bot reruns jobs for authors. That is nobody's approval, and takes none away."""
    while run.event == "pull_request" and run.triggering_actor == ctx.github.login and run.attempt > 1:
        run = ctx.github.actions.attempt(run.id, run.attempt - 1)
    return run
