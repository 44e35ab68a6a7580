"""What GitHub itself requires of a change to a branch."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class RequiredCheck:
    name: str
    app_id: int | None = None
    """The only App whose word counts, if there is one."""


@dataclass(frozen=True, slots=True)
class Ruleset:
    """Rules that share one bypass list: who may skip one of them may skip them all."""

    id: int
    restricts_updates: bool = False
    merge_queue: bool = False
    approvals: int = 0
    checks: tuple[RequiredCheck, ...] = ()
    up_to_date: bool = False
    methods: tuple[str, ...] = ("merge", "squash", "rebase")
    others: tuple[str, ...] = ()
    """GitHub's names for the rules that only it can judge."""
