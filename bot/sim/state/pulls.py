"""Pull requests: their branch, reviews, CI and merge."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from bot.sim.state.accounts import User
from bot.sim.state.actions import Run
from bot.sim.state.base import ApiError, Files, Json, atomic, invalid
from bot.sim.state.issues import Issue, Remark
from bot.sim.state.objects import Change, Commit
from bot.sim.state.refs import Protection

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository


class Review(Remark):
    def __init__(self, pull: Pull, user: User, body: str, state: str) -> None:
        super().__init__(pull, user, body)
        self.pull = pull
        self.state = state
        self.commit = pull.head_sha


@dataclass(eq=False)
class Pull(Issue):
    head_repository: Repository = field(repr=False)
    branch: str
    base: str
    head_sha: str = field(init=False)
    base_sha: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.objects = self.repository.objects
        self.draft = False
        self.maintainer_can_modify = False
        self.mergeability_known = True
        """Set it to False for `mergeable: null`."""
        self.stack_base: str | None = None
        """Set it to make this one of GitHub's own stacks, which lands on that branch."""
        self.reviews: list[Review] = []
        self.merged_at: datetime | None = None
        self.merged_by: User | None = None
        self.landed_sha: str | None = None
        self._test_merges: dict[tuple[str, str], str | None] = {}
        self._catch_up()

    @property
    def is_pull(self) -> bool:
        return True

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def from_fork(self) -> bool:
        return self.head_repository is not self.repository

    @property
    def merge_base(self) -> str | None:
        return self.objects.merge_base(self.base_sha, self.head_sha)

    @property
    def commits(self) -> list[Commit]:
        return self.objects.history(self.head_sha, without=self.base_sha)

    @property
    def changes(self) -> list[Change]:
        return self.objects.changes(self.merge_base, self.head_sha)

    @property
    def merge_commit_sha(self) -> str | None:
        """What landed; before that a test merge, or None on a conflict."""
        if self.merged:
            return self.landed_sha
        parents = (self._base_tip if self.state == "open" else self.base_sha, self.head_sha)
        if parents not in self._test_merges:
            tree, github = self.objects.merge(*parents), self.repository.signature("web-flow")
            message = f"Merge {parents[1]} into {parents[0]}"
            self._test_merges[parents] = tree and self.objects.write_commit(
                tree, [*parents], message, github, github
            )
        return self._test_merges[parents]

    @property
    def _base_tip(self) -> str:
        return self.repository.refs.get(f"refs/heads/{self.base}", self.base_sha)

    def subject(self) -> Json:
        return {"number": self.number, "pull_request": self}

    @atomic
    def push(
        self, files: Files, *, message: str | None = None, by: str | None = None, amend: bool = False
    ) -> str:
        """Add a commit to the branch, or with `amend` replace its last one."""
        author = self.repository.signature(by or self.user)
        last = self.objects.commit(self.head_sha)
        if amend:
            tree = self.objects.write_tree(last.sha, files)
            sha = self.objects.write_commit(tree, [*last.parents], message or last.message, author, author)
        else:
            sha = self.repository.write_commit(last.sha, files, message, by or self.user)
        self.head_repository.move(f"refs/heads/{self.branch}", sha, by or self.user)
        return sha

    @atomic
    def merge_base_in(self) -> str:
        """Merge the base branch into this one, as "Update branch" does."""
        tree, author = self.objects.merge(self.head_sha, self._base_tip), self.repository.signature(self.user)
        if tree is None:
            raise ApiError(422, "merge conflict between base and head")
        message = f"Merge branch '{self.base}' into {self.branch}"
        sha = self.objects.write_commit(tree, [self.head_sha, self._base_tip], message, author, author)
        self.head_repository.move(f"refs/heads/{self.branch}", sha, self.user)
        return sha

    def follow(self, repository: Repository, ref: str, by: User) -> None:
        """React to a ref that moved."""
        sha = repository.refs.get(ref)
        is_head = (repository, ref) == (self.head_repository, f"refs/heads/{self.branch}")
        is_base = (repository, ref) == (self.repository, f"refs/heads/{self.base}")
        if sha is None:
            if is_head or is_base:
                self.close(by=by)
        elif is_head:
            before = self.head_sha
            self._catch_up()
            if not self.objects.contains(sha, before):
                self.record("head_ref_force_pushed", by, commit=sha)
            self.announce("synchronize", by, {"before": before, "after": sha})
        elif is_base and (self.landed_sha or self.objects.contains(sha, self.head_sha)):
            self._mark_merged(self.landed_sha or self.head_sha, by)

    @atomic
    def retarget(self, base: str, *, by: str | User | None = None) -> None:
        if base not in self.repository.branches:
            raise invalid(f"Proposed base branch '{base}' was not found")
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base = base
        self._catch_up()
        self.record("base_ref_changed", by or self.user)
        self.announce("edited", by or self.user, {"changes": changes})

    @atomic
    def set_draft(self, draft: bool) -> None:
        self.draft = draft
        self.record("convert_to_draft" if draft else "ready_for_review", self.user)
        self.announce("converted_to_draft" if draft else "ready_for_review", self.user)

    @atomic
    def reopen(self, *, by: str | User = "maintainer") -> None:
        if self.merged or self.branch not in self.head_repository.branches:
            raise invalid("state cannot be changed: the pull request was merged or its branch deleted")
        self._catch_up()
        super().reopen(by=by)

    @atomic
    def review(self, body: str = "", *, by: str | User = "maintainer", state: str = "COMMENTED") -> Review:
        """`state` is COMMENTED, APPROVED or CHANGES_REQUESTED."""
        review = Review(self, self.github.user(by), body, state.upper())
        if review.user is self.user and review.state != "COMMENTED":
            raise invalid("Can not approve or request changes on your own pull request")
        self.reviews.append(review)
        self._announce_review("submitted", review, review.user)
        return review

    def approve(self, body: str = "", *, by: str | User = "maintainer") -> Review:
        return self.review(body, by=by, state="APPROVED")

    def request_changes(self, body: str = "Not yet.", *, by: str | User = "maintainer") -> Review:
        return self.review(body, by=by, state="CHANGES_REQUESTED")

    @atomic
    def dismiss(self, review: Review, *, by: str | User = "maintainer") -> None:
        review.state = "DISMISSED"
        self._announce_review("dismissed", review, self.github.user(by))

    @property
    def runs(self) -> list[Run]:
        """The workflow runs of the head commit."""
        return [run for run in self.repository.runs if run.sha == self.head_sha]

    @atomic
    def start_run(
        self,
        workflow: str = "pull",
        jobs: Iterable[str] = ("build", "test"),
        *,
        awaiting_approval: bool = False,
    ) -> Run:
        repository = self.repository
        run = Run(
            repository,
            repository.workflows.add(workflow),
            self.head_sha,
            self.branch,
            "pull_request",
            self.user,
        )
        run.head_repository, run.title = self.head_repository, self.title
        # What GITHUB_TOKEN opens runs only once someone approves it.
        run.start(jobs, awaiting_approval=awaiting_approval or self.user is self.github.actions_app.bot)
        return run

    @atomic
    def approve_runs(self, *, by: str = "maintainer") -> None:
        for run in self.runs:
            if run.awaiting_approval:
                run.approve(by=by)

    @atomic
    def finish_ci(self, conclusion: str = "success", *, log: str | None = None) -> None:
        """Finish every running job of the head commit, after starting a run if it has none."""
        for run in self.runs or [self.start_run()]:
            run.finish(conclusion, log=log)

    def obstacle(self, by: User | None = None) -> tuple[str, str] | None:
        """What keeps it from merging: the `mergeable_state`, and GitHub's message."""
        if self.state != "open" or self.merge_commit_sha is None:
            return "dirty", "Pull Request is not mergeable"
        if self.draft:
            return "draft", "Pull Request is still a draft"
        unmet = (self._unmet(rules) for rules in self.repository.rules_on(self.base, by))
        return min(filter(None, unmet), key=lambda one: one[0] != "blocked", default=None)

    def lacking_review(self, rules: Protection) -> str | None:
        counted = [
            r for r in self.reviews if r.state != "COMMENTED" and self.repository.allows(r.user, "write")
        ]
        last = {review.user.login: review.state for review in counted}
        standing = list(last.values())
        if rules.reviews and (standing.count("APPROVED") < rules.reviews or "CHANGES_REQUESTED" in standing):
            return f"At least {rules.reviews} approving review is required by reviewers with write access."
        if rules.code_owners and "APPROVED" not in map(last.get, rules.code_owners):
            return f"Waiting on code owner review from {' or '.join(rules.code_owners)}."
        return None

    def _unmet(self, rules: Protection) -> tuple[str, str] | None:
        violations = "Repository rule violations found\n\n" if rules.ruleset else ""
        if rules.restrict_updates:
            return "blocked", f"{violations}Cannot update this protected ref."
        if lacking := self.lacking_review(rules):
            return "blocked", violations + lacking
        if unmet := self.repository.checks.unmet(self.head_sha, rules.checks):
            return "blocked", f'{violations}Required status check "{unmet[0]}" is expected.'
        if rules.strict and not self.objects.contains(self.head_sha, self._base_tip):
            return "behind", "Head branch is out of date"
        return None

    @atomic
    def merge(
        self,
        method: str = "squash",
        *,
        by: str | User = "maintainer",
        title: str | None = None,
        message: str | None = None,
    ) -> str:
        """Merge by squash, merge or rebase, and return the base branch's new tip."""
        user = self.github.user(by)
        if obstacle := self.obstacle(user):
            raise ApiError(405, obstacle[1])
        if any(rules.merge_queue for rules in self.repository.rules_on(self.base, user)):
            raise ApiError(405, "Changes must be made through the merge queue")
        if method not in self.repository.merge_methods:
            raise ApiError(405, f"{method.capitalize()} merges are not allowed on this repository.")
        self.base_sha = self._base_tip
        self.landed_sha = (
            self._rebased(user) if method == "rebase" else self._joined(method, user, title, message)
        )
        self.repository.move(f"refs/heads/{self.base}", self.landed_sha, user)
        if not self.merged:
            self._mark_merged(self.landed_sha, user)
        return self.landed_sha

    def _joined(self, method: str, by: User, title: str | None, message: str | None) -> str:
        assert self.merge_commit_sha is not None
        tree, sign = self.objects.commit(self.merge_commit_sha).tree, self.repository.signature
        if method == "squash":
            parents, author = [self.base_sha], self.user
            usual_title, usual_message = f"{self.title} (#{self.number})", self.body or ""
        else:
            parents, author = [self.base_sha, self.head_sha], by
            source = f"{self.head_repository.owner.login}/{self.branch}"
            usual_title, usual_message = f"Merge pull request #{self.number} from {source}", self.title
        text = f"{title or usual_title}\n\n{usual_message if message is None else message}"
        return self.objects.write_commit(tree, parents, text, sign(author), sign("web-flow"))

    def _rebased(self, by: User) -> str:
        tip = self.base_sha
        for commit in self.commits:
            if len(commit.parents) == 1:
                replayed = self.objects.replay(commit, tip, self.repository.signature(by))
                if replayed is None:
                    raise ApiError(405, "This branch can't be rebased")
                tip = replayed
        return tip

    def _mark_merged(self, sha: str, by: User) -> None:
        self.landed_sha, self.merged_by, self.merged_at = sha, by, self.github.now()
        self.repository.contributors.add(self.user)
        self.record("merged", by, commit=sha)
        self.close(by=by)
        if self.base == self.repository.default_branch:
            self.repository.close_mentioned(self.body or "", by)

    def _catch_up(self) -> None:
        self.head_sha = self.head_repository.refs[f"refs/heads/{self.branch}"]
        self.base_sha = self.repository.refs[f"refs/heads/{self.base}"]
        self.repository.refs.write(f"refs/pull/{self.number}/head", self.head_sha)

    def _announce_review(self, action: str, review: Review, by: User) -> None:
        self.updated_at = self.github.now()
        self.repository.emit(
            "pull_request_review", by, lambda: {"action": action, "review": review, "pull_request": self}
        )
