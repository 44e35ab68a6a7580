"""Issues that the bot opens and keeps current. What people write around its part of the body stays."""

from dataclasses import dataclass

from bot.comments.text import COMMENT_LIMIT, marker, shorten
from bot.model.pulls import Issue
from bot.redaction import redact
from bot.tasks.context import Context

_END = marker("end")
_TITLE_LIMIT = 200
# The rest is left for people's notes.
_OWN_LIMIT = COMMENT_LIMIT // 2


@dataclass(frozen=True)
class OwnIssue:
    """Use it under a lock. Store the number that `open` gives, since finding it again takes a listing."""

    ctx: Context
    label: str
    key: str
    """Names this one issue for good, so it must be stored or derived before `open` is called."""

    def find(self) -> Issue | None:
        """Anyone can type a marker, so the author counts too."""
        listed = self.ctx.github.issues.labelled(self.label, "all")
        own = (issue for issue in listed if issue.author == self.ctx.github.login)
        return next((issue for issue in own if marker(self.key) in issue.body), None)

    def open(self, title: str, body: str) -> Issue | None:
        """The issue, made only if an earlier try has not made it. None in shadow mode."""
        line = shorten(" ".join(redact(title).split()), _TITLE_LIMIT)
        return self.find() or self.ctx.github.issues.create(line, self._part(body), [self.label])

    def update(self, issue: Issue, body: str) -> None:
        """Rewrites the bot's part of a freshly read `issue`. The title is people's to change."""
        before, start, rest = issue.body.partition(marker(self.key))
        _, end, after = rest.partition(_END)
        if start and end:
            whole = f"{before}{self._part(body)}{after}"
        else:
            # Someone has removed a marker, so there is no telling which words are theirs.
            kept = issue.body.replace(marker(self.key), "").replace(_END, "")
            whole = f"{self._part(body)}\n\n{kept}"
        if whole.replace("\r\n", "\n").strip() != issue.body.replace("\r\n", "\n").strip():
            self.ctx.github.issues.update(issue.number, body=whole)

    def close(self, issue: Issue, farewell: str) -> None:
        """Says why in a comment, which notifies those who follow it."""
        if issue.is_open:
            self.ctx.reply(issue.number, f"{self.key}:closed", farewell)
            self.ctx.github.issues.update(issue.number, state="closed")

    def _part(self, body: str) -> str:
        return f"{marker(self.key)}\n{shorten(redact(body), _OWN_LIMIT)}\n{_END}"
