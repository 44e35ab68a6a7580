"""Finds what someone probably meant."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process


def nearest(typed: str, known: Iterable[str], limit: int = 1, cutoff: int = 60) -> list[str]:
    """The most similar of `known`, best first. `cutoff` is the least similarity, out of 100."""
    matches = process.extract(
        typed, list(known), scorer=fuzz.ratio, processor=str.casefold, limit=limit, score_cutoff=cutoff
    )
    return [name for name, _score, _index in matches]


def closeness(typed: str, known: Iterable[str]) -> float:
    """How similar the nearest of `known` is, out of 100."""
    return max((fuzz.ratio(typed, name, processor=str.casefold) for name in known), default=0)
