"""The tracker's table: what was requested, held against what git and GitHub show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bot.model.commits import Commit
from bot.model.pulls import Pull
from bot.model.releases import BranchHistory, Decision, Entry, PickRequest, PickState, Row
from bot.model.verdicts import State
from bot.policy import ghstack
from bot.policy.releases import messages
from bot.policy.releases.landings import landed_with
from bot.policy.releases.versions import in_release_order

_WORST_FIRST = (State.FAILING, State.WAITING, None, State.NOT_STARTED, State.PENDING, State.PASSING)
_DECIDED = {True: PickState.APPROVED, False: PickState.DECLINED}
_TOLD_BY_THE_REQUEST = (PickState.WAITING, PickState.CONFLICT, PickState.FAILED, PickState.PRESENT)


@dataclass(frozen=True)
class Facts:
    """All that a table depends on. Mappings are by pull request number."""

    history: BranchHistory
    picks: Mapping[int, Pull]
    """Every pull request to the branch."""
    trunk_pulls: Mapping[int, Pull]
    """Those requested that no commit message names."""
    requests: Mapping[int, PickRequest]
    decisions: Mapping[int, Decision]
    ci: Mapping[int, State]

    @cached_property
    def _by_number(self) -> dict[int | None, list[Commit]]:
        numbered: dict[int | None, list[Commit]] = {}
        for commit in (*self.history.shared, *self.history.trunk):
            for number in ghstack.landed_pulls(commit.message):
                numbered.setdefault(number, []).append(commit)
        return numbered

    @cached_property
    def in_the_cut(self) -> set[str]:
        return {commit.sha for commit in self.history.shared}

    @cached_property
    def _by_sha(self) -> dict[str, Commit]:
        history = self.history
        return {c.sha: c for c in (*history.shared, *history.trunk, *history.branch, *history.merges)}

    @cached_property
    def _landings(self) -> set[str]:
        return {p.merge_commit for p in (*self.picks.values(), *self.trunk_pulls.values()) if p.merge_commit}

    def trunk_commits(self, number: int) -> list[Commit]:
        """What a trunk pull request landed as; if it landed again after a revert, the second time."""
        pull = self.trunk_pulls.get(number)
        named = [c for c in self._by_number.get(number, []) if not messages.is_revert_of(c.message, number)]
        return self.landed_with(named[-1].sha if named else pull.merge_commit if pull else None)

    def landed_with(self, sha: str | None) -> list[Commit]:
        last = self._by_sha.get(sha or "")
        return landed_with(last, self._by_sha, self._landings) if last else []

    def named(self, abbreviation: str) -> list[Commit]:
        return [commit for sha, commit in self._by_sha.items() if sha.startswith(abbreviation)]


def gather_entries(
    written: Iterable[Entry], requests: Iterable[PickRequest], picks: Iterable[Pull]
) -> list[Entry]:
    """One entry for each request, however often it was made, and one for each open pull request without."""
    asked = [request.entry for request in requests]
    unasked = [Entry(tuple(messages.cited_pulls(p.title)), picks=(p.number,)) for p in picks if p.is_open]
    entries: list[Entry] = []
    for new in (*written, *asked, *unasked):
        same = next((index for index, old in enumerate(entries) if _same_request(old, new)), None)
        if same is None:
            entries.append(new)
        else:
            entries[same] = _combined(entries[same], new)
    return entries


def build_row(entry: Entry, facts: Facts) -> Row:
    history = facts.history
    changes = [facts.trunk_commits(number) for number in entry.trunk]
    changes += [facts.named(sha) for sha in entry.trunk_commits]
    wanted = {commit.sha: commit for change in changes for commit in change}
    picks = [facts.picks[number] for number in entry.picks if number in facts.picks]
    merged = _commits_of(picks, facts)
    copies = [c for c in history.branch if c in merged or _copied(c, history) & wanted.keys()]
    standing = [commit for commit in copies if commit.sha not in history.reverted_on_branch]
    held = {sha for commit in standing for sha in _copied(commit, history)}
    # Several commits squashed into one resemble none of them, but the squash cites their pull request.
    cited = {number for commit in standing for number in messages.cited_pulls(commit.message)}
    held |= {commit.sha for number in cited & set(entry.trunk) for commit in facts.trunk_commits(number)}
    matched = bool(changes) and all(changes) and wanted.keys() - held <= facts.in_the_cut
    complete = matched or any(commit in standing for commit in merged)
    still_open = [pull for pull in picks if pull.is_open]
    decision = _decision(entry, still_open, facts)
    request = next((facts.requests[number] for number in entry.trunk if number in facts.requests), None)
    if still_open:
        state = PickState.OPEN if decision is None else _DECIDED[decision.approved]
    elif complete:
        state = PickState.LANDED if standing else PickState.PRESENT
    elif copies and not standing:
        state = PickState.REVERTED
    else:
        state = _without_a_pick(entry, picks, request, decision, facts)
    tags = [history.first_tags.get(commit.sha) for commit in standing]
    reverts = (history.reverted_on_trunk.get(sha) for sha in [*wanted, *sorted(held)])
    titles = [facts.trunk_pulls[number].title for number in entry.trunk if number in facts.trunk_pulls]
    titles += [messages.title(commit.message) for commit in wanted.values()] + [pull.title for pull in picks]
    return Row(
        entry,
        state,
        title=next(iter(titles), ""),
        ci=_least_good([facts.ci.get(pull.number) for pull in still_open]),
        decision=decision,
        commits=tuple(commit.sha for commit in standing),
        unmatched=complete and bool(changes) and not matched,
        first_tag=in_release_order(filter(None, tags))[-1] if tags and all(tags) and complete else None,
        reverted_on_trunk=next((revert.sha for revert in reverts if revert), None),
        needs=request.prerequisites if request and state is PickState.CONFLICT else (),
    )


def _without_a_pick(
    entry: Entry, picks: Sequence[Pull], request: PickRequest | None, decision: Decision | None, facts: Facts
) -> PickState:
    if decision and not decision.approved:
        return PickState.DECLINED
    if request and request.state in _TOLD_BY_THE_REQUEST:
        return request.state
    if picks and not any(pull.merged for pull in picks):
        return PickState.CLOSED
    unlanded = (facts.trunk_pulls[number].is_open for number in entry.trunk if number in facts.trunk_pulls)
    return PickState.WAITING if any(unlanded) else PickState.REQUESTED


def _decision(entry: Entry, still_open: Sequence[Pull], facts: Facts) -> Decision | None:
    """Any refusal stands. An approval must cover each open pull request as it is now."""
    numbers = [pull.number for pull in still_open] or entry.picks
    made = [facts.decisions[n] for n in numbers if n in facts.decisions]
    made = made or [facts.decisions[n] for n in entry.trunk if n in facts.decisions]
    if declined := next((decision for decision in made if not decision.approved), None):
        return declined
    approved = {(decision.number, decision.head_sha) for decision in made}
    return made[0] if made and all((pull.number, pull.head_sha) in approved for pull in still_open) else None


def _least_good(states: Sequence[State | None]) -> str | None:
    return min(states, key=_WORST_FIRST.index) or "unknown" if states else None


def _commits_of(picks: Sequence[Pull], facts: Facts) -> list[Commit]:
    numbers = {pull.number for pull in picks if not pull.is_open}
    shas = {commit.sha for pull in picks for commit in facts.landed_with(pull.merge_commit)}
    return [c for c in facts.history.branch if c.sha in shas or messages.pull_number(c.message) in numbers]


def _copied(commit: Commit, history: BranchHistory) -> set[str]:
    return {original.commit.sha for original in history.originals[commit.sha]}


def _same_request(old: Entry, new: Entry) -> bool:
    if old.picks and set(old.picks) & set(new.picks):
        return True
    return bool(old.trunk) and set(old.trunk) == set(new.trunk)


def _combined(old: Entry, new: Entry) -> Entry:
    return replace(
        old,
        # A title's numbers are only a guess, so they do not widen what someone requested.
        trunk=tuple(dict.fromkeys(old.trunk + new.trunk)) if new.requester else old.trunk,
        trunk_commits=tuple(dict.fromkeys(old.trunk_commits + new.trunk_commits)),
        picks=tuple(dict.fromkeys(old.picks + new.picks)),
        category=old.category or new.category,
    )
