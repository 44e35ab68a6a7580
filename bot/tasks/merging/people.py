"""Who may do what, asked of GitHub once for each run of a task."""

from functools import cache

from bot.github.client import GitHub
from bot.model.pulls import Role


class KnownPeople:
    def __init__(self, github: GitHub) -> None:
        self._role = cache(github.role)
        self._in_team = cache(github.in_team)

    def writes(self, user: str) -> bool:
        return self._role(user) >= Role.WRITE

    def in_team(self, user: str, team: str) -> bool:
        return self._in_team(user, team)
