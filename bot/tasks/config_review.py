"""Reports configuration that is broken, or that a pull request would break."""

from collections.abc import Iterator, Sequence
from typing import Any

from bot.comments.lifecycle import config_check, config_is_broken, would_break_config
from bot.config.reading import ConfigFile
from bot.model.errors import InputError
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.store.repositories import Repositories
from bot.tasks.checks import publish_check
from bot.tasks.configuration import read_good_text
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files

_ERRORS = Fact("configuration errors", dict[str, str])
_CHECKED = Fact("configuration checked", bool)

Files = Sequence[ConfigFile[Any]]


def publish_config_check(ctx: Context, pull: Pull, files: Files) -> None:
    if _CHECKED.get(ctx, pull.number, pull.head_sha):
        return
    if verdicts := _review(ctx, pull, files):
        publish_check(ctx, pull.head_sha, config_check(list(filter(None, verdicts.values()))))
    _CHECKED.put(ctx, pull.number, pull.head_sha, True)


def config_notices(ctx: Context, pull: Pull, files: Files) -> Iterator[Notice]:
    verdicts = _review(ctx, pull, files)
    if errors := list(filter(None, verdicts.values())):
        yield would_break_config(errors)
    elif not verdicts and (errors := _trunk_errors(ctx, files)):
        yield config_is_broken(errors)


def _trunk_errors(ctx: Context, files: Files) -> list[str]:
    for file in files:
        ctx.file(file)  # Reading a file is what records its error.
    return Repositories(ctx.db).config_errors(ctx.repo)


def _review(ctx: Context, pull: Pull, files: Files) -> dict[str, str]:
    """For each of `files` that the pull request changes, its error, or empty text."""

    def read_each() -> dict[str, str]:
        changed = changed_files(ctx, pull)
        touched = [file for file in files if file.path in changed.paths or not changed.complete]
        return {file.path: _error(ctx, file, pull.head_sha) for file in touched}

    return _ERRORS.recall(ctx, pull.number, (pull.head_sha, pull.base_ref), read_each)


def _error(ctx: Context, file: ConfigFile[Any], sha: str) -> str:
    try:
        read_good_text(file, ctx.github, sha)
    except InputError as error:
        return str(error)
    return ""
