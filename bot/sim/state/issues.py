"""Issues with their labels, comments and reactions. A pull request is an issue too."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from bot.sim.state.accounts import User
from bot.sim.state.base import Json, atomic, capped, found, invalid

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

MAX_BODY = 65_536
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str
    description: str | None


@dataclass(frozen=True)
class Reaction:
    id: int
    user: User
    content: str
    created_at: datetime


@dataclass(frozen=True)
class IssueEvent:
    id: int
    event: str
    actor: User
    created_at: datetime
    label: Label | None = None
    commit: str | None = None
    rename: Json | None = None


class Remark:
    """A comment or a review: something said, to which people can react."""

    def __init__(self, issue: Issue, user: User, body: str) -> None:
        self.issue = issue
        self.github = issue.github
        self.id = self.github.next_id()
        self.user = user
        self.author = user.login
        self.body = body
        self.created_at = self.updated_at = self.github.now()
        self.reaction_records: list[Reaction] = []

    def __repr__(self) -> str:
        return f"<{self.author}: {self.body!r}>"

    @property
    def reactions(self) -> list[str]:
        return [reaction.content for reaction in self.reaction_records]

    @atomic
    def react(self, content: str, *, by: str | User) -> Reaction:
        if content not in REACTIONS:
            raise invalid(f"{content} is not a reaction")
        user = self.github.user(by)
        for reaction in self.reaction_records:
            if (reaction.user, reaction.content) == (user, content):
                return reaction
        self.reaction_records.append(Reaction(self.github.next_id(), user, content, self.github.now()))
        return self.reaction_records[-1]


class Comment(Remark):
    def __init__(self, issue: Issue, user: User, body: str) -> None:
        super().__init__(issue, user, _comment_body(body))
        self.earlier_bodies: list[str] = []

    @property
    def html_url(self) -> str:
        return f"{self.issue.html_url}#issuecomment-{self.id}"

    @atomic
    def edit(self, body: str, *, by: str | User | None = None) -> None:
        before, self.body = self.body, _comment_body(body)
        self.earlier_bodies.append(before)
        self.updated_at = self.issue.updated_at = self.github.now()
        self.announce("edited", by, {"changes": {"body": {"from": before}}})

    @atomic
    def delete(self, *, by: str | User | None = None) -> None:
        self.issue.comments.remove(self)
        self.announce("deleted", by)

    def announce(self, action: str, by: str | User | None, extra: Json | None = None) -> None:
        facts = {"action": action, "issue": self.issue, "comment": self, **(extra or {})}
        self.issue.repository.emit("issue_comment", self.github.user(by or self.user), lambda: facts)


def _comment_body(body: str) -> str:
    if not body.strip():
        raise invalid("Body cannot be blank")
    capped(body, MAX_BODY, "Body")
    return body


def _check_text(title: str | None, body: str | None) -> None:
    if title is not None and not title.strip():
        raise invalid("title cannot be blank")
    capped(title, 256, "title")
    capped(body, MAX_BODY, "body")


@dataclass(eq=False)
class Issue:
    repository: Repository = field(repr=False)
    user: User
    title: str
    body: str | None = field(repr=False)

    def __post_init__(self) -> None:
        _check_text(self.title, self.body)
        self.github = self.repository.github
        self.id = self.github.next_id()
        self.number = self.repository.next_number()
        self.author = self.user.login
        self.state = "open"
        self.created_at = self.updated_at = self.github.now()
        self.closed_at: datetime | None = None
        self.label_records: list[Label] = []
        self.comments: list[Comment] = []
        self.events: list[IssueEvent] = []

    @property
    def is_pull(self) -> bool:
        return False

    @property
    def url(self) -> str:
        return f"{self.repository.url}/issues/{self.number}"

    @property
    def html_url(self) -> str:
        return f"{self.repository.html_url}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    @property
    def labels(self) -> list[str]:
        return [label.name for label in self.label_records]

    def open(self, labels: Iterable[str] = ()) -> None:
        self.repository.issues[self.number] = self
        self.announce("opened", self.user)
        self.label(*labels, by=self.user)

    @atomic
    def comment(self, text: str, *, by: str | User | None = None) -> Comment:
        """Comment as `by`, or as the author."""
        comment = Comment(self, self.github.user(by or self.user), text)
        self.comments.append(comment)
        self.updated_at = comment.created_at
        comment.announce("created", by)
        return comment

    @atomic
    def label(self, *names: str, by: str | User = "maintainer") -> None:
        """Add labels. As on GitHub, case is ignored and an unknown label is created."""
        for label in [self.repository.create_label(name) for name in names]:
            if label not in self.label_records:
                self.label_records.append(label)
                self._relabelled("labeled", label, by)

    @atomic
    def unlabel(self, name: str, *, by: str | User = "maintainer") -> None:
        present = {label.name.lower(): label for label in self.label_records}
        label = found(present.get(name.lower()), "Label does not exist")
        self.label_records.remove(label)
        self._relabelled("unlabeled", label, by)

    @atomic
    def edit(
        self, *, title: str | None = None, body: str | None = None, by: str | User | None = None
    ) -> None:
        _check_text(title, body)
        changes = {}
        if title is not None and title != self.title:
            self.record("renamed", by or self.user, rename={"from": self.title, "to": title})
            changes["title"], self.title = {"from": self.title}, title
        if body is not None and body != self.body:
            changes["body"], self.body = {"from": self.body or ""}, body
        if changes:
            self.announce("edited", by or self.user, {"changes": changes})

    @atomic
    def close(self, *, by: str | User = "maintainer", commit: str | None = None) -> None:
        if self.state == "open":
            self.state, self.closed_at = "closed", self.github.now()
            self.record("closed", by, commit=commit)
            self.announce("closed", by)

    @atomic
    def reopen(self, *, by: str | User = "maintainer") -> None:
        if self.state == "closed":
            self.state, self.closed_at = "open", None
            self.record("reopened", by)
            self.announce("reopened", by)

    def record(self, event: str, by: str | User, **details: Any) -> None:
        github = self.github
        self.events.append(IssueEvent(github.next_id(), event, github.user(by), github.now(), **details))

    def announce(self, action: str, by: str | User, extra: Json | None = None) -> None:
        self.updated_at = self.github.now()
        event = "pull_request" if self.is_pull else "issues"
        self.repository.emit(
            event, self.github.user(by), lambda: {"action": action, **self.subject(), **(extra or {})}
        )

    def subject(self) -> Json:
        return {"issue": self}

    def _relabelled(self, action: str, label: Label, by: str | User) -> None:
        self.record(action, by, label=label)
        self.announce(action, by, {"label": label})
