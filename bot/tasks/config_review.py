"""Reports configuration that is broken, or that a pull request would break."""

from collections.abc import Iterator, Sequence
from typing import Any

from bot.comments.lifecycle import config_check, config_is_broken, config_left_out, would_break_config
from bot.config.reading import ConfigFile
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.store.repositories import Repositories
from bot.tasks.checks import publish_check
from bot.tasks.configuration import Review, review_file
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files

_REVIEWS = Fact("configuration reviews", list[Review])
_CHECKED = Fact("configuration checked", bool)

Files = Sequence[ConfigFile[Any]]


def publish_config_check(ctx: Context, pull: Pull, files: Files) -> None:
    if _CHECKED.get(ctx, pull.number, pull.head_sha):
        return
    if reviews := _review(ctx, pull, files):
        publish_check(ctx, pull.head_sha, config_check(_errors(reviews), _left_out(reviews)))
    _CHECKED.put(ctx, pull.number, pull.head_sha, True)


def config_notices(ctx: Context, pull: Pull, files: Files) -> Iterator[Notice]:
    if reviews := _review(ctx, pull, files):
        if errors := _errors(reviews):
            yield would_break_config(errors)
        left_out = _left_out(reviews)
    else:
        # This comes first, since reading a file is what records its error.
        left_out = [part for file in files for part in file.left_out(ctx.file(file))]
        if errors := Repositories(ctx.db).config_errors(ctx.repo):
            yield config_is_broken(errors)
    if left_out:
        yield config_left_out(left_out)


def _review(ctx: Context, pull: Pull, files: Files) -> list[Review]:
    """One for each of `files` that the pull request changes."""

    def read_each() -> list[Review]:
        changed = changed_files(ctx, pull)
        touched = [file for file in files if file.path in changed.paths or not changed.complete]
        return [review_file(file, ctx.github, pull.head_sha) for file in touched]

    return _REVIEWS.recall(ctx, pull.number, (pull.head_sha, pull.base_ref), read_each)


def _errors(reviews: Sequence[Review]) -> list[str]:
    return [review.error for review in reviews if review.error]


def _left_out(reviews: Sequence[Review]) -> list[str]:
    return [part for review in reviews for part in review.left_out]
