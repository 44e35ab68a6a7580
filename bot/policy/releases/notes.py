"""Sorts a release's changes into the sections of its notes."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence

from bot.config.releases import Changelog, Exclusions, NotesCategory
from bot.model.commits import Commit, Person
from bot.model.pulls import Pull
from bot.model.releases import Change, Notes
from bot.policy import ghstack
from bot.policy.releases import messages

_BREAKING = re.compile(r"(?<!non-)\bbreaking\b|\bsemver[ _/:-]*major\b", re.IGNORECASE)
_NO_REPLY = re.compile(r"(?:\d+\+)?([\w-]+)@users\.noreply\.")


def describe(
    commits: Sequence[Commit],
    pulls: Mapping[str, Pull],
    *,
    bots: Collection[str] = (),
    earlier_authors: Container[str] | None = None,
) -> list[Change]:
    """One change for each pull request. `pulls` is by commit id, and empty without GitHub.

    `bots` are accounts that land other people's work. Without `earlier_authors`, nobody is a newcomer.
    """
    changes: dict[object, Change] = {}
    everyone = [person for commit in commits for person in _people(commit, bots)]
    usual = _usual_names(everyone)
    for commit in commits:
        pull, people = pulls.get(commit.sha), _people(commit, bots)
        number = messages.pull_number(commit.message)
        credited = ghstack.original_author(commit.message)
        login: str | None
        if pull and not (_is_bot(pull.author, bots) and (people or credited)):
            name, login = pull.author, pull.author
        # Without GitHub everyone else goes by name, and a login would list this person twice.
        elif credited and (pull or people[:1] in ([], [commit.author])):
            name, login = credited[1], credited[1] if pull else None
        else:
            logins = (found[1] for person in people if pull and (found := _NO_REPLY.match(person.email)))
            name, login = (people or [commit.author])[0].name, next(logins, None)
        known_as = (name, *(part for person in people for part in (person.name, person.email)))
        if login is None:
            namesake = next((one for one in (*people, *everyone) if one.name == name), None)
            name = usual.get(namesake.email.casefold(), name) if namesake else name
        change = Change(
            pull.title if pull else messages.title(commit.message),
            pull.number if pull else credited[0] if credited else number,
            commit.sha,
            name,
            login,
            pull.labels if pull else (),
            is_first=earlier_authors is not None
            and not any(one.casefold() in earlier_authors for one in known_as),
            by_bot=_is_bot(name, bots),
        )
        changes.setdefault(change.number or commit.sha, change)
    return list(changes.values())


def names_nobody(commit: Commit, bots: Collection[str]) -> bool:
    return not (_people(commit, bots) or ghstack.original_author(commit.message))


def _usual_names(people: Iterable[Person]) -> dict[str, str]:
    """By address. Someone who signs in several ways is one contributor, under their commonest name."""
    signed = Counter((one.email.casefold(), one.name) for one in people if one.email)
    return {address: name for (address, name), _ in reversed(signed.most_common())}


def _people(commit: Commit, bots: Collection[str]) -> list[Person]:
    """Its author, under each address that it gives. A bot's commit names them as a co-author."""
    named = [
        one for one in (commit.author, *messages.co_authors(commit.message)) if not _is_bot(one.name, bots)
    ]
    return [one for one in named if one.name == named[0].name]


def _is_bot(name: str, bots: Collection[str]) -> bool:
    return name.endswith("[bot]") or _share([name], bots)


def arrange(changes: Iterable[Change], changelog: Changelog, label_prefix: str) -> Notes:
    sections: dict[str, list[Change]] = {category.title: [] for category in changelog.categories}
    unlabelled = []
    counted = [change for change in changes if not _is_excluded(change, changelog.exclude)]
    prefix = label_prefix.casefold()
    for change in counted:
        own = [label for label in change.labels if label.casefold().startswith(prefix)]
        topics = [label[len(prefix) :].strip() for label in own]
        fitting = _categories(change, change.labels, changelog)
        breaking = [one for one in fitting if any(map(_BREAKING.search, (one.title, *one.labels)))]
        if "none" in map(str.casefold, topics) and not breaking:
            continue
        # A notes label is a choice of topic, so it wins over another topic's label, such as a module's.
        chosen = [one for one in fitting if _share(own, one.labels) or not _is_topic(one, prefix)]
        # A catch-all takes only labelled changes: the rest must be seen, and sorted by a person.
        found = breaking or chosen or fitting or (_categories(change, ["*"], changelog) if own else [])
        if found or own:
            sections.setdefault(found[0].title if found else topics[0] or own[0], []).append(change)
        else:
            unlabelled.append(change)
    listed = {title: tuple(some) for title, some in sections.items() if some}
    return Notes(listed, tuple(unlabelled), _contributors(counted))


def _contributors(changes: Sequence[Change]) -> tuple[Change, ...]:
    """By name. Someone is new only if none of their changes shows otherwise."""
    people: dict[str, Change] = {}
    for change in sorted(changes, key=lambda change: change.is_first):
        if not change.by_bot:
            people.setdefault((change.login or change.author).casefold(), change)
    return tuple(people[name] for name in sorted(people))


def _is_topic(category: NotesCategory, prefix: str) -> bool:
    return any(label.casefold().startswith(prefix) for label in category.labels)


def _categories(change: Change, labels: Sequence[str], changelog: Changelog) -> list[NotesCategory]:
    """In the file's order."""
    return [
        category
        for category in changelog.categories
        if _share(labels, category.labels) and not _is_excluded(change, category.exclude)
    ]


def _is_excluded(change: Change, exclusions: Exclusions) -> bool:
    logins = [change.login, change.login.removesuffix("[bot]")] if change.login else []
    return _share(change.labels, exclusions.labels) or _share(logins, exclusions.authors)


def _share(one: Iterable[str], other: Iterable[str]) -> bool:
    return not {name.casefold() for name in one}.isdisjoint(name.casefold() for name in other)
