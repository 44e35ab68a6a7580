"""Keeps each configuration file's last good version in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar, cast

from bot.config.reading import ConfigFile, decode
from bot.github.client import GitHub
from bot.model.errors import InputError
from bot.store.repositories import Repositories, StoredFile, Watched

T = TypeVar("T")

_VERSIONS_TRIED = 20


def load_file(file: ConfigFile[T], watched: Watched, github: GitHub, store: Repositories) -> T:
    repo, branch = watched.repository.name, watched.repository.default_branch
    stored = store.file(repo, file.path)
    if stored is None or stored.generation < watched.config_generation:
        try:
            stored = StoredFile(watched.config_generation, read_good_text(file, github, branch), None)
        except InputError as error:
            last_good = stored.last_good if stored else _last_good_in_history(file, github, branch)
            stored = StoredFile(watched.config_generation, last_good, str(error))
        store.save_file(repo, file.path, stored)
    return cast(T, _parse(file, stored.last_good))


def read_good_text(file: ConfigFile[Any], github: GitHub, ref: str) -> str:
    """The file's text at `ref`, empty if it is absent. Raises `InputError` if it is unusable."""
    text = decode(github.contents.file(file.path, ref) or b"", file.path)
    _parse(file, text)
    return text


@dataclass(frozen=True)
class Review:
    error: str | None = None
    left_out: Sequence[str] = ()


def review_file(file: ConfigFile[Any], github: GitHub, ref: str) -> Review:
    try:
        return Review(left_out=file.left_out(_parse(file, read_good_text(file, github, ref))))
    except InputError as error:
        return Review(str(error))


def _last_good_in_history(file: ConfigFile[Any], github: GitHub, branch: str) -> str:
    """With nothing stored, the defaults might allow what the file forbade before it broke."""
    for commit in github.contents.commits(branch, _VERSIONS_TRIED, path=file.path):
        try:
            return read_good_text(file, github, commit.sha)
        except InputError:
            continue
    return ""


@lru_cache(maxsize=256)
def _parse(file: ConfigFile[Any], text: str) -> object:
    return file.parse(text, file.path)
