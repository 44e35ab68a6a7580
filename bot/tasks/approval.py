"""Whether a pull request's head commit may be run at the repository's expense, or with its secrets."""

from bot.model.ci import Run
from bot.model.pulls import Pull, Role
from bot.policy.ciflow import author_controls_head, workflows_approved
from bot.tasks.context import Context
from bot.tasks.runs import latest_runs


def commit_is_approved(ctx: Context, pull: Pull) -> bool:
    """A commit's own author field proves nothing, so the pull request's author stands for it."""
    me = ctx.github.login
    if author_controls_head(pull) and (pull.author == me or ctx.github.role(pull.author) >= Role.WRITE):
        return True
    runs = latest_runs(ctx, pull.head_sha, ctx.github.actions.runs(head_sha=pull.head_sha))
    return workflows_approved(
        [_before_own_reruns(ctx, run) for run in runs],
        may_approve=lambda user: user != me and ctx.github.role(user) >= Role.WRITE,
        trust_unheld=ctx.config.ciflow.trust_unheld_runs,
    )


def _before_own_reruns(ctx: Context, run: Run) -> Run:
    """The bot reruns jobs for authors. That is nobody's approval, and takes none away."""
    while run.event == "pull_request" and run.triggering_actor == ctx.github.login and run.attempt > 1:
        run = ctx.github.actions.attempt(run.id, run.attempt - 1)
    return run
