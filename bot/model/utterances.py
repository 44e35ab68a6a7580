"""Comments and reviews, in the one shape that commands are read from."""

from dataclasses import dataclass
from datetime import datetime

from bot.model.pulls import Comment, Issue, Pull, Review


def comment_key(comment_id: int) -> str:
    return f"comment:{comment_id}"


@dataclass(frozen=True, slots=True)
class Thread:
    number: int
    is_pull: bool
    author: str

    @classmethod
    def of(cls, subject: Issue | Pull) -> "Thread":
        return cls(subject.number, isinstance(subject, Pull) or subject.is_pull, subject.author)


@dataclass(frozen=True, slots=True)
class Utterance:
    thread: Thread
    id: int
    author: str
    association: str
    by_bot: bool
    body: str
    html_url: str
    written_at: datetime
    review_node: str | None = None
    """Set for a review: its GraphQL id, the only way to react to it."""
    commit: str | None = None
    """Set for a review: the commit it is about."""

    @property
    def key(self) -> str:
        return comment_key(self.id) if self.review_node is None else f"review:{self.id}"

    @classmethod
    def of_comment(cls, thread: Thread, said: Comment) -> "Utterance":
        return cls(
            thread,
            said.id,
            said.author,
            said.association,
            said.by_bot,
            said.body,
            said.html_url,
            said.created_at,
        )

    @classmethod
    def of_review(cls, pull: Pull, said: Review) -> "Utterance":
        return cls(
            thread=Thread.of(pull),
            id=said.id,
            author=said.author,
            association=said.association,
            by_bot=said.by_bot,
            body=said.body,
            html_url=said.html_url,
            written_at=said.submitted_at or pull.updated_at,
            review_node=said.node_id,
            commit=said.commit,
        )
