"""Reads a branch's trackers, and writes the bot's own comments there. Nobody else's text is ever changed.

Requests and decisions are kept in hidden lines of those comments, so they outlive the database.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar
from urllib.parse import unquote

from pydantic import TypeAdapter, ValidationError

from bot.comments.releases.tracker import decision_comment, request_comment
from bot.comments.text import marker
from bot.model.pulls import Comment, Issue
from bot.model.releases import Decision, Entry, PickRequest
from bot.policy.releases.requests import parse_request
from bot.policy.releases.versions import branch_version, trackers_of
from bot.tasks.context import Context

T = TypeVar("T")

_REQUEST = TypeAdapter(PickRequest)
_DECISION = TypeAdapter(Decision)
_RECORD = re.compile(
    r"<!-- lamplighter:(?P<kind>request|decision):\S+ -->\s+<!-- lamplighter:(?P<data>\S+) -->"
)


@dataclass
class Contents:
    entries: list[Entry] = field(default_factory=list)
    requests: dict[int, PickRequest] = field(default_factory=dict)
    decisions: dict[int, Decision] = field(default_factory=dict)


class Tracker:
    def __init__(self, ctx: Context, branch: str, *, trust_apps: bool = False) -> None:
        """`trust_apps` takes any App's comment for the bot's. It is for reports, never for acting."""
        self._trust_apps = trust_apps
        self._ctx = ctx
        self._branch = branch

    @cached_property
    def issues(self) -> list[Issue]:
        """A patch release has a tracker of its own, so a branch can have several."""
        config = self._ctx.config.release
        version = branch_version(self._branch, config.branch_prefix)
        return (
            trackers_of(self._ctx.github.issues.labelled(config.tracker_label, "all"), version)
            if version
            else []
        )

    @property
    def current(self) -> Issue | None:
        """The one that is written to."""
        return self.issues[-1] if self.issues and self.issues[-1].is_open else None

    def read(self) -> Contents:
        contents = Contents()
        for issue in self.issues:
            for comment in self._ctx.github.issues.comments(issue.number):
                if self._is_own(comment):
                    with suppress(ValidationError):  # Someone with write access has edited the hidden line.
                        self._read_own(comment, contents)
                elif entry := parse_request(comment.body, self._ctx.repository.html_url):
                    contents.entries.append(entry.made_by(comment.author, comment.html_url))
        return contents

    def record_request(self, request: PickRequest) -> str | None:
        """The address of the request's comment. None without an open tracker."""
        body = request_comment(request, self._ctx.repository.html_url)
        return self._put(f"request:{request.number}:{self._branch}", _hidden(_REQUEST, request), body)

    def record_decision(self, decision: Decision, key: str, reason: str | None) -> str | None:
        return self._put(f"decision:{key}", _hidden(_DECISION, decision), decision_comment(decision, reason))

    def _put(self, name: str, hidden: str, body: str) -> str | None:
        if self.current is None:
            return None
        comment = self._ctx.github.issues.put_comment(self.current.number, marker(name), f"{hidden}\n{body}")
        return comment.html_url if comment else self.current.html_url

    def _is_own(self, comment: Comment) -> bool:
        return comment.body.startswith("<!-- lamplighter:") and (
            (self._trust_apps and comment.by_bot) or comment.author == self._ctx.github.login
        )

    def _read_own(self, comment: Comment, contents: Contents) -> None:
        record = _RECORD.match(comment.body)
        if record and record["kind"] == "decision":
            decision = _DECISION.validate_json(unquote(record["data"]))
            contents.decisions[decision.number] = decision
        elif record and (request := _REQUEST.validate_json(unquote(record["data"]))).branch == self._branch:
            contents.requests[request.number] = request
            contents.entries.append(request.entry.made_by(request.requester, comment.html_url))


def _hidden(shape: TypeAdapter[T], value: T) -> str:
    return marker(shape.dump_json(value, exclude_defaults=True).decode())
