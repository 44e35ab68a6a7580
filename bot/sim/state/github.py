"""The whole of one GitHub: its clock, accounts and repositories."""

import secrets
import shutil
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from bot.sim.state.accounts import App, Installation, Token, User
from bot.sim.state.agenda import Agenda
from bot.sim.state.base import Files, Json, atomic
from bot.sim.state.replica import Replica
from bot.sim.state.repository import Repository
from bot.sim.state.traffic import Download, Faults, Limits, LoggedRequest
from bot.sim.state.webhooks import Webhooks


class GitHub:
    def __init__(self, url: str, directory: Path) -> None:
        self.url = url
        self.api_url = url
        """The base of API links in replies and webhooks; it follows the prefix that clients use."""
        self.directory = directory
        self._ahead = timedelta()
        self.repositories: dict[str, Repository] = {}
        self.webhooks = Webhooks(self)
        self.reset()

    @atomic
    def reset(self) -> None:
        """Forget everything, as if just started."""
        self.discard()
        self.api_url = self.url
        self.use_real_time()
        self._ids = count(1001)
        self.users: dict[str, User] = {}
        self.tokens: dict[str, Token] = {}
        self.teams: dict[str, list[User]] = {}
        self.apps: list[App] = []
        self.installations: list[Installation] = []
        self.manifest_codes: dict[str, App] = {}
        self.downloads: dict[str, Download] = {}
        self.requests: list[LoggedRequest] = []
        self.enterprise_server = False
        """Whether to refuse what only github.com knows."""
        self.faults = Faults()
        self.agenda = Agenda(self.now)
        self.replica = Replica(self.now)
        self.cancel_seconds = 0.0
        self.limits = Limits(self.now)
        self.webhooks = Webhooks(self)
        self.actions_app = self.create_app("github-actions", owner="github")
        for permission in ("administration", "members", "workflows"):
            del self.actions_app.permissions[permission]
        self.app = self.create_app("lamplighter", owner="lamplighter-dev")

    def discard(self) -> None:
        self.webhooks.disconnect()
        for repository in self.repositories.values():
            repository.objects.close()
        self.repositories = {}
        self.former_names: dict[str, Repository] = {}
        shutil.rmtree(self.directory, ignore_errors=True)

    def payload(self, facts: Json) -> Json:
        """A webhook's body, from the objects that it is about. The server shows them as GitHub does."""
        return facts

    def now(self) -> datetime:
        return (self.clock() + self._ahead).replace(microsecond=0)

    def advance(self, seconds: float) -> None:
        """What is on the agenda meanwhile happens at its own time."""
        end = self._ahead + timedelta(seconds=seconds)
        while (soonest := self.agenda.soonest) and (step := self._ahead + (soonest - self.now())) <= end:
            self._ahead = max(self._ahead, step)
            self.agenda.catch_up()
        self._ahead = end

    @atomic
    def lag(self, reads: float = 3, cancels: float = 20) -> None:
        """From now on reads are this many seconds behind writes, and a cancel by the API takes this many."""
        self.cancel_seconds = cancels
        self.replica.fall_behind(
            reads, (one for repo in self.repositories.values() for one in repo.contents())
        )

    def use_real_time(self) -> None:
        self.clock: Callable[[], datetime] = lambda: datetime.now(UTC)
        self._ahead = timedelta()

    def next_id(self) -> int:
        return next(self._ids)

    @atomic
    def user(self, who: "str | User", type: str = "User") -> User:
        """The account of that name, made on first use."""
        if isinstance(who, User):
            return who
        if who.lower() not in self.users:
            self.users[who.lower()] = User(self.next_id(), who, "Bot" if who.endswith("[bot]") else type)
        return self.users[who.lower()]

    @atomic
    def token(self, login: str, *, fine_grained: bool = False) -> str:
        """A user's personal token."""
        user = self.user(login)
        for token in self.tokens.values():
            if token.user is user and token.installation is None and token.fine_grained == fine_grained:
                return token.value
        token = Token(f"{'github_pat' if fine_grained else 'ghp'}_{secrets.token_hex(18)}", user)
        self.tokens[token.value] = token
        return token.value

    @atomic
    def installation_token(self, installation: Installation) -> Token:
        value = f"ghs_{secrets.token_hex(18 + len(self.tokens) % 20)}"
        self.tokens[value] = Token(value, installation.app.bot, installation, self.now() + timedelta(hours=1))
        return self.tokens[value]

    def workflow_token(self, repository: Repository) -> str:
        """A `GITHUB_TOKEN`. All of one repository's share its hourly requests."""
        return self.installation_token(repository.workflow_installation).value

    @atomic
    def expire_tokens(self) -> None:
        """End every installation token now, sooner than its holder was told."""
        for token in self.tokens.values():
            if token.installation:
                token.expires_at = self.now()

    def team(self, name: str, members: Iterable[str]) -> None:
        """Set the members of the team `organisation/slug`."""
        self.teams[name.lower()] = [self.user(member) for member in members]

    @atomic
    def create_app(self, slug: str, owner: str) -> App:
        bot = self.user(f"{slug}[bot]")
        bot.app = App(self.next_id(), slug, self.user(owner, "Organization"), bot, self.now())
        self.apps.append(bot.app)
        return bot.app

    @atomic
    def create_repository(
        self,
        full_name: str,
        files: Files | None = None,
        *,
        private: bool = False,
        default_branch: str = "main",
        installed: bool = True,
        empty: bool = False,
    ) -> Repository:
        """A repository with one commit, a `maintainer` and a past `contributor`. It sends no webhook."""
        owner, name = full_name.split("/")
        repository = Repository(self, self.user(owner, "Organization"), name, default_branch, private)
        repository.grant("maintainer", "maintain")
        repository.grant("contributor", "read")
        repository.contributors.add(self.user("contributor"))
        with self.webhooks.muted():
            if not empty:
                repository.commit({"README.md": f"# {name}\n", **(files or {})}, message="Start the project")
            if installed:
                self.install(repository)
        return repository

    @atomic
    def rename(self, repository: Repository, full_name: str) -> None:
        """Or transfer it, to an owner who has the App. The old name redirects until another takes it."""
        owner, name = full_name.split("/")
        before, former_owner = repository.name, repository.owner
        self.former_names[repository.full_name.lower()] = self.repositories.pop(repository.full_name.lower())
        self.repositories[full_name.lower()] = repository
        repository.owner, repository.name = self.user(owner, "Organization"), name
        repository.full_name = full_name
        event: Json = {"action": "renamed", "changes": {"repository": {"name": {"from": before}}}}
        if repository.owner is not former_owner:
            with self.webhooks.muted():
                self.install(repository)
            event = {"action": "transferred", "changes": {"owner": {"from": {}}}}
        repository.emit("repository", self.user("maintainer"), lambda: event)

    @atomic
    def install(self, repository: Repository, app: App | None = None) -> Installation:
        """Install an App, which becomes `self.app`: the one that webhooks go to."""
        self.app = app or self.app
        known = [i for i in self.installations if i.app is self.app and i.account is repository.owner]
        installation = known[0] if known else Installation(self.next_id(), self.app, repository.owner)
        repository.installation = installation
        if known:
            self._announce_change(installation, added=[repository], removed=[])
        else:
            self.installations.append(installation)
            payload = {
                "action": "created",
                "installation": installation,
                "repositories": [repository],
            }
            self.webhooks.send("installation", payload, self.user("maintainer"))
        return installation

    @atomic
    def uninstall(self, repository: Repository) -> None:
        installation, repository.installation = repository.installation, None
        if installation:
            self._announce_change(installation, added=[], removed=[repository])

    def _announce_change(
        self, installation: Installation, added: list[Repository], removed: list[Repository]
    ) -> None:
        payload = {
            "action": "added" if added else "removed",
            "installation": installation,
            "repository_selection": "selected",
            "repositories_added": added,
            "repositories_removed": removed,
            "requester": None,
        }
        self.webhooks.send("installation_repositories", payload, self.user("maintainer"))
