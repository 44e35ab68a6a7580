"""Makes the trunk commits of a stack: one for each pull request, with what its reviewers saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.comments.commit_messages import merge_message, merge_title
from bot.features.stacks import comments, policy
from bot.features.stacks.model import Change
from bot.git.branches import conflict_markers
from bot.git.mirror import Mirror
from bot.model.errors import Refusal
from bot.model.merging import Decision, Landing, Merge
from bot.policy import ghstack
from bot.tasks.context import Context
from bot.tasks.merging.readiness import check_landing


@dataclass(frozen=True, slots=True)
class Trial:
    """A change applied to trunk, after those beneath it."""

    change: Change
    landing: Landing
    tree: str


def try_stack(ctx: Context, mirror: Mirror, changes: Sequence[Change], trunk_tip: str) -> list[Trial]:
    trials: list[Trial] = []
    tree = mirror.commit(trunk_tip).tree
    for change in changes:
        start, head = change.start, change.head
        tested_on = trials[-1].change.head if trials else change.root
        if start.tree != tested_on.tree:
            raise Refusal(comments.out_of_step(change.pull, ctx.config.commands.mentions[0]))
        applied = mirror.merge_trees(start.tree, tree, head.tree)
        landing = Landing(
            paths=tuple(mirror.changed_paths(tree, applied.tree)),
            clean=applied.clean,
            conflicts=applied.conflicts,
            marked=tuple(path for path, _line in conflict_markers(mirror, start.sha, head.sha)),
            commits=tuple(mirror.log(change.orig.sha, exclude=[change.root.sha, trunk_tip], merges=False)),
            base=trunk_tip,
        )
        try:
            check_landing(ctx, landing, ctx.repository.default_branch)
        except Refusal as refusal:
            raise Refusal(comments.about(change.pull.number, refusal)) from None
        trials.append(Trial(change, landing, tree := applied.tree))
    return trials


def commit_trial(
    ctx: Context, mirror: Mirror, trial: Trial, merge: Merge, decision: Decision, parent: str
) -> str:
    pull, commits = trial.change.pull, trial.landing.commits
    described = replace(pull, body=policy.without_listing(pull.body))
    # "Pull Request resolved" would close it, and a closed pull request can no longer show as merged.
    trailers = [f"Pull-Request: {pull.html_url}"] if ghstack.is_ghstack_pull(pull) else []
    lines = [merge_message(described, merge, decision, commits), *trailers, policy.head_trailer(merge.sha)]
    message = f"{merge_title(pull)}\n\n" + "\n".join(lines) + "\n"
    author = replace((commits[0] if commits else trial.change.orig).author, date=None)
    return mirror.make_commit(trial.tree, [parent], message, author=author, committer=ctx.committer)
