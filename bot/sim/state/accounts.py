"""Users, Apps, their installations and tokens."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.sim.state.base import Json

ROLES = ("none", "read", "triage", "write", "maintain", "admin")

EVERY_PERMISSION = {
    **dict.fromkeys(("actions", "checks", "contents", "issues", "pull_requests", "statuses"), "write"),
    **dict.fromkeys(("administration", "members", "merge_queues", "metadata"), "read"),
    "workflows": "write",
}
EVERY_EVENT = (
    "check_run",
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "push",
    "status",
    "workflow_job",
    "workflow_run",
)


@dataclass(eq=False)
class User:
    id: int
    login: str
    type: str = "User"
    app: "App | None" = field(default=None, repr=False)

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.example.com"

    def __str__(self) -> str:
        return self.login


@cache
def _signing_key(slug: str) -> rsa.RSAPrivateKey:
    """One key per App name and process: making one costs more than most tests."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass(eq=False)
class App:
    id: int
    slug: str
    owner: User
    bot: User
    created_at: datetime
    permissions: dict[str, str] = field(default_factory=lambda: dict(EVERY_PERMISSION))
    events: list[str] = field(default_factory=lambda: list(EVERY_EVENT))
    manifest: Json = field(default_factory=dict)

    @property
    def client_id(self) -> str:
        return f"Iv1.{self.id:016x}"

    @property
    def private_key(self) -> str:
        pem = _signing_key(self.slug).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        return pem.decode()

    @property
    def public_key(self) -> rsa.RSAPublicKey:
        return _signing_key(self.slug).public_key()


@dataclass(eq=False)
class Installation:
    id: int
    app: App
    account: User


@dataclass(eq=False)
class Token:
    """A personal token, or an installation's."""

    value: str
    user: User
    installation: Installation | None = None
    expires_at: datetime | None = None

    @property
    def fine_grained(self) -> bool:
        return self.value.startswith("github_pat_")

    def grants(self, permission: str, level: str) -> bool:
        if self.installation is None:
            return True
        return self.installation.app.permissions.get(permission) in (level, "write")
