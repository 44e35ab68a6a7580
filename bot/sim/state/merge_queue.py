"""GitHub's merge queue: each entry is tested on a commit of its own, on top of the entries ahead of it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from bot.sim.state.accounts import User
from bot.sim.state.base import ApiError, Json, atomic
from bot.sim.state.checks import PASSING
from bot.sim.state.pulls import Pull

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

_QUEUE_BOT = "github-merge-queue[bot]"
_TIMEOUT_SECONDS = 3600
_WEBHOOK_REASONS = {
    "merged": "MERGE",
    "manual": "MANUAL",
    "failed_checks": "CI_FAILURE",
    "checks_timed_out": "CI_TIMEOUT",
    "merge_conflict": "MERGE_CONFLICT",
}


@dataclass(frozen=True)
class Group:
    """The commit that would land."""

    repository: Repository
    sha: str
    parent: str
    branch: str
    base: str


@dataclass(frozen=True)
class Removal:
    id: int
    pull: Pull
    reason: str
    by: User
    at: datetime
    commit: str | None


class MergeQueue:
    def __init__(self, repository: Repository) -> None:
        self.entries: dict[Pull, Group | None] = {}
        self.removals: list[Removal] = []
        self._repository = repository

    def commit(self, number: int) -> str:
        """The queue's commit for a pull request."""
        group = self.entries[self._repository.pull(number)]
        assert group is not None
        return group.sha

    @atomic
    def enqueue(self, pull: Pull, by: str | User = "maintainer") -> None:
        if not any(rules.merge_queue for rules in self._repository.rules_on(pull.base)):
            raise ApiError(422, f"No merge queue found for branch '{pull.base}'")
        if pull in self.entries:
            raise ApiError(422, "Pull request is already in the queue")
        if obstacle := pull.obstacle():
            raise ApiError(422, obstacle[1])
        self.entries[pull] = None
        pull.announce("enqueued", by)
        self._advance()

    @atomic
    def dequeue(self, pull: Pull, by: str | User = "maintainer") -> None:
        if pull not in self.entries:
            raise ApiError(422, "Pull request is not in the queue")
        self._remove(pull, "manual", by)
        self._advance()

    def hear(self, event: str, sender: User, facts: Json) -> None:
        if not self.entries:
            return
        later = self._repository.github.agenda.add
        if event == "pull_request" and facts["action"] in ("synchronize", "closed", "converted_to_draft"):
            later(0, partial(self._drop, facts["pull_request"], sender))
        elif event in ("check_run", "status", "workflow_job", "push"):
            later(0, self._advance)

    def _drop(self, pull: Pull, by: User) -> None:
        if pull in self.entries:
            self.dequeue(pull, by)

    def _advance(self) -> None:
        tips = self._repository.branches
        for pull in list(self.entries):
            group = self._group_on(pull, tips[pull.base])
            if group is None:
                self._remove(pull, "merge_conflict")
                continue
            outcomes = self._outcomes(group)
            if any(outcome not in (None, "pending", *PASSING) for outcome in outcomes):
                self._remove(pull, "failed_checks")
                continue
            tips[pull.base] = group.sha
            is_first = group.parent == self._repository.sha(pull.base)
            if is_first and all(outcome in PASSING for outcome in outcomes):
                self._remove(pull, "merged")
                pull.base_sha, pull.landed_sha = group.parent, group.sha
                self._repository.move(f"refs/heads/{pull.base}", group.sha, _QUEUE_BOT)

    def _outcomes(self, group: Group) -> list[str | None]:
        reported = self._repository.checks.outcomes(group.sha)
        required = {name for rules in self._repository.rules_on(group.base) for name in rules.checks}
        return [reported.get(name) for name in required]

    def _group_on(self, pull: Pull, parent: str) -> Group | None:
        """None on a conflict."""
        repository, group = self._repository, self.entries[pull]
        if group and group.parent == parent:
            return group
        self._destroy(pull, "invalidated")
        if (tree := repository.objects.merge(parent, pull.head_sha)) is None:
            return None
        message = f"{pull.title} (#{pull.number})\n\n{pull.body or ''}"
        author, committer = repository.signature(pull.user), repository.signature("web-flow")
        sha = repository.objects.write_commit(tree, [parent], message, author, committer)
        branch = f"gh-readonly-queue/{pull.base}/pr-{pull.number}-{parent}"
        made = self.entries[pull] = Group(repository, sha, parent, branch, pull.base)
        repository.move(f"refs/heads/{branch}", sha, _QUEUE_BOT)
        self._announce(made, {"action": "checks_requested"})
        repository.github.agenda.add(_TIMEOUT_SECONDS, partial(self._time_out, pull, made))
        return made

    def _time_out(self, pull: Pull, group: Group) -> None:
        if self.entries.get(pull) is group:
            self._remove(pull, "checks_timed_out")
            self._advance()

    def _remove(self, pull: Pull, reason: str, by: str | User = _QUEUE_BOT) -> None:
        github, group = self._repository.github, self.entries[pull]
        self._destroy(pull, "merged" if reason == "merged" else "dequeued")
        del self.entries[pull]
        commit = group.sha if group else None
        self.removals.append(Removal(github.next_id(), pull, reason, github.user(by), github.now(), commit))
        pull.announce("dequeued", by, {"reason": _WEBHOOK_REASONS[reason]})

    def _destroy(self, pull: Pull, reason: str) -> None:
        if group := self.entries[pull]:
            self.entries[pull] = None
            self._repository.move(f"refs/heads/{group.branch}", None, _QUEUE_BOT)
            self._announce(group, {"action": "destroyed", "reason": reason})

    def _announce(self, group: Group, facts: Json) -> None:
        sender = self._repository.github.user(_QUEUE_BOT)
        self._repository.emit("merge_group", sender, lambda: facts | {"merge_group": group})
