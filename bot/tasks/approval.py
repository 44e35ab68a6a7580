"""Whether a pull request's head commit may be run at the repository's expense, or with its secrets."""

from bot.model.pulls import Pull, Role
from bot.policy.ciflow import author_controls_head, workflows_approved
from bot.tasks.context import Context


def commit_is_approved(ctx: Context, pull: Pull) -> bool:
    """A commit's own author field proves nothing, so the pull request's author stands for it."""
    me = ctx.github.login
    if author_controls_head(pull) and (pull.author == me or ctx.github.role(pull.author) >= Role.WRITE):
        return True
    return workflows_approved(
        ctx.github.actions.runs(head_sha=pull.head_sha),
        # The bot reruns jobs for authors, and that is nobody's approval.
        may_approve=lambda user: user != me and ctx.github.role(user) >= Role.WRITE,
        trust_unheld=ctx.config.ciflow.trust_unheld_runs,
    )
