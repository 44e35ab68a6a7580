"""Reactions to comments."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from bot.github.api import Api
from bot.github.errors import NotFound
from bot.github.payloads import Json, login, moment


@dataclass(frozen=True, slots=True)
class Reaction:
    id: int
    author: str
    content: str
    created_at: datetime

    @property
    def by_bot(self) -> bool:
        return self.author.endswith("[bot]")


class Reactions:
    def __init__(self, api: Api) -> None:
        self._api = api

    def on(self, comment_id: int) -> list[Reaction]:
        """None if the comment is deleted."""
        with suppress(NotFound):
            return [_parse(data) for data in self._api.pages(f"issues/comments/{comment_id}/reactions")]
        return []

    def add(self, comment_id: int, content: str) -> tuple[Reaction | None, bool]:
        """The bot's reaction, and whether this call made it. None in shadow mode."""
        data, is_new = self._api.create(f"issues/comments/{comment_id}/reactions", {"content": content})
        return _parse(data) if data else None, is_new

    def remove(self, comment_id: int, reaction_id: int) -> None:
        with suppress(NotFound):
            self._api.write("DELETE", f"issues/comments/{comment_id}/reactions/{reaction_id}")


def _parse(data: Json) -> Reaction:
    return Reaction(data["id"], login(data.get("user")), data["content"], moment(data["created_at"]))
