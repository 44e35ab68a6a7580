"""Reads `flaky-rules.json`, which may live in another repository."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from bot.comments.lifecycle import config_left_out
from bot.config.flaky_rules import FLAKY_RULES, FlakyRules
from bot.config.reading import decode
from bot.config.triage import FlakyRulesSource
from bot.github.client import GitHub
from bot.github.errors import GitHubError, NotInstalled
from bot.model.errors import InputError
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.snapshots import FlakyRule
from bot.store.repositories import Repositories, StoredFile
from bot.tasks.context import Context


def flaky_rules(ctx: Context) -> tuple[FlakyRule, ...]:
    source, repository = ctx.config.triage.flaky_rules, ctx.repository
    rules = ctx.file(FLAKY_RULES) if source == FlakyRulesSource() else _shared_rules(ctx, source)
    home = repository.html_url.removesuffix(repository.name) + (source.repository or repository.name)
    branch = source.branch or ("HEAD" if source.repository else repository.default_branch)
    return tuple(replace(rule, url=f"{home}/blob/{branch}/{source.path}") for rule in rules)


def shared_rules_notices(ctx: Context, pull: Pull) -> Iterator[Notice]:
    """The file in its usual place is reported with the rest of the configuration."""
    source = ctx.config.triage.flaky_rules
    if source != FlakyRulesSource() and (left_out := _shared_rules(ctx, source).left_out):
        yield config_left_out(left_out, named_by="doctor")  # `check-config` reads only the usual place.


def read_rules(github: GitHub, source: FlakyRulesSource) -> FlakyRules:
    return _parse(read_rules_text(github, source), _where(source, github.api.repo))


def read_rules_text(github: GitHub, source: FlakyRulesSource) -> str:
    """Raises `InputError` if it is unusable. A file that was asked for by name must exist."""
    where = _where(source, github.api.repo)
    try:
        content = github.contents.file(source.path, source.branch, repo=source.repository)
    except NotInstalled:
        raise
    except GitHubError as error:
        raise InputError(f"{where}: {error.message}") from None
    if content is None:
        raise InputError(f"{where}: no such file on {source.branch or 'its default branch'}, or no access")
    text = decode(content, where)
    _parse(text, where)
    return text


def _where(source: FlakyRulesSource, repo: str) -> str:
    return f"{source.repository or repo}/{source.path}"


@lru_cache(maxsize=16)
def _parse(text: str, where: str) -> FlakyRules:
    return FLAKY_RULES.parse(text, where)


def _shared_rules(ctx: Context, source: FlakyRulesSource) -> FlakyRules:
    return _parse(_last_good_text(ctx, source), _where(source, ctx.repo))


def _last_good_text(ctx: Context, source: FlakyRulesSource) -> str:
    store, generation = Repositories(ctx.db), ctx.watched.config_generation
    stored = store.file(ctx.repo, source.stored_as)
    if stored and stored.generation >= generation:
        return stored.last_good
    try:
        fresh = StoredFile(generation, read_rules_text(ctx.github, source), None)
    except InputError as error:
        fresh = StoredFile(generation, stored.last_good if stored else "", str(error))
    store.save_file(ctx.repo, source.stored_as, fresh)
    return fresh.last_good
