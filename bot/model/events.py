"""Webhooks, typed. Each is only a hint that something changed."""

from dataclasses import dataclass

from bot.model.pulls import Comment, Issue, Pull, Review


@dataclass(frozen=True, slots=True)
class Delivery:
    id: str
    event: str
    body: bytes
    """The JSON payload."""


@dataclass(frozen=True, slots=True)
class PullEvent:
    action: str
    pull: Pull
    sender: str
    label: str | None = None
    reason: str | None = None
    """Why it left the merge queue."""


@dataclass(frozen=True, slots=True)
class IssueEvent:
    action: str
    issue: Issue
    sender: str
    label: str | None = None


@dataclass(frozen=True, slots=True)
class CommentEvent:
    action: str
    issue: Issue
    comment: Comment


@dataclass(frozen=True, slots=True)
class ReviewEvent:
    action: str
    pull: Pull
    review: Review


@dataclass(frozen=True, slots=True)
class PushEvent:
    ref: str
    before: str
    after: str
    deleted: bool
    sender: str
    forced: bool = False

    @property
    def branch(self) -> str | None:
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None
