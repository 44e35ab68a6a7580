"""One repository on GitHub."""

from bot.github.actions import Actions
from bot.github.api import Api, segment
from bot.github.checks import Checks
from bot.github.contents import Contents
from bot.github.issues import Issues
from bot.github.payloads import parse_repository
from bot.github.pulls import Pulls
from bot.model.pulls import Repository, Role

_ROLES = {"admin": Role.ADMIN, "maintain": Role.MAINTAIN, "write": Role.WRITE, "triage": Role.TRIAGE}


class GitHub:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.issues = Issues(api)
        self.pulls = Pulls(api)
        self.contents = Contents(api)
        self.actions = Actions(api)
        self.checks = Checks(api)

    @property
    def login(self) -> str:
        """The bot's own account."""
        return self.api.connection.credentials.login

    def token(self) -> str | None:
        return self.api.connection.credentials.token(self.api.repo)

    def repository(self) -> Repository:
        return parse_repository(self.api.get(""))

    def role(self, user: str) -> Role:
        """What the repository grants `user`. Never `CONTRIBUTOR`, which depends on the thread."""
        granted = self.api.find(f"collaborators/{segment(user)}/permission") or {}
        # `permission` folds triage into read, and `role_name` may be a custom role.
        return max(_ROLES.get(granted.get(key, ""), Role.ANYONE) for key in ("role_name", "permission"))

    def in_team(self, user: str, team: str) -> bool:
        """`team` is `organisation/slug`."""
        organisation, _, slug = team.partition("/")
        path = f"/orgs/{segment(organisation)}/teams/{segment(slug)}/memberships/{segment(user)}"
        return bool((self.api.find(path) or {}).get("state") == "active")
