"""GitHub Releases."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from bot.sim.state.accounts import User
from bot.sim.state.base import atomic, capped, invalid

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

_MAX_BODY = 125_000


@dataclass(eq=False)
class Release:
    repository: Repository
    id: int
    author: User
    created_at: datetime
    tag_name: str
    target_commitish: str
    name: str | None = None
    body: str | None = None
    draft: bool = True
    prerelease: bool = False
    published_at: datetime | None = None

    @property
    def slug(self) -> str:
        return f"untagged-{self.id:020x}" if self.draft else self.tag_name

    @property
    def html_url(self) -> str:
        return f"{self.repository.html_url}/releases/tag/{self.slug}"

    @atomic
    def edit(self, *, by: str | User = "maintainer", **changes: Any) -> None:
        """Publishing creates the tag if it is missing. A tag that exists is never moved."""
        repository, wanted = self.repository, vars(self) | changes
        capped(wanted["body"], _MAX_BODY, "body")
        tag, target = wanted["tag_name"], repository.refs.resolve(wanted["target_commitish"])
        if target is None and tag not in repository.tags:
            raise invalid("target_commitish is invalid")
        if not wanted["draft"]:
            if any(one.tag_name == tag and not one.draft for one in repository.releases if one is not self):
                raise invalid("tag_name already_exists")
            if tag not in repository.tags:
                repository.move(f"refs/tags/{tag}", target, by)
        vars(self).update(changes)
        self.published_at = None if self.draft else self.published_at or repository.github.now()
