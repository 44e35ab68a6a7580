"""What a pull request to a release branch says that it picks."""

import re
from collections.abc import Iterable

from bot.config.releases import ReleaseConfig
from bot.model.pulls import Pull
from bot.policy.releases import messages

_PICK_BRANCH = re.compile(r"(?:cherry-)?pick-(\d{1,9})-")
_BOTS_BRANCH = re.compile(r"cherry-pick-\d+(?:-take-\d+)?-onto-.+")
_HINT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def picked_pulls(pull: Pull) -> tuple[int, ...]:
    """The trunk pull requests, by its title, its description or else its branch. Prerequisites come last."""
    repo = "/".join(pull.html_url.split("/")[-4:-2])
    described = messages.declared_picks(f"{pull.title}\n{_HINT.sub('', pull.body)}", repo)
    numbers = [*messages.cited_pulls(pull.title), *described]
    if not numbers and (named := _PICK_BRANCH.match(pull.head_ref)):
        numbers.append(int(named[1]))
    return tuple(number for number in dict.fromkeys(numbers) if number != pull.number)


def is_bots_pick(pull: Pull) -> bool:
    """By its branch, which unlike its labels and description nobody can edit."""
    return not pull.from_fork and bool(_BOTS_BRANCH.fullmatch(pull.head_ref))


def claims_of(pulls: Iterable[Pull]) -> dict[str, tuple[int, ...]]:
    """By the commit that each was merged as. A squash keeps little of what its pull request said."""
    return {
        pull.merge_commit: picked for pull in pulls if pull.merge_commit and (picked := picked_pulls(pull))
    }


def notes_labels(pull: Pull, config: ReleaseConfig) -> list[str]:
    return [name for name in pull.labels if name.casefold().startswith(config.notes_label_prefix.casefold())]


def has_conflict_label(pull: Pull, config: ReleaseConfig) -> bool:
    return config.conflict_label.casefold() in map(str.casefold, pull.labels)
