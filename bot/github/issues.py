"""Issues, and the comments and labels that pull requests share with them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from bot.github.api import Api, segment
from bot.github.errors import NotFound
from bot.github.lag import ABSENT, PRESENT
from bot.github.payloads import login, moment, parse_comment, parse_issue, timestamp
from bot.model.pulls import Comment, Issue, IssueChange
from bot.model.utterances import Utterance

_REACT = """mutation($subject: ID!) {
  addReaction(input: {subjectId: $subject, content: EYES}) { reaction { content } }
}"""


class Issues:
    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, number: int) -> Issue:
        issue = parse_issue(self._api.get(f"issues/{number}"))
        confirm_labels(self._api, number, issue.labels)
        return issue

    def find(self, number: int) -> Issue | None:
        data = self._api.find(f"issues/{number}")
        return parse_issue(data) if data else None

    def labelled(self, label: str, state: str = "open") -> list[Issue]:
        """Issues only, newest first. `state` is open, closed or all."""
        found = [parse_issue(data) for data in self._api.pages("issues", labels=label, state=state)]
        titles = {f"issues/{_digest(label)}/{_digest(issue.title)}": PRESENT for issue in found}
        self._api.own_writes.confirm(titles, lists=f"issues/{_digest(label)}/*")
        return [issue for issue in found if not issue.is_pull]

    def create(self, title: str, body: str, labels: Sequence[str] = ()) -> Issue | None:
        """None in shadow mode."""
        with self._api.own_writes.making(
            {f"issues/{_digest(one)}/{_digest(title)}": PRESENT for one in labels}
        ):
            created = self._api.write(
                "POST", "issues", {"title": title, "body": body, "labels": list(labels)}
            )
        return parse_issue(created) if created else None

    def update(self, number: int, **fields: Any) -> None:
        self._api.write("PATCH", f"issues/{number}", fields)

    def history(self, number: int) -> list[IssueChange]:
        """Labelling, closing and the like, oldest first."""
        return [
            IssueChange(
                kind=event["event"],
                actor=login(event.get("actor")),
                at=moment(event["created_at"]),
                label=(event.get("label") or {}).get("name"),
                commit=event.get("commit_id"),
            )
            for event in self._api.pages(f"issues/{number}/events")
        ]

    def comments(self, number: int) -> list[Comment]:
        listed = [parse_comment(data) for data in self._api.pages(f"issues/{number}/comments")]
        own = [one for one in listed if one.author == self._api.connection.credentials.login]
        seen = {f"comment/{one.id}": _digest(one.body) for one in own}
        seen |= {_comment_subject(number, one.body): PRESENT for one in own}
        self._api.own_writes.confirm(seen, lists=f"comments/{number}/*")
        return listed

    def comments_since(self, since: datetime) -> Iterator[tuple[int, Comment]]:
        """The whole repository's comments, each with its issue's number."""
        for data in self._api.pages("issues/comments", since=timestamp(since)):
            yield int(data["issue_url"].rpartition("/")[2]), parse_comment(data)

    def own_comment(self, number: int, marker: str) -> Comment | None:
        return next(iter(self._own_comments(number, marker)), None)

    def _own_comments(self, number: int, marker: str) -> list[Comment]:
        """The bot's comments that start with `marker`. Anyone can type a marker, so the author counts too."""
        me = self._api.connection.credentials.login
        return [one for one in self.comments(number) if one.author == me and one.body.startswith(marker)]

    def add_comment(self, number: int, body: str) -> Comment | None:
        """None in shadow mode. Not safe to repeat; `put_comment` is."""
        with self._api.own_writes.making({_comment_subject(number, body): PRESENT}):
            created = self._api.write("POST", f"issues/{number}/comments", {"body": body})
        return parse_comment(created) if created else None

    def edit_comment(self, comment_id: int, body: str) -> None:
        with self._api.own_writes.making({f"comment/{comment_id}": _digest(body)}):
            self._api.write("PATCH", f"issues/comments/{comment_id}", {"body": body})

    def delete_comment(self, comment_id: int) -> None:
        with suppress(NotFound):
            self._api.write("DELETE", f"issues/comments/{comment_id}")

    def put_comment(self, number: int, marker: str, body: str) -> Comment | None:
        """Makes the bot's comment with this marker say `body`, writing only if it does not yet."""
        marked = f"{marker}\n{body}"
        if not (found := self._own_comments(number, marker)):
            return self.add_comment(number, marked)
        existing, *doubles = found
        # Two runs of the Action at once share no lock, so each may have posted one.
        for double in doubles:
            self.delete_comment(double.id)
        if existing.body.strip() != marked.strip():
            self.edit_comment(existing.id, marked)
        return existing

    def acknowledge(self, utterance: Utterance) -> None:
        if utterance.review_node is None:
            self._api.write("POST", f"issues/comments/{utterance.id}/reactions", {"content": "eyes"})
        else:
            self._api.mutate(_REACT, subject=utterance.review_node)

    def repository_labels(self) -> list[str]:
        return [label["name"] for label in self._api.pages("labels")]

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        """GitHub creates a label it does not know, so pass only names that it gave."""
        if labels:
            with self._api.own_writes.making({_label_subject(number, one): PRESENT for one in labels}):
                self._api.write("POST", f"issues/{number}/labels", {"labels": list(labels)})

    def remove_label(self, number: int, label: str) -> None:
        with self._api.own_writes.making({_label_subject(number, label): ABSENT}), suppress(NotFound):
            self._api.write("DELETE", f"issues/{number}/labels/{segment(label)}")


def confirm_labels(api: Api, number: int, labels: Sequence[str]) -> None:
    seen = {_label_subject(number, label): PRESENT for label in labels}
    api.own_writes.confirm(seen, lists=f"labels/{number}/*")


def _label_subject(number: int, label: str) -> str:
    return f"labels/{number}/{label.casefold()}"


def _comment_subject(number: int, body: str) -> str:
    """The first line is the marker, which later edits keep."""
    first, _, _ = body.partition("\n")
    return f"comments/{number}/{_digest(first)}"


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text.strip()).encode()).hexdigest()[:32]
