"""Webhook payloads as typed events."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.github.payloads import Json, login, parse_comment, parse_issue, parse_pull, parse_review
from bot.model.events import CommentEvent, IssueEvent, PullEvent, PushEvent, ReviewEvent

E = TypeVar("E")

_FIELDS_IN_USE = {"repository": ("id", "full_name", "private", "default_branch"), "sender": ("login",)}


@dataclass(frozen=True)
class EventKind(Generic[E]):
    name: str
    """The value of `X-GitHub-Event`."""
    parse: Callable[[Json], E]


def trimmed(payload: Json) -> Json:
    """Without the unread fields of the repository and the sender, which are most of a job's event."""
    return payload | {
        key: {field: part[field] for field in fields if field in part}
        for key, fields in _FIELDS_IN_USE.items()
        if isinstance(part := payload.get(key), dict)
    }


def _pull_event(data: Json) -> PullEvent:
    pull, sender = parse_pull(data["pull_request"]), login(data.get("sender"))
    return PullEvent(data["action"], pull, sender, _label(data), data.get("reason"))


def _issue_event(data: Json) -> IssueEvent:
    return IssueEvent(data["action"], parse_issue(data["issue"]), login(data.get("sender")), _label(data))


def _comment_event(data: Json) -> CommentEvent:
    return CommentEvent(data["action"], parse_issue(data["issue"]), parse_comment(data["comment"]))


def _review_event(data: Json) -> ReviewEvent:
    return ReviewEvent(data["action"], parse_pull(data["pull_request"]), parse_review(data["review"]))


def _push_event(data: Json) -> PushEvent:
    return PushEvent(
        data["ref"],
        data["before"],
        data["after"],
        bool(data.get("deleted")),
        login(data.get("sender")),
        bool(data.get("forced")),
    )


def _label(data: Json) -> str | None:
    return (data.get("label") or {}).get("name")


PULL_REQUEST = EventKind("pull_request", _pull_event)
ISSUES = EventKind("issues", _issue_event)
ISSUE_COMMENT = EventKind("issue_comment", _comment_event)
REVIEW = EventKind("pull_request_review", _review_event)
PUSH = EventKind("push", _push_event)
