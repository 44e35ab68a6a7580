"""Sorts a release's changes into the sections of its notes."""

from collections.abc import Iterable, Mapping, Sequence

from bot.config.releases import Changelog, Exclusions
from bot.model.commits import Commit
from bot.model.pulls import Pull
from bot.model.releases import Change, Notes
from bot.policy import ghstack
from bot.policy.releases import messages


def describe(commits: Sequence[Commit], pulls: Mapping[str, Pull]) -> list[Change]:
    """One change for each pull request. `pulls` is by commit id, and empty without GitHub."""
    changes: dict[object, Change] = {}
    for commit in commits:
        if pull := pulls.get(commit.sha):
            change = Change(pull.title, pull.number, commit.sha, pull.author, pull.author, pull.labels)
        else:
            own = messages.pull_number(commit.message), commit.author.name
            number, author = ghstack.original_author(commit.message) or own
            change = Change(messages.title(commit.message), number, commit.sha, author)
        changes.setdefault(change.number or commit.sha, change)
    return list(changes.values())


def arrange(changes: Iterable[Change], changelog: Changelog, label_prefix: str) -> Notes:
    sections: dict[str, list[Change]] = {category.title: [] for category in changelog.categories}
    unlabelled = []
    prefix = label_prefix.casefold()
    for change in changes:
        own = [label for label in change.labels if label.casefold().startswith(prefix)]
        topics = [label[len(prefix) :].strip() for label in own]
        if "none" in map(str.casefold, topics) or _is_excluded(change, changelog.exclude):
            continue
        # A catch-all takes only labelled changes: the rest must be seen, and sorted by a person.
        section = (
            _category(change, own, changelog)
            or _category(change, change.labels, changelog)
            or (own and (_category(change, ["*"], changelog) or topics[0] or own[0]))
        )
        if section:
            sections.setdefault(section, []).append(change)
        else:
            unlabelled.append(change)
    return Notes({title: tuple(listed) for title, listed in sections.items() if listed}, tuple(unlabelled))


def _category(change: Change, labels: Iterable[str], changelog: Changelog) -> str | None:
    for category in changelog.categories:
        if _share(labels, category.labels) and not _is_excluded(change, category.exclude):
            return category.title
    return None


def _is_excluded(change: Change, exclusions: Exclusions) -> bool:
    logins = [change.login, change.login.removesuffix("[bot]")] if change.login else []
    return _share(change.labels, exclusions.labels) or _share(logins, exclusions.authors)


def _share(one: Iterable[str], other: Iterable[str]) -> bool:
    return not {name.casefold() for name in one}.isdisjoint(name.casefold() for name in other)
