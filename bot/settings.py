"""What the operator sets: `LAMPLIGHTER_*` environment variables, or a `.env` file."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.model.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LAMPLIGHTER_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    github_url: str = "https://api.github.com"
    """The REST API's address. On Enterprise Server, `https://HOST/api/v3`."""
    app_id: int | None = None
    """The GitHub App's id."""
    private_key: SecretStr | None = None
    """The App's private key, as PEM text."""
    private_key_file: Path | None = None
    """A file that holds the App's private key."""
    token: SecretStr | None = None
    """An access token, used when no App is set."""
    login: str | None = None
    """The account behind the token, when the token cannot ask who it is."""
    fork_token: SecretStr | None = None
    """A machine user's token, for pushing rebases to forks."""
    webhook_secret: SecretStr | None = None
    """The secret that GitHub signs webhooks with. Required to serve."""
    data_dir: Path = Path("lamplighter-data")
    """Where git mirrors and the default database live."""
    database_url: SecretStr | None = None
    """A SQLite or PostgreSQL URL. By default, a SQLite file in the data directory."""
    public_url: str | None = None
    """Where people reach this server. Status comments link to the dashboard there."""
    dashboard_token: SecretStr | None = None
    """Opens private repositories' pages and the operations page. Without it they stay closed."""
    shadow: bool = False
    """Compute everything, write nothing to GitHub, and record what would have been written."""
    serverless: bool = False
    """Set by `handle-event`: nothing is remembered after this event, so nothing can wait."""
    workers: int = Field(default=6, ge=1, le=64)
    """How many tasks one process runs at once."""
    takeover_seconds: float = Field(default=30, gt=0, le=3600)
    """On PostgreSQL, how long a process may be silent before others take over its work."""
    content_per_minute: int = Field(default=80, ge=10)
    """How many writes GitHub allows an installation in a minute. Enterprise Server may allow more."""
    content_per_hour: int = Field(default=500, ge=10)
    """How many writes GitHub allows an installation in an hour."""
    sweep_minutes: float = Field(default=15, gt=0, le=24 * 60)
    """How often everything is checked against GitHub, to repair lost webhooks."""
    retention_days: int = Field(default=90, ge=7, le=36500)
    """How long history is kept."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """How logs are written to standard error. `auto` is text on a terminal and JSON elsewhere."""

    @field_validator("github_url", "public_url")
    @classmethod
    def _http_address(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("https://", "http://")):
            raise ValueError("must start with https:// or http://")
        return url and url.rstrip("/")

    @field_validator("token", "fork_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        value = token.get_secret_value().strip() if token else None
        if value and not re.fullmatch(r"[!-~]+", value):
            raise ValueError("holds a space or a character that no token has")
        return SecretStr(value) if value else None

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data_dir / 'lamplighter.db'}"

    def app_key(self) -> str:
        if self.private_key:
            # Environments that hold one line a value often carry the key with escaped newlines.
            return self.private_key.get_secret_value().replace("\\n", "\n")
        if self.private_key_file is None:
            raise InputError(
                "LAMPLIGHTER_APP_ID needs LAMPLIGHTER_PRIVATE_KEY_FILE or LAMPLIGHTER_PRIVATE_KEY"
            )
        try:
            return self.private_key_file.read_text(errors="replace")
        except OSError as error:
            raise InputError(
                f"cannot read the private key {self.private_key_file}: {error.strerror}"
            ) from None

    def require_credentials(self) -> None:
        if self.app_id is None and self.token is None:
            raise InputError(
                "no GitHub credentials: set LAMPLIGHTER_APP_ID and LAMPLIGHTER_PRIVATE_KEY_FILE "
                "(`lamplighter setup` creates them), or LAMPLIGHTER_TOKEN"
            )

    def require_webhook_secret(self) -> bytes:
        if self.webhook_secret is None or not self.webhook_secret.get_secret_value().strip():
            raise InputError("LAMPLIGHTER_WEBHOOK_SECRET is not set; without it anyone could send commands")
        return self.webhook_secret.get_secret_value().encode()


def load_settings(**overrides: Any) -> Settings:
    """The environment's settings. Overrides that are None, as unset options are, do not count."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise InputError(f"LAMPLIGHTER_{str(first['loc'][0]).upper()}: {reason}") from None
    except UnicodeDecodeError:
        raise InputError(".env is not UTF-8 text; save it as UTF-8") from None
