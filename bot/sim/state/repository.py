"""A repository: its people, refs, issues and CI."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.sim.state.accounts import ROLES, Installation, User
from bot.sim.state.actions import Run
from bot.sim.state.base import ApiError, Files, Json, atomic, found, invalid
from bot.sim.state.checks import CheckRun, Checks
from bot.sim.state.issues import Issue, Label, Remark
from bot.sim.state.merge_queue import MergeQueue
from bot.sim.state.objects import Signature
from bot.sim.state.policies import permits
from bot.sim.state.pulls import Pull
from bot.sim.state.refs import Protection, Push, Refs
from bot.sim.state.releases import Release
from bot.sim.state.runners import Runners
from bot.sim.state.workflows import Workflows

if TYPE_CHECKING:
    from bot.sim.state.github import GitHub

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:#|\S+/(?:pull|issues)/)(\d+)", re.I)


class Repository:
    def __init__(
        self,
        github: GitHub,
        owner: User,
        name: str,
        default_branch: str,
        private: bool,
        parent: Repository | None = None,
    ) -> None:
        self.github = github
        self.id = github.next_id()
        self.owner = owner
        self.name = name
        self.full_name = f"{owner.login}/{name}"
        self.default_branch = default_branch
        self.private = private
        self.parent = parent
        self.created_at = github.now()
        self.path = github.directory / f"{self.id}.git"
        self.refs: Refs = Refs(self.path, default_branch, parent.refs.objects if parent else None)
        self.objects = self.refs.objects
        self.installation: Installation | None = None
        self.workflow_installation = Installation(-self.id, github.actions_app, owner)
        """Stands behind `GITHUB_TOKEN`."""
        self.actions_policies: list[Json] = []
        self.roles = {owner: "admin"}
        self.contributors: set[User] = set()
        self.protections: dict[str, Protection] = {}
        self.rulesets: list[tuple[str, Protection]] = []
        self.merge_methods = ["merge", "squash", "rebase"]
        self.labels: dict[str, Label] = {}
        self.issues: dict[int, Issue] = {}
        self.workflows = Workflows(self)
        self.runs: list[Run] = []
        self.releases: list[Release] = []
        self.ci = Runners(self)
        self.merge_queue = MergeQueue(self)
        self.pushes: list[tuple[datetime, Push]] = []
        self.repository_dispatches: list[Json] = []
        self.checks = Checks(self)
        self._numbers = count(1)
        github.repositories[self.full_name.lower()] = self

    def __repr__(self) -> str:
        return f"<Repository {self.full_name}>"

    @property
    def url(self) -> str:
        return f"{self.github.api_url}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.github.url}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    def emit(self, event: str, sender: User, payload: Callable[[], Json]) -> None:
        """Send a webhook. The payload may hold the state's own objects, which `render.events` shows."""
        if self.parent:
            return
        facts = payload()
        for fact in facts.values():
            if isinstance(fact, Issue | Remark | Run | CheckRun):
                self.github.replica.note(fact)
            elif isinstance(fact, Push):
                self.github.replica.note_push(self.refs, fact)
        self.ci.hear(event, sender, facts)
        self.merge_queue.hear(event, sender, facts)
        if not self.github.webhooks.wants(event, self):
            return
        envelope: Json = {"repository": self}
        if self.installation:
            envelope["installation"] = self.installation
        self.github.webhooks.send(event, envelope | facts, sender)

    def contents(self) -> Iterator[Issue | Remark | Run | CheckRun]:
        """All whose changes a lagging read may miss."""
        yield from self.issues.values()
        yield from self.runs
        yield from self.checks.runs.values()
        yield from (comment for issue in self.issues.values() for comment in issue.comments)
        yield from (review for pull in self.pulls for review in pull.reviews)

    def grant(self, login: str, role: str) -> None:
        """Give a user one of none, read, triage, write, maintain or admin."""
        if role not in ROLES:
            raise ValueError(f"{role!r} is not one of {ROLES}")
        self.roles[self.github.user(login)] = role

    def role(self, user: User | None) -> str:
        role = self.roles.get(user, "none") if user else "none"
        return "read" if role == "none" and not self.private else role

    def allows(self, user: User | None, role: str) -> bool:
        if user and any(user.app is installation.app for installation in self.installations):
            return True
        return ROLES.index(self.role(user)) >= ROLES.index(role)

    @property
    def installations(self) -> list[Installation]:
        own = [] if self.parent else [self.workflow_installation]
        return [*own, self.installation] if self.installation else own

    def starts_workflow(self, event: str, path: str) -> bool:
        """Whether the Actions policies let this event start the workflow at `path`."""
        return permits(self.actions_policies, event, path, private=self.private)

    def association(self, user: User) -> str:
        if user is self.owner:
            return "OWNER"
        if self.role(user) not in ("none", "read"):
            return "COLLABORATOR"
        return "CONTRIBUTOR" if user in self.contributors else "NONE"

    @property
    def branches(self) -> dict[str, str]:
        return self.refs.under("refs/heads/")

    @property
    def tags(self) -> dict[str, str]:
        return self.refs.under("refs/tags/")

    def sha(self, ref: str | None = None) -> str:
        return found(self.refs.resolve(ref or self.default_branch), f"No commit found for the ref {ref}")

    @atomic
    def read(self, path: str, ref: str | None = None) -> str | None:
        entry = self.objects.entry(self.sha(ref), path)
        return (
            self.objects.blob(entry.sha).decode(errors="replace")
            if entry and not entry.is_directory
            else None
        )

    @atomic
    def log(self, ref: str | None = None) -> list[str]:
        """Commit messages, the newest first."""
        return [commit.message for commit in reversed(self.objects.history(self.sha(ref)))]

    def signature(self, by: str | User) -> Signature:
        user = self.github.user(by)
        return Signature(user.login, user.email, self.github.now())

    @atomic
    def commit(
        self,
        files: Files,
        *,
        branch: str | None = None,
        message: str | None = None,
        by: str | User = "maintainer",
    ) -> str:
        """Push one commit. A new branch starts from the default one."""
        ref = f"refs/heads/{branch or self.default_branch}"
        parent = self.refs.get(ref) or self.refs.resolve(self.default_branch)
        sha = self.write_commit(parent, files, message, by)
        self.move(ref, sha, by)
        return sha

    def write_commit(self, parent: str | None, files: Files, message: str | None, by: str | User) -> str:
        tree, author = self.objects.write_tree(parent, files), self.signature(by)
        message = message or f"Change {', '.join(list(files)[:3]) or 'nothing'}"
        return self.objects.write_commit(tree, [parent] if parent else [], message, author, author)

    def branch(self, name: str, at: str | None = None, *, by: str = "maintainer") -> str:
        """Create a branch, or force it to `at`."""
        self.move(f"refs/heads/{name}", self.sha(at), by)
        return self.sha(f"heads/{name}")

    def tag(self, name: str, at: str | None = None, *, by: str = "maintainer") -> str:
        self.move(f"refs/tags/{name}", self.sha(at), by)
        return self.sha(f"tags/{name}")

    @atomic
    def adopt(self, git_dir: Path, branches: dict[str, str]) -> None:
        """Borrow a real repository's objects, which is only read, and point branches at its commits."""
        self.objects.borrow(git_dir)
        for name, sha in branches.items():
            self.refs.write(f"refs/heads/{name}", sha)

    def protect(self, pattern: str, **rules: Any) -> Protection:
        self.protections[pattern] = Protection(**rules)
        return self.protections[pattern]

    def add_ruleset(self, pattern: str, **rules: Any) -> Protection:
        """Rules that hold beside the others, with a bypass list of their own."""
        added = Protection(**rules, ruleset=True, id=self.github.next_id())
        self.rulesets.append((pattern, added))
        return added

    def protection(self, branch: str) -> Protection | None:
        return next(iter(self.rules_on(branch)), None)

    def rules_on(self, branch: str, binding: User | None = None) -> list[Protection]:
        """All of a branch's rules, or those that `binding` cannot bypass."""
        protected = [rules for glob, rules in self.protections.items() if fnmatchcase(branch, glob)][:1]
        added = [rules for glob, rules in self.rulesets if fnmatchcase(branch, glob)]
        return [rules for rules in protected + added if not (binding and binding.login in rules.bypass)]

    @atomic
    def move(self, ref: str, sha: str | None, by: str | User, *, announce: bool = True) -> None:
        """Set or delete a ref, with all that follows from a push."""
        before, user = self.refs.get(ref), self.github.user(by)
        if before == sha:
            return
        self.refs.write(ref, sha)
        self.pushes.append((self.github.now(), Push(ref, before, sha, user)))
        if announce:
            self.emit("push", user, lambda: {"push": Push(ref, before, sha, user)})
        for pull in (self.parent or self).pulls:
            if pull.state == "open":
                pull.follow(self, ref, user)
        if sha and before and ref == f"refs/heads/{self.default_branch}":
            for commit in self.objects.history(sha, without=before):
                self.close_mentioned(commit.message, user, commit.sha)

    def close_mentioned(self, text: str, by: User, commit: str | None = None) -> None:
        for number in _CLOSES.findall(text):
            if issue := self.issues.get(int(number)):
                issue.close(by=by, commit=commit)

    @atomic
    def fork(self, by: str | User) -> Repository:
        owner = self.github.user(by)
        fork = self.github.repositories.get(f"{owner.login}/{self.name}".lower())
        if fork is None:
            fork = Repository(self.github, owner, self.name, self.default_branch, self.private, self)
            fork.refs.write(f"refs/heads/{self.default_branch}", self.sha())
        return fork

    @atomic
    def create_label(self, name: str, color: str = "ededed", description: str | None = None) -> Label:
        if not 0 < len(name) <= 50:
            raise invalid("name must have 1 to 50 characters")
        return self.labels.setdefault(name.lower(), Label(self.github.next_id(), name, color, description))

    def create_labels(self, *names: str) -> None:
        for name in names:
            self.create_label(name)

    def next_number(self) -> int:
        return next(self._numbers)

    @property
    def pulls(self) -> list[Pull]:
        return [issue for issue in list(self.issues.values()) if isinstance(issue, Pull)]

    def issue(self, number: int) -> Issue:
        return found(self.issues.get(number))

    def pull(self, number: int) -> Pull:
        pull = self.issues.get(number)
        return found(pull if isinstance(pull, Pull) else None)

    @atomic
    def open_issue(
        self,
        title: str,
        body: str | None = None,
        *,
        by: str | User = "maintainer",
        labels: Iterable[str] = (),
    ) -> Issue:
        issue = Issue(self, self.github.user(by), title, body)
        issue.open(labels)
        return issue

    @atomic
    def open_pull(
        self,
        *,
        by: str = "contributor",
        files: Files | None = None,
        title: str = "Improve the operators",
        body: str | None = None,
        base: str | None = None,
        branch: str | None = None,
        start: str | None = None,
        message: str | None = None,
        fork: bool | None = None,
        labels: Iterable[str] = (),
        approved_by: str | None = None,
        draft: bool = False,
        maintainer_can_modify: bool = True,
    ) -> Pull:
        """Push a commit on top of `start` (the base) and propose it; from a fork if `by` cannot write."""
        author, base = self.github.user(by), base or self.default_branch
        forked = not self.allows(author, "write") if fork is None else fork
        source = self.fork(author) if forked else self
        coming = len(self.issues) + 1
        branch = branch or f"change-{coming}"
        files = {f"change_{coming}.py": f"CHANGE = {coming}\n"} if files is None else files
        sha = self.write_commit(self.sha(start or base), files, message or title, author)
        source.move(f"refs/heads/{branch}", sha, author)
        pull = self.propose(source, branch, base, author, title, body)
        pull.draft, pull.maintainer_can_modify = draft, forked and maintainer_can_modify
        pull.open(labels)
        if approved_by:
            pull.approve(by=approved_by)
        return pull

    def propose(
        self, source: Repository, branch: str, base: str, by: User, title: str, body: str | None
    ) -> Pull:
        """A pull request for an existing branch, yet to be opened."""
        if branch not in source.branches or base not in self.branches:
            raise invalid(f"{'base' if branch in source.branches else 'head'} is invalid")
        proposed = [(p.head_repository, p.branch, p.base) for p in self.pulls if p.state == "open"]
        if (source, branch, base) in proposed:
            raise invalid(f"A pull request already exists for {source.owner.login}:{branch}.")
        if self.objects.contains(self.branches[base], source.branches[branch]):
            raise invalid(f"No commits between {base} and {branch}")
        return Pull(self, by, title, body, source, branch, base)

    @atomic
    def start_run(
        self,
        workflow: str = "trunk",
        jobs: Iterable[str] = ("build", "test"),
        *,
        sha: str | None = None,
        branch: str | None = None,
        event: str = "push",
        by: str | User = "maintainer",
    ) -> Run:
        """Start a workflow on a commit: by default the tip of `branch`, which may also name a tag."""
        branch = branch or self.default_branch
        run = Run(
            self, self.workflows.add(workflow), self.sha(sha or branch), branch, event, self.github.user(by)
        )
        run.start(jobs)
        return run

    @property
    def dispatched(self) -> list[Run]:
        return [run for run in self.runs if run.event == "workflow_dispatch"]

    def check_push(self, ref: str, sha: str | None, by: User, *, may_edit_workflows: bool) -> None:
        """Refuse what GitHub would, for a push or a change of refs by the API."""
        before, branch = self.refs.get(ref), ref.removeprefix("refs/heads/")
        if ref.startswith("refs/pull/"):
            raise ApiError(422, f"{ref} is read-only.")
        if not self.allows(by, "write") and branch not in self.branches_open_to(by):
            raise ApiError(403, f"Permission to {self.full_name}.git denied to {by.login}.")
        for rules in self.rules_on(branch, by) if ref.startswith("refs/heads/") else ():
            rewrites = before and not (sha and self.objects.contains(sha, before))
            closed = rules.reviews or rules.restrict_updates or rules.merge_queue
            if rewrites or (before and sha and (closed or self.checks.unmet(sha, rules.checks))):
                raise ApiError(422, f"GH006: Protected branch update failed for {ref}.")
        if sha and not may_edit_workflows and (path := self._new_workflow_change(sha)):
            reason = f"refusing to allow a GitHub App to create or update workflow `{path}`"
            raise ApiError(403, f"{reason} without `workflows` permission")

    def branches_open_to(self, user: User) -> list[str]:
        """A fork's branches that the parent's maintainers may push to. Apps never may."""
        if self.parent is None or user.app or not self.parent.allows(user, "write"):
            return []
        proposals = [pull for pull in self.parent.pulls if pull.head_repository is self]
        return [pull.branch for pull in proposals if pull.state == "open" and pull.maintainer_can_modify]

    def _new_workflow_change(self, sha: str) -> str | None:
        known = {commit.sha for tip in self.branches.values() for commit in self.objects.history(tip)}
        fresh = [commit for commit in self.objects.history(self.sha(sha)) if commit.sha not in known]
        paths = (change.path for commit in fresh for change in self.objects.own_changes(commit))
        return next((path for path in paths if path.startswith(".github/workflows/")), None)
