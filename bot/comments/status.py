"""The status comment: who must do what, the counts, then one entry per cause."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from bot.comments import status_actions
from bot.comments.status_entries import Detail, commit_link, render_sections
from bot.comments.status_names import whole_names
from bot.comments.status_roster import continuations, render_roster, roster_of, split_roster
from bot.comments.text import COMMENT_LIMIT, count, link, marker, text
from bot.config.triage import StatusConfig
from bot.model.verdicts import Report, State, Verdict

MARKER = marker("status")
# Tools written for Dr. CI find the comment by these.
DRCI_START = "<!-- drci-comment-start -->"
DRCI_END = "<!-- drci-comment-end -->"

_ROOM = COMMENT_LIMIT - 50  # Less a marker.
_ACTIONS_ROOM = 15_000
_LEAST = Detail(jobs=1, excerpts=False, entries=3, others=0)
_ICONS = {
    State.NOT_STARTED: "⏳",
    State.FAILING: "❌",
    State.WAITING: "✋",
    State.PENDING: "⏳",
    State.PASSING: "✅",
}


@dataclass(frozen=True, slots=True)
class Style:
    mention: str | None = "@pytorchbot"
    """None where no bot listens, so that the comment offers no commands."""
    links: tuple[tuple[str, str], ...] = ()
    """Pairs of a title and an address."""
    cla_checks: tuple[str, ...] = StatusConfig().cla_checks
    ended: str | None = None
    """`Merged` or `Closed`. Nobody is then asked to do anything."""


def render_status(report: Report, style: Style) -> str:
    """The first of `render_comments`, which is nearly always the only one."""
    return render_comments(report, style)[0]


def render_comments(report: Report, style: Style) -> list[str]:
    """The fullest comment that fits. Others follow only if it cannot even name every blocking failure."""
    top, footer = _top(report, style), _footer(report, style)

    def comment(blocking: Detail, excused: Detail, *ending: str) -> str:
        sections = render_sections(report, blocking, excused)
        return "\n\n".join(filter(None, [*top, *sections, *ending, footer, DRCI_END]))

    for blocking, excused in _levels():
        # Other features' tables give way as soon as a blocking failure would have to.
        tables = [notice.details for notice in report.notices if blocking == Detail()]
        if _room_beside(body := comment(blocking, excused, *tables)) >= 0:
            return [body]

    # Names come first now, and causes get the room that is left.
    def causes(entries: int) -> Detail:
        return Detail(terse=True, width=120, jobs=1, others=0, entries=entries)

    room = _room_beside(comment(causes(1), _LEAST))
    shown, rest = split_roster(roster_of(report, whole_names), room)
    if rest:
        shown, rest = split_roster(roster_of(report), room)
    names = render_roster(shown, rest)
    entries = bisect_left(
        range(2, len(report.incidents) + 1),
        True,
        key=lambda tried: _room_beside(comment(causes(tried), _LEAST, names)) < 0,
    )
    return [comment(causes(entries + 1), _LEAST, names), *continuations(report, rest, _ROOM)]


def continuation_marker(position: int) -> str:
    """The status comment itself is at position 1."""
    return marker(f"status:{position}")


def is_continuation(body: str) -> bool:
    return body.startswith(marker("status:").removesuffix(" -->"))


def counts(report: Report) -> str:
    """Plain text such as "1 new failure, 3 pending, 40 passed"."""
    passed = report.having(Verdict.PASSED)
    skipped = sum(judged.job.conclusion == "skipped" for judged in passed)
    excused = report.having(Verdict.FLAKY, Verdict.BROKEN_TRUNK, Verdict.UNSTABLE)
    unrelated = sum(judged.job.finished for judged in excused)
    tallies = [
        (len(report.having(Verdict.NEW)), "new failure", None),
        (len(report.having(Verdict.UNCLASSIFIED)), "unclassified failure", None),
        (len(report.having(Verdict.AWAITING_APPROVAL)), "awaiting approval", "awaiting approval"),
        (len(report.having(Verdict.CANCELLED)), "cancelled", "cancelled"),
        (unrelated, "unrelated failure", None),
        (len(report.looked_into), "failure being looked into", "failures being looked into"),
        (len(report.running), "pending", "pending"),
        (len(excused) - unrelated, "unstable job still running", "unstable jobs still running"),
        (len(passed) - skipped, "passed", "passed"),
        (skipped, "skipped", "skipped"),
    ]
    return ", ".join(count(*tally) for tally in tallies if tally[0]) or "No results yet"


def _levels() -> Iterator[tuple[Detail, Detail]]:
    """For blocking and for excused failures. Each names every blocking job and cause."""
    full = Detail()
    yield full, full
    yield full, Detail(jobs=10)
    yield full, Detail(jobs=1, excerpts=False, entries=20)
    yield Detail(links=20), _LEAST
    yield Detail(links=1, excerpts=False), _LEAST
    yield Detail(terse=True, width=120), _LEAST
    yield Detail(links=1, excerpts=False, folded=True), _LEAST
    yield Detail(terse=True, width=120, folded=True), _LEAST


def _room_beside(body: str) -> int:
    return _ROOM - len(body.encode())


def _top(report: Report, style: Style) -> list[str]:
    tally = f"**{counts(report)}** {_commits(report)}"
    if style.ended:
        result = f": {status_actions.headline(report, [])}" if report.state is State.PASSING else ""
        return [DRCI_START, f"## {style.ended}{result}", tally]
    actions = status_actions.actions(report, style.mention, style.cla_checks)
    is_untested = report.untested or report.all_skipped
    icon = "⚠️" if report.state is State.PASSING and is_untested else _ICONS[report.state]
    return [
        DRCI_START,
        f"## {icon} {status_actions.headline(report, actions)}",
        "\n".join(f"- {line}" for line in _within(_ACTIONS_ROOM, [action.line for action in actions])),
        _sevs(report),
        tally,
    ]


def _within(room: int, lines: list[str]) -> list[str]:
    fitting = sum(size <= room for size in accumulate(len(line.encode()) for line in lines))
    return lines if fitting == len(lines) else [*lines[:fitting], f"and {len(lines) - fitting:,} more."]


def _commits(report: Report) -> str:
    pull = report.pull
    base = f"merge base {commit_link(pull, pull.merge_base)}" if pull.merge_base else "no known merge base"
    return f"on {commit_link(pull, pull.head_sha)}, with {base}."


def _sevs(report: Report) -> str:
    lines = [
        f"> - {link(text(sev.title, 150), sev.url)}{' (blocks merges)' if sev.blocks_merges else ''}"
        for sev in report.sevs[:10]
    ]
    title = f"> ⚠️ **CI has {count(len(report.sevs), 'open incident')}**, which may affect these results:"
    return "\n".join([title, *lines]) if lines else ""


def _footer(report: Report, style: Style) -> str:
    items = [link(text(title, 80), url) for title, url in style.links]
    if style.mention:
        if report.incidents:
            items.append(f"`{style.mention} explain` gives the evidence")
        items.append(f"`{style.mention} help` lists the commands")
    return f"<sub>{' · '.join(items)}</sub>" if items else ""
