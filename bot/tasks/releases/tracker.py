"""Reads a branch's trackers, and writes the bot's own comments there. Nobody else's text is ever changed.

Requests, decisions, waivers and phases are kept in hidden lines of those comments, so they outlive the
database. At a terminal a manager writes the last two under their own name, and those count too.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar
from urllib.parse import unquote

from packaging.version import Version
from pydantic import TypeAdapter, ValidationError

from bot.comments.releases.tracker import decision_comment, request_comment
from bot.comments.text import marker
from bot.config.releases import ReleaseConfig
from bot.github.errors import GitHubError
from bot.model.pulls import Comment, Issue
from bot.model.readiness import PhaseChange, Waiver
from bot.model.releases import Decision, Entry, PickRequest
from bot.policy.releases.readiness import phase_on
from bot.policy.releases.requests import parse_request
from bot.policy.releases.versions import branch_name, branch_version, title_version, trackers_of
from bot.tasks.context import Context
from bot.tasks.releases.managers import is_manager

T = TypeVar("T")

_REQUEST = TypeAdapter(PickRequest)
_DECISION = TypeAdapter(Decision)
_WAIVER = TypeAdapter(Waiver)
_PHASE = TypeAdapter(PhaseChange)
_RECORD = re.compile(
    r"<!-- lamplighter:(?P<kind>request|decision|waiver|phase):\S+ -->\s+<!-- lamplighter:(?P<data>\S+) -->"
)


@dataclass
class Contents:
    entries: list[Entry] = field(default_factory=list)
    requests: dict[int, PickRequest] = field(default_factory=dict)
    decisions: dict[int, Decision] = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
    phases: list[PhaseChange] = field(default_factory=list)
    """Those of the latest tracker, since a patch release starts afresh."""


class Tracker:
    def __init__(
        self, ctx: Context, branch: str, *, trust_apps: bool = False, version: Version | None = None
    ) -> None:
        """`trust_apps` takes any App's comment for the bot's. A terminal does not know the bot's name.

        With `version`, that version's tracker is the current one, though a later version may have one too.
        """
        self._version = version
        self._trust_apps = trust_apps
        self._ctx = ctx
        self._branch = branch
        self._managers: dict[str, bool | None] = {}

    @cached_property
    def issues(self) -> list[Issue]:
        """A patch release has a tracker of its own, so a branch can have several."""
        config = self._ctx.config.release
        version = branch_version(self._branch, config.branch_prefix)
        if version is None:
            return []
        issues = trackers_of(self._ctx.github.issues.labelled(config.tracker_label, "all"), version)
        return sorted(issues, key=lambda issue: title_version(issue.title) == self._version)

    @property
    def current(self) -> Issue | None:
        """The one that is written to."""
        return self.issues[-1] if self.issues and self.issues[-1].is_open else None

    @property
    def version(self) -> Version | None:
        """The one that was asked for, with or without a tracker. Else the one being released, or the last."""
        return self._version or (title_version(self.issues[-1].title) if self.issues else None)

    @cached_property
    def config(self) -> ReleaseConfig:
        """The repository's, with this branch in the phase that the tracker gives it."""
        config = self._ctx.config.release
        phase = phase_on(self._ctx.now().date(), self.read().phases, config.phases) if config.phases else None
        if phase is None:
            return config
        return config.model_copy(update={"branch_phases": {**config.branch_phases, self._branch: phase}})

    def read(self) -> Contents:
        contents = Contents()
        # Two trackers can be open at once, and the last word counts wherever it was said.
        for issue, comment in sorted(self._comments(), key=lambda found: found[1].id):
            if self._is_own(comment) or self._is_a_managers_record(comment):
                with suppress(ValidationError):  # Someone with write access has edited the hidden line.
                    self._read_own(comment, contents, is_latest=issue == self.issues[-1])
            elif entry := parse_request(self._ctx.relinked(comment.body), self._ctx.repository.html_url):
                contents.entries.append(entry.made_by(comment.author, comment.html_url))
        return contents

    @property
    def confirmations(self) -> list[str]:
        """Hidden lines for the table. They name the managers whose own records `read` has honoured."""
        return [_confirmation(user) for user, manages in self._managers.items() if manages]

    @property
    def unconfirmed(self) -> tuple[str, ...]:
        """Those whose records `read` has passed over, not knowing whether they are managers."""
        return tuple(user for user, manages in self._managers.items() if manages is None)

    def find(self, name: str) -> Comment | None:
        """The comment that the bot, or a manager at a terminal, has left under this name."""
        comments = self._ctx.github.issues.comments(self.issues[-1].number) if self.issues else []
        marked = (one for one in comments if one.body.startswith(marker(name)))
        return next((one for one in marked if self._is_own(one) or self._is_manager(one.author)), None)

    def record_request(self, request: PickRequest) -> str | None:
        """The address of the request's comment. None without an open tracker."""
        body = request_comment(request, self._ctx.repository.html_url)
        return self._put(f"request:{request.number}:{self._branch}", _hidden(_REQUEST, request), body)

    def record_decision(self, decision: Decision, key: str, reason: str | None) -> str | None:
        return self._put(f"decision:{key}", _hidden(_DECISION, decision), decision_comment(decision, reason))

    def record_waiver(self, waiver: Waiver, key: str, body: str) -> str | None:
        return self._put(f"waiver:{key}", _hidden(_WAIVER, waiver), body)

    def record_phase(self, change: PhaseChange, key: str, body: str) -> str | None:
        return self._put(f"phase:{key}", _hidden(_PHASE, change), body)

    def _put(self, name: str, hidden: str, body: str) -> str | None:
        if self.current is None:
            return None
        comment = self._ctx.github.issues.put_comment(self.current.number, marker(name), f"{hidden}\n{body}")
        return comment.html_url if comment else self.current.html_url

    def _comments(self) -> Iterator[tuple[Issue, Comment]]:
        for issue in self.issues:
            yield from ((issue, comment) for comment in self._ctx.github.issues.comments(issue.number))

    def _is_own(self, comment: Comment) -> bool:
        return comment.body.startswith("<!-- lamplighter:") and (
            (self._trust_apps and comment.by_bot) or comment.author == self._ctx.github.login
        )

    def _is_a_managers_record(self, comment: Comment) -> bool:
        record = _RECORD.match(comment.body)
        return bool(record and record["kind"] in ("waiver", "phase")) and self._is_manager(comment.author)

    def _is_manager(self, user: str) -> bool:
        if user not in self._managers:
            self._managers[user] = self._ask_if_manager(user)
        return bool(self._managers[user])

    def _ask_if_manager(self, user: str) -> bool | None:
        """GitHub tells roles only to those who may push. Any other reader has the bot's word, or none."""
        try:
            return is_manager(self._ctx, user)
        except GitHubError as error:
            if not self._trust_apps or error.status not in (401, 403):
                raise
        tables = (
            comment
            for _, comment in self._comments()
            if self._is_own(comment) and comment.body.startswith(marker(f"picks:{self._branch}"))
        )
        return any(_confirmation(user) in table.body for table in tables) or None

    def _read_own(self, comment: Comment, contents: Contents, *, is_latest: bool) -> None:
        record = _RECORD.match(comment.body)
        if record and record["kind"] == "waiver":
            waiver = _WAIVER.validate_json(unquote(record["data"]))
            by = waiver.by if self._is_own(comment) else comment.author
            contents.waivers.append(replace(waiver, by=by, url=comment.html_url))
        elif record and record["kind"] == "phase":
            contents.phases += [_PHASE.validate_json(unquote(record["data"]))] if is_latest else []
        elif record and record["kind"] == "decision":
            decision = _DECISION.validate_json(unquote(record["data"]))
            contents.decisions[decision.number] = decision
        elif record and (request := _REQUEST.validate_json(unquote(record["data"]))).branch == self._branch:
            contents.requests[request.number] = request
            contents.entries.append(request.entry.made_by(request.requester, comment.html_url))


def release_branches(ctx: Context) -> list[str]:
    prefix = ctx.config.release.branch_prefix
    names = (ref.removeprefix("heads/") for ref in ctx.github.contents.refs(f"heads/{prefix}".rstrip("/")))
    return [name for name in names if branch_version(name, prefix)]


def branch_for(ctx: Context, version: Version) -> str:
    """It may not exist yet."""
    return branch_name(version, ctx.config.release.branch_prefix, release_branches(ctx))


def _confirmation(user: str) -> str:
    return marker(f"manager:{user}")


def _hidden(shape: TypeAdapter[T], value: T) -> str:
    return marker(shape.dump_json(value, exclude_defaults=True).decode())
