"""Finds a pull request's stack. Git's `/orig` branches give the order, since a description is only text."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from bot.features.stacks import comments, policy
from bot.features.stacks.model import Beneath, Change
from bot.git.mirror import Mirror
from bot.model.commits import Commit
from bot.model.errors import Refusal
from bot.model.pulls import Pull
from bot.policy import ghstack
from bot.policy.releases.reverts import undone
from bot.tasks.context import Context
from bot.tasks.landings import landed_commits
from bot.tasks.origins import original_of


class Stacks:
    """One reading of them: it asks GitHub and git about each thing once."""

    def __init__(self, ctx: Context, mirror: Mirror, also_on: str | None = None) -> None:
        """A stack may stand on trunk, or on the commit `also_on`."""
        self._ctx = ctx
        self._mirror = mirror
        self.trunk = ctx.repository.default_branch
        self.tip = cache(self._fetch)
        self.branches = cache(self._fetch_branches)
        self.find = cache(self._find)
        self.beneath = cache(self._beneath)
        self.root = cache(self._find_root)
        self._landing = cache(self._find_landing)
        self._grounds = [self.tip(self.trunk), *filter(None, [also_on])]

    def change(self, pull: Pull) -> Change:
        mirror, root = self._mirror, self.root(pull)
        head, orig = (mirror.commit(self.tip(name)) for name in (pull.head_ref, _orig_branch(pull)))
        # Against trunk, GitHub's difference would also hold what has landed from beneath it.
        if ghstack.is_orig_pull(pull) or (not ghstack.is_stacked(pull) and orig.tree == head.tree):
            return Change(pull, root, head, orig, root)
        start = mirror.merge_base(self.tip(pull.base_ref), head.sha)
        if start is None:
            raise Refusal(comments.tangled(pull))
        return Change(pull, mirror.commit(start), head, orig, root)

    def open_beneath(self, pull: Pull) -> tuple[Pull, ...]:
        """For a merge or a rebase, neither of which can take a closed pull request along."""
        unlanded = self.beneath(pull).unlanded
        if closed := next((one for one in unlanded if not one.is_open), None):
            raise Refusal(comments.not_open(closed, self.trunk))
        return unlanded

    def whole(self, pull: Pull) -> list[Pull]:
        """It, and the open ones beneath and above it. Each comes after all that it stands on."""
        found = {one.number: one for one in (*self.open_beneath(pull), pull)}
        lowest = next(iter(found))
        for other in self._relatives(pull):
            if other.number not in found and lowest in self._numbers_beneath(other):
                found |= {one.number: one for one in (*self.open_beneath(other), other)}
        return sorted(found.values(), key=lambda one: len(self.open_beneath(one)))

    def orig_pulls(self, pull: Pull) -> list[Pull]:
        """Those that were opened for a ghstack pull request, the newest first."""
        listed = self._ctx.known_pulls.latest(self._ctx.github.pulls.where("all", branch=_orig_branch(pull)))
        return sorted((one for one in listed if one.number > pull.number), key=lambda one: -one.number)

    def landed_from(self, sha: str) -> Commit | None:
        """The bot's trunk commit of this head, unless reverted. GitHub may not show it yet."""
        mirror, trunk = self._mirror, self.tip(self.trunk)
        found = mirror.log(trunk, exclude=[mirror.fetch_commit(sha)], matching=policy.head_trailer(sha))
        own = (one for one in found if policy.was_landed_from(one, sha, self._ctx.committer.email))
        return next((one for one in own if not self._is_reverted(one)), None)

    def _fetch(self, branch: str) -> str:
        kind = ghstack.branch_kind(branch)
        found = self.branches(ghstack.sibling(branch, "")).get(kind) if kind else None
        return found or self._mirror.fetch_branch(branch)

    def _fetch_branches(self, prefix: str) -> dict[str, str]:
        """One change's, by kind. They come in one fetch, and so fit each other."""
        fetched = self._mirror.fetch_refs([], [f"refs/heads/{prefix}"])
        return {ref.rpartition("/")[2]: sha for ref, sha in fetched.items()}

    def _find(self, number: int) -> Pull | None:
        pull = self._ctx.github.pulls.find(number)
        return self._ctx.known_pulls.latest([pull])[0] if pull else None

    def _find_root(self, pull: Pull) -> Commit:
        mirror, tip = self._mirror, self.tip(_orig_branch(pull))
        own = mirror.commit(tip)
        if ghstack.is_orig_pull(pull):  # People add commits to these.
            number = original_of(self._ctx, pull).number
            naming = (one for one in self._chain(tip) if number in ghstack.submitted_as(one.message))
            if (first := next(naming, None)) is None:
                return mirror.commit(mirror.merge_base(self.tip(pull.base_ref), tip) or tip)
            own = first
        if not own.parents:
            raise Refusal(comments.tangled(pull))
        return mirror.commit(own.parents[0])

    def _beneath(self, pull: Pull) -> Beneath:
        unlanded, landed = [], []
        for lower in dict.fromkeys(self._submitted_beneath(pull)):
            if commit := self._landing(lower):
                landed.append(commit)
            elif lower.merged and (ghstack.is_orig_pull(pull) or pull.merged):
                unlanded.append(next((one for one in self.orig_pulls(lower) if one.is_open), lower))
            else:
                unlanded.append(lower)
        return Beneath(tuple(unlanded), tuple(landed))

    def _submitted_beneath(self, pull: Pull) -> Iterator[Pull]:
        for position, commit in enumerate(self._chain(self.root(pull).sha)):
            lower = self._submitted_as(commit, pull)
            if lower and lower.number != pull.number:
                yield lower
            elif not (position and ghstack.is_orig_pull(pull)):
                raise Refusal(comments.stray_commit(pull, commit, self.trunk))

    def _submitted_as(self, commit: Commit, above: Pull) -> Pull | None:
        if named := ghstack.submitted_as(commit.message):
            pull = self.find(named[-1])
            return pull if pull and ghstack.is_ghstack_pull(pull) else None
        # Its trailer is missing, or has the form of an early ghstack.
        branches = self._ctx.github.contents.refs(f"heads/{above.head_ref.rsplit('/', 2)[0]}")
        for ref, sha in branches.items():
            if sha == commit.sha and ghstack.branch_kind(branch := ref.removeprefix("heads/")) == "orig":
                pulls = self._ctx.github.pulls.where("all", branch=ghstack.sibling(branch, "head"))
                return max(pulls, key=lambda one: one.number, default=None)
        return None

    def _chain(self, tip: str) -> list[Commit]:
        chain = self._mirror.log(tip, exclude=self._grounds, first_parent=True, limit=policy.TALLEST + 1)
        if len(chain) > policy.TALLEST:
            raise Refusal(comments.too_tall(policy.TALLEST, self.trunk))
        return chain

    def _find_landing(self, pull: Pull) -> Commit | None:
        if pull.is_open:
            return self.landed_from(pull.head_sha)
        commits = landed_commits(self._ctx, self._mirror, pull)
        if commits and self._is_reverted(commits[-1]):
            raise Refusal(comments.reverted(pull))
        return commits[-1] if commits else None

    def _is_reverted(self, commit: Commit) -> bool:
        return commit.sha in undone(self._mirror.log(self.tip(self.trunk), exclude=commit.parents))

    def _relatives(self, pull: Pull) -> list[Pull]:
        """Those that may stand on it. A change that was dropped from the stack is no longer listed."""
        if listed := policy.listed_in(pull.body):
            others = list(filter(None, map(self.find, listed)))
        else:
            every = self._ctx.github.pulls.where("open")
            others = [one for one in every if policy.is_same_user(one.head_ref, pull.head_ref)]
        kind = ghstack.branch_kind(pull.head_ref)
        return [
            one
            for one in others
            if one.is_open and not one.from_fork and ghstack.branch_kind(one.head_ref) == kind
        ]

    def _numbers_beneath(self, pull: Pull) -> list[int]:
        with suppress(Refusal):  # A stack that cannot be read is some other one.
            return [one.number for one in self.beneath(pull).unlanded]
        return []


def _orig_branch(pull: Pull) -> str:
    return ghstack.sibling(pull.head_ref, "orig")
