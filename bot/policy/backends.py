"""Which backend runs a commit still needs, and what its runs add up to."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from backend_checks.plan import affected_vendors
from backend_checks.results import Results
from backend_checks.spec import CASE_SUITES
from backend_checks.targets import all_targets, runs_on, vendors
from bot.config.backends import BackendsConfig
from bot.model.backends import BASELINE, Ask, BackendRequest, BackendRun
from bot.model.ci import Run
from bot.model.pulls import ChangedFiles, Pull

Scope = set[tuple[str, str]]
"""Pairs of a target and a suite."""


def all_vendors(config: BackendsConfig) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*vendors(), *config.paths]))


def affected(pull: Pull, files: ChangedFiles, config: BackendsConfig) -> tuple[str, ...]:
    if not files.complete:
        return all_vendors(config)
    return tuple(affected_vendors(files.paths, pull.labels, config.routing()))


def scope(names: Iterable[str], suites: Sequence[str]) -> Scope:
    # Every smoke case is an operator case too.
    ran = {*suites, "smoke"} if "operators" in suites else suites
    targets = [target for name in names for target in _targets_of(name)]
    return {(target, suite) for target in targets for suite in ran if runs_on(suite, target)}


def covered(runs: Iterable[BackendRun]) -> Scope:
    return {pair for one in runs for pair in scope(one.request.targets, one.request.suites)}


def requests_due(
    pull: Pull, wanted: Scope, asks: Sequence[Ask], runs: Sequence[BackendRun]
) -> list[BackendRequest]:
    """What must be dispatched so that the head commit has everything wanted and asked for."""
    repeats = [
        BackendRequest(
            pull.number, ask.sha, ask.targets, ask.suites, hashlib.sha256(ask.key.encode()).hexdigest()[:8]
        )
        for ask in asks
        if ask.repeat and ask.sha == pull.head_sha
    ]
    lacking = wanted.union(*(scope(ask.targets, ask.suites) for ask in asks)) - covered(runs)
    made = {one.request for one in runs}
    fresh = _requests_for(pull.number, pull.head_sha, lacking)
    return [request for request in (*fresh, *repeats) if request not in made]


def baselines_due(sha: str, wanted: Scope, runs: Sequence[BackendRun]) -> list[BackendRequest]:
    """What a merge base must still run. A run that was started for this is not repeated if it is lost."""
    coming = covered(one for one in runs if not one.finished or one.request.repeat == BASELINE)
    lacking = wanted - coming - answered(combined(runs))
    return [replace(request, repeat=BASELINE) for request in _requests_for(None, sha, lacking)]


def trunk_suites(config: BackendsConfig, *, in_full: bool) -> tuple[str, ...]:
    everything = tuple(suite for suite in CASE_SUITES if suite != "smoke")
    return config.trunk_suites or (everything if in_full else config.suites)


def _requests_for(number: int | None, sha: str, lacking: Scope) -> list[BackendRequest]:
    by_suites: dict[tuple[str, ...], set[str]] = {}
    for target, _ in lacking:
        suites = [suite for suite in CASE_SUITES if (target, suite) in lacking]
        needed = tuple(suite for suite in suites if suite != "smoke" or "operators" not in suites)
        by_suites.setdefault(needed, set()).add(target)
    return [
        BackendRequest(number, sha, shortest_names(targets), suites)
        for suites, targets in sorted(by_suites.items())
    ]


def revivals(runs: Sequence[BackendRun], cancelled: Collection[int]) -> list[BackendRequest]:
    """Repeats of the runs that the bot cancelled, for a commit that is an open pull request's head again."""
    return [
        replace(one.request, repeat=str(one.run.id))
        for one in current(runs)
        if one.run and one.run.id in cancelled and one.run.conclusion in (None, "cancelled")
    ]


def shortest_names(names: Iterable[str]) -> tuple[str, ...]:
    """Names a vendor where all of its targets are meant."""
    targets = {target for name in names for target in _targets_of(name)}
    whole = {vendor for vendor in vendors() if targets.issuperset(_targets_of(vendor))}
    return tuple(sorted(whole | targets.difference(*map(_targets_of, whole))))


def request_of(run: Run, workflow: str, branch: str) -> BackendRequest | None:
    """A run's name is whatever its workflow file says, so only the file on `branch` is believed."""
    genuine = (run.event, run.path, run.branch) == (
        "workflow_dispatch",
        f".github/workflows/{workflow}",
        branch,
    )
    return BackendRequest.parse(run.title.rpartition(" ")[2]) if genuine else None


def current(runs: Sequence[BackendRun]) -> list[BackendRun]:
    """Of one commit's runs, oldest first, those that later ones have not wholly repeated."""
    return [one for index, one in enumerate(runs) if not covered([one]) <= covered(runs[index + 1 :])]


def combined(runs: Sequence[BackendRun]) -> Results | None:
    """One commit's results. Where a cell ran twice, the later run counts."""
    found = [one.results for one in current(runs) if one.results]
    if not found:
        return None
    cells = {cell.name: cell for results in found for cell in results.cells}
    planned = tuple(dict.fromkeys(shard for results in found for shard in results.planned))
    missing = tuple(dict.fromkeys(shard for results in found for shard in results.missing))
    whole = {"cells": tuple(cells.values()), "planned": planned, "missing": missing}
    return found[-1].model_copy(update=whole)


def as_asked(request: BackendRequest, results: Results) -> Results:
    """Smoke cases are operator cases too, but running them must not look like running that whole suite."""
    ran = {suite for _, suite in scope(request.targets, request.suites)}
    cells = (
        cell.model_copy(
            update={"suites": tuple(suite for suite in cell.suites if suite in ran) or cell.suites}
        )
        for cell in results.cells
    )
    return results.model_copy(update={"cells": tuple(cells)})


def answered(results: Results | None) -> Scope:
    return {(cell.target, suite) for cell in results.cells for suite in cell.suites} if results else set()


def unanswered(request: BackendRequest, results: Results) -> list[str]:
    """Each `target suite` that was asked for and has no cell, but for targets that the bot does not know."""
    known = {target.name for target in all_targets()}
    asked = {(target, suite) for target, suite in scope(request.targets, request.suites) if target in known}
    lost = {(shard.target, shard.suite) for shard in results.missing}
    lacking = sorted(lost | (asked - answered(results)))
    return [f"{target} {suite}" for target, suite in lacking if suite in (*request.suites, "tests")]


def _targets_of(name: str) -> list[str]:
    return [target.name for target in all_targets() if name in (target.name, target.vendor)] or [name]
