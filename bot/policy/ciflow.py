"""Which commits may run with secrets, which tags should exist, and which runs are no longer wanted."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.model.ci import Run
from bot.model.pulls import Pull

_TAG = re.compile(r"(ciflow/.+)/(\d{1,9})")


@dataclass(frozen=True, slots=True)
class TagPlan:
    move: tuple[str, ...] = ()
    """To the head commit, once that is approved."""
    delete: tuple[str, ...] = ()


def tagged_pull(tag: str | None) -> int | None:
    match = _TAG.fullmatch(tag or "")
    return int(match[2]) if match else None


def wanted_tags(pull: Pull, listed: Iterable[str]) -> list[str]:
    labels = {label.casefold() for label in pull.labels} if pull.is_open else set()
    tags = (f"{label}/{pull.number}" for label in dict.fromkeys(listed) if label.casefold() in labels)
    return [tag for tag in tags if _TAG.fullmatch(tag)]


def own_tags(number: int, listed: Iterable[str], tags: Mapping[str, str]) -> dict[str, str]:
    """Of all tags, with their commits, this pull request's. A tag of an unlisted label is someone else's."""
    return {tag: tags[tag] for label in listed if (tag := f"{label}/{number}") in tags}


def plan_tags(pull: Pull, listed: Sequence[str], tags: Mapping[str, str]) -> TagPlan:
    wanted = wanted_tags(pull, listed)
    return TagPlan(
        move=tuple(tag for tag in wanted if tags.get(tag) != pull.head_sha),
        delete=tuple(tag for tag in own_tags(pull.number, listed, tags) if tag not in wanted),
    )


def author_controls_head(pull: Pull) -> bool:
    """False for a pull request opened from someone else's fork, where its author vouches for nothing."""
    owner = (pull.head_repo or "").partition("/")[0]
    return not pull.from_fork or owner.casefold() == pull.author.casefold()


def workflows_approved(runs: Iterable[Run], may_approve: Callable[[str], bool], trust_unheld: bool) -> bool:
    """Whether a maintainer let this commit's workflows run, and none is still held.

    Only `pull_request` runs are ever held; the other kinds start regardless, and prove nothing.
    """
    gated = sorted((run for run in runs if run.event == "pull_request"), key=lambda run: run.id)
    if any(run.awaits_approval for run in {run.path: run for run in gated}.values()):
        return False
    released = [run for run in gated if not run.awaits_approval and run.conclusion != "startup_failure"]
    if trust_unheld and any(run.conclusion not in ("cancelled", "skipped") for run in released):
        return True
    # Approving or rerunning makes one the triggering actor. Merely causing the event, by a label, is neither.
    approvers = {
        run.triggering_actor
        for run in released
        if run.triggering_actor and (run.attempt > 1 or run.triggering_actor != run.actor)
    }
    return any(map(may_approve, sorted(approvers)))


def is_unwanted(run: Run, pull: Pull, other_heads: Collection[str]) -> bool:
    """Whether `run` is this pull request's, still going, and superseded or left behind by its closing."""
    by_tag = run.event == "push" and tagged_pull(run.branch) == pull.number
    by_branch = run.event == "pull_request" and (run.head_repo, run.branch) == (pull.head_repo, pull.head_ref)
    if run.finished or not (by_tag or (by_branch and run.sha not in other_heads)):
        return False
    if pull.is_open:
        return run.sha != pull.head_sha
    # A workflow that the closing itself started is meant to run.
    return by_tag or (pull.closed_at is not None and run.created_at < pull.closed_at)
