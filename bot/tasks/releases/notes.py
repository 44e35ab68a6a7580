"""Writes a release's notes from git, and from GitHub's pull requests where there is access to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.config.releases import CHANGELOG, Changelog, ReleaseConfig
from bot.git.authors import with_real_authors
from bot.git.changes import earlier_authors, new_changes, previous_release
from bot.git.names import is_ref_name
from bot.git.repository import GitRepository
from bot.model.commits import Commit
from bot.model.releases import Notes
from bot.policy.releases.notes import arrange, describe, names_nobody
from bot.policy.releases.pick_pulls import claims_of
from bot.policy.releases.versions import VERSION_TAG_PREFIXES, release_tags, title_version
from bot.tasks.context import Context
from bot.tasks.origins import pulls_behind
from bot.tasks.releases.tracker import branch_for


@dataclass(frozen=True, slots=True)
class _Span:
    tip: str
    since: str | None
    start: str | None
    """The commit that `since` names."""


def notes_on_github(ctx: Context, ref: str, since: str | None) -> tuple[Notes, str | None]:
    """With the release that they start from."""
    config = ctx.config.release
    with ctx.mirror() as mirror:
        branches = [f"refs/heads/{name}" for name in (ref, since) if name and is_ref_name(name)]
        mirror.fetch_refs([], [*branches, *VERSION_TAG_PREFIXES])
        trunk = mirror.fetch_branch(ctx.repository.default_branch)
        span = _span(mirror, ref, since)
        versions = filter(None, (title_version(name) for name in (ref, span.since) if name))
        bases = sorted({branch_for(ctx, version) for version in versions})
        claims = claims_of(pull for base in bases for pull in ctx.github.pulls.where("closed", base=base))
        commits, known = _changes(mirror, span, trunk, config, claims)
    bots = (*ctx.config.commands.mentions, ctx.github.login)
    changes = describe(commits, pulls_behind(ctx, commits), bots=bots, earlier_authors=known)
    return arrange(changes, ctx.file(CHANGELOG), config.notes_label_prefix), span.since


def notes_in_clone(
    repository: GitRepository,
    ref: str,
    since: str | None,
    trunk: str,
    config: ReleaseConfig,
    bots: Sequence[str],
) -> tuple[Notes, str | None]:
    span = _span(repository, ref, since)
    commits, known = _changes(repository, span, trunk, config, {})
    commits = with_real_authors(repository, commits, [span.tip, trunk], lambda one: names_nobody(one, bots))
    changes = describe(commits, {}, bots=bots, earlier_authors=known)
    return arrange(changes, Changelog(), config.notes_label_prefix), span.since


def _span(repository: GitRepository, ref: str, since: str | None) -> _Span:
    tip = repository.named(ref).sha
    tags = release_tags(repository.refs("refs/tags"), None)
    since = since or previous_release(repository, tip, tags, title_version(ref))
    return _Span(tip, since, repository.named(since).sha if since else None)


def _changes(
    repository: GitRepository,
    span: _Span,
    trunk: str,
    config: ReleaseConfig,
    claims: Mapping[str, Sequence[int]],
) -> tuple[list[Commit], frozenset[str] | None]:
    commits = new_changes(repository, span.tip, span.start, trunk, claims, config.is_release_only)
    return commits, earlier_authors(repository, span.start) if span.start else None
