"""Where `lamplighter release` reads from: a local clone, or GitHub."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from bot.app import App
from bot.cli.pick import find_trunk
from bot.config.reading import decode
from bot.config.schema import CONFIG, Config
from bot.features.shipping.model import WORKFLOW_LOGIN
from bot.git.files import read_bytes
from bot.git.process import GitError
from bot.git.repository import GitRepository
from bot.github.errors import GitHubError, NotFound
from bot.model.commits import Commit
from bot.model.errors import InputError
from bot.model.work import Priority, Work
from bot.settings import load_settings
from bot.tasks.context import Context


@contextmanager
def on_github(repo: str, *, writing: bool = False) -> Iterator[Context]:
    """Works without the server and its database. The mirror is cached, so only the first run clones."""
    if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repo, re.ASCII):
        raise InputError(f"--github takes OWNER/NAME, not {repo!r}")
    given = load_settings()
    token = given.token.get_secret_value() if given.token else None
    token = token or os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or None
    # A workflow's token cannot ask who it is, nor can a reader without one.
    is_nameless = token is None or token.startswith("ghs_")
    with tempfile.TemporaryDirectory(prefix="lamplighter-") as scratch:
        settings = load_settings(
            token=token,
            login=given.login or (WORKFLOW_LOGIN if is_nameless else None),
            data_dir=Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lamplighter"),
            database_url=f"sqlite:///{scratch}/release.db",
            shadow=not writing,
        )
        if writing:
            settings.require_credentials()
        with closing(App(settings)) as app:
            ctx = Context(app.services, Work("release", repo, {}, priority=Priority.COMMAND))
            try:
                ctx.refresh_repository()
            except NotFound:
                raise InputError(f"{repo} is not a repository that these credentials can see") from None
            except GitHubError as error:
                raise click.ClickException(str(error)) from None
            click.echo(f"Reading {repo}…", err=True)
            try:
                yield ctx
            except (GitHubError, GitError) as error:
                raise click.ClickException(str(error)) from None


@contextmanager
def in_clone(directory: Path | None, trunk: str | None) -> Iterator[tuple[GitRepository, Commit]]:
    """The clone and the tip of its trunk."""
    repository = GitRepository.discover(directory or Path())
    if repository.is_shallow():
        raise InputError("this clone is shallow, so history is missing: run `git fetch --unshallow`")
    tip = find_trunk(repository, trunk)
    if tip is None:
        raise InputError("this clone has no main or master branch: name its trunk with --trunk")
    try:
        yield repository, tip
    except GitError as error:
        raise InputError(f"git could not read the clone: {error}") from None


def config_in(repository: GitRepository, trunk: Commit) -> Config:
    if repository.read(trunk.sha, CONFIG.path) is None:
        return Config()
    return CONFIG.parse(decode(read_bytes(repository, trunk.sha, CONFIG.path), CONFIG.path), CONFIG.path)
