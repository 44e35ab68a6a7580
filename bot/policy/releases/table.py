"""The tracker's table: what was requested, held against what git and GitHub show."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bot.model.commits import Commit
from bot.model.pulls import Pull
from bot.model.releases import BranchHistory, Decision, Entry, PickRequest, PickState, Row
from bot.model.verdicts import State
from bot.policy import ghstack
from bot.policy.releases import messages
from bot.policy.releases.landings import landed_with
from bot.policy.releases.pick_pulls import picked_pulls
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
    marked: frozenset[int] = frozenset()
    """The open picks that hold conflict markers."""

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

    def release_only(self, fits: Callable[[str], bool]) -> set[str]:
        """The branch's commits whose title, or whose pull request's, `fits`."""
        chores = _commits_of([pull for pull in self.picks.values() if pull.merged and fits(pull.title)], self)
        return {commit.sha for commit in self.history.branch if commit in chores or fits(commit.subject)}

    def named(self, abbreviation: str) -> list[Commit]:
        return [commit for sha, commit in self._by_sha.items() if sha.startswith(abbreviation)]


def gather_entries(
    written: Iterable[Entry],
    requests: Iterable[PickRequest],
    picks: Iterable[Pull],
    decided: Container[int] = (),
) -> list[Entry]:
    """One entry for each request, however often it was made, and one for each pick that nobody requested.

    Without a request, a pull request stays listed if a manager has decided on it or it has landed as a pick.
    """
    entries: list[Entry] = []

    def joins(new: Entry, fits: Callable[[Entry, Entry], bool]) -> bool:
        same = next((index for index, old in enumerate(entries) if fits(old, new)), None)
        if same is not None:
            entries[same] = _combined(entries[same], new)
        return same is not None

    for new in (*written, *(request.entry for request in requests)):
        if not joins(new, _same_request):
            entries.append(new)
    for pull in picks:
        new = Entry(picked_pulls(pull), picks=(pull.number,))
        matters = pull.is_open or pull.number in decided or (pull.merged and new.trunk)
        if not any(joins(new, fits) for fits in (_same_pick, _same_request, _is_part)) and matters:
            entries.append(new)
    return entries


def build_row(entry: Entry, facts: Facts) -> Row:
    history = facts.history
    changes = [facts.trunk_commits(number) for number in entry.trunk]
    changes += [facts.named(sha) for sha in entry.trunk_commits]
    wanted = {commit.sha: commit for change in changes for commit in change}
    picks = [facts.picks[number] for number in entry.picks if number in facts.picks]
    # A commit that was pushed straight to the branch may be named in either field.
    pushed = [c for c in history.branch if c.sha.startswith(entry.branch_commits + entry.trunk_commits)]
    merged = _commits_of(picks, facts) + pushed
    copies = [c for c in history.branch if c in merged or _copied(c, history) & wanted.keys()]
    standing = [commit for commit in copies if commit.sha not in history.reverted_on_branch]
    held = {sha for commit in standing for sha in (commit.sha, *_copied(commit, history))}
    # Several commits squashed into one resemble none of them, but the squash cites their pull request.
    cited = {number for commit in standing for number in messages.cited_pulls(commit.message)}
    # Git checks what a pick claims, unless no trunk commit bears that number.
    claimed = {number for pull in picks if pull.merged and standing for number in picked_pulls(pull)}
    cited |= claimed & facts.trunk_pulls.keys()
    held |= {commit.sha for number in cited & set(entry.trunk) for commit in facts.trunk_commits(number)}
    matched = bool(changes) and all(changes) and wanted.keys() - held <= facts.in_the_cut
    complete = matched or any(commit in standing for commit in merged)
    still_open = [pull for pull in picks if pull.is_open]
    decision = _decision(entry, picks, facts)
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
    titles += [commit.subject for commit in pushed]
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
        conflict_url=request.reply_url if request else None,
        has_markers=any(pull.number in facts.marked for pull in still_open),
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


def _decision(entry: Entry, picks: Sequence[Pull], facts: Facts) -> Decision | None:
    """A refusal stands until a later pick gets its own answer. An approval must cover each pick as it is."""
    live = [pull for pull in picks if pull.is_open] or [pull for pull in picks if pull.merged]
    made = [facts.decisions[pull.number] for pull in live if pull.number in facts.decisions]
    made = made or [facts.decisions[n] for n in (*entry.trunk, *entry.picks) if n in facts.decisions]
    if declined := next((decision for decision in made if not decision.approved), None):
        return declined
    approved = {(decision.number, decision.head_sha) for decision in made}
    return made[0] if made and all((pull.number, pull.head_sha) in approved for pull in live) else None


def _least_good(states: Sequence[State | None]) -> str | None:
    return min(states, key=_WORST_FIRST.index) or "unknown" if states else None


def _commits_of(picks: Sequence[Pull], facts: Facts) -> list[Commit]:
    numbers = {pull.number for pull in picks if not pull.is_open}
    shas = {commit.sha for pull in picks for commit in facts.landed_with(pull.merge_commit)}
    return [c for c in facts.history.branch if c.sha in shas or messages.pull_number(c.message) in numbers]


def _copied(commit: Commit, history: BranchHistory) -> set[str]:
    return {original.commit.sha for original in history.originals[commit.sha]}


def _same_pick(old: Entry, new: Entry) -> bool:
    return not set(old.picks).isdisjoint(new.picks)


def _is_part(old: Entry, new: Entry) -> bool:
    return bool(new.trunk) and set(new.trunk) < set(old.trunk)


def _same_request(old: Entry, new: Entry) -> bool:
    if _same_pick(old, new):
        return True
    if not (old.trunk or new.trunk or old.picks or new.picks):
        return (old.trunk_commits, old.branch_commits) == (new.trunk_commits, new.branch_commits)
    return bool(old.trunk) and set(old.trunk) == set(new.trunk)


def _combined(old: Entry, new: Entry) -> Entry:
    return replace(
        old,
        # A title's numbers are only a guess, so they do not widen what someone requested.
        trunk=tuple(dict.fromkeys(old.trunk + new.trunk)) if new.requester else old.trunk,
        trunk_commits=tuple(dict.fromkeys(old.trunk_commits + new.trunk_commits)),
        picks=tuple(dict.fromkeys(old.picks + new.picks)),
        branch_commits=tuple(dict.fromkeys(old.branch_commits + new.branch_commits)),
        category=old.category or new.category,
    )
