"""Pushes a pick and opens its pull request, once, however often it is tried."""

from itertools import count

from bot.comments.releases import picks as say
from bot.git.mirror import Mirror
from bot.git.picking import write_commits
from bot.github.errors import GitHubError
from bot.model.commits import Preflight
from bot.model.pulls import Pull
from bot.model.releases import PickRequest
from bot.policy.releases import messages
from bot.tasks.context import Context


class Proposal:
    """A request's pull request, which is found by the name of its branch."""

    def __init__(self, ctx: Context, request: PickRequest) -> None:
        self._ctx = ctx
        self._request = request

    def existing(self) -> Pull | None:
        prefix, suffix = f"cherry-pick-{self._request.number}-", f"-onto-{self._request.branch}"
        for pull in self._ctx.github.pulls.where("open", base=self._request.branch):
            if not pull.from_fork and pull.head_ref.startswith(prefix) and pull.head_ref.endswith(suffix):
                return pull
        return None

    def open(self, mirror: Mirror, original: Pull, clean: Preflight) -> Pull | None:
        """A draft, if `clean` has conflicts after all. None in shadow mode."""
        branch, tip = self._push(mirror, clean)
        title, body = (
            say.pull_title(original, self._request.branch),
            say.pull_body(self._request, original, clean),
        )
        try:
            return self._ctx.github.pulls.create(
                title, body, branch=branch, base=self._request.branch, draft=clean.status == "conflict"
            )
        except GitHubError:
            if found := self.existing():
                return found
            if self._ctx.github.contents.ref(f"heads/{branch}") == tip:
                self._ctx.github.contents.delete_ref(f"heads/{branch}")
            raise

    def _push(self, mirror: Mirror, clean: Preflight) -> tuple[str, str]:
        """A branch that holds anything else, or had a pull request before, is passed over and left alone."""
        attempts = count(1)
        while True:
            branch = self._branch_name(next(attempts))
            if self._ctx.github.pulls.where("all", branch=branch):
                continue
            tip = mirror.remote_tip(f"refs/heads/{branch}")
            if tip is None:
                tip = write_commits(mirror, clean, self._ctx.committer)
                mirror.push(tip, f"refs/heads/{branch}", create=True)
                return branch, tip
            if self._left_by_an_earlier_try(mirror, tip, clean):
                return branch, tip

    def _branch_name(self, attempt: int) -> str:
        take = f"-take-{attempt}" if attempt > 1 else ""
        return f"cherry-pick-{self._request.number}{take}-onto-{self._request.branch}"

    def _left_by_an_earlier_try(self, mirror: Mirror, tip: str, clean: Preflight) -> bool:
        pushed = mirror.log(mirror.fetch_commit(tip), exclude=[clean.onto.sha])
        wanted = [[step.commit.sha] for step in clean.steps if step.tree]
        if [messages.picked_from(commit.message)[-1:] for commit in pushed] != wanted:
            return False
        merged = mirror.merge(clean.onto.sha, tip)
        return merged.clean and merged.tree == clean.tree
