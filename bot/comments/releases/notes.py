"""Release notes as Markdown."""

from bisect import bisect_left
from dataclasses import replace

from bot.comments.text import code, count, mention, text
from bot.model.releases import Change, Notes

UNSORTED = "Unlabelled: to be sorted"
DID_NOT_FIT = "did not fit here."


def render_notes(notes: Notes, ref: str, since: str | None) -> str:
    parts = [f"# Changes in {code(ref)}" + (f" since {code(since)}" if since else "")]
    sections = [*notes.sections.items(), (UNSORTED, notes.unlabelled)]
    for title, changes in sections:
        if changes:
            parts += [f"## {text(title)}", "\n".join(map(_line, changes))]
    if len(parts) == 1:
        parts.append("Nothing to list.")
    if notes.contributors:
        names = (_author(one) + " (first contribution)" * one.is_first for one in notes.contributors)
        parts += ["## Contributors", ", ".join(names)]
    return "\n\n".join(parts)


def fitted_notes(notes: Notes, ref: str, since: str | None, limit: int) -> str:
    """At most `limit` bytes. The last changes go first, and it says so."""
    listed = [change for changes in (*notes.sections.values(), notes.unlabelled) for change in changes]

    def without(last: int) -> str:
        kept = set(listed[: len(listed) - last])
        fewer = replace(
            notes,
            sections={
                title: tuple(filter(kept.__contains__, some)) for title, some in notes.sections.items()
            },
            unlabelled=tuple(filter(kept.__contains__, notes.unlabelled)),
        )
        return render_notes(fewer, ref, since) + f"\n\n{count(last, 'more change')} {DID_NOT_FIT}" * (
            last > 0
        )

    omitted = bisect_left(range(len(listed)), True, key=lambda last: len(without(last).encode()) <= limit)
    return without(omitted)


def _line(change: Change) -> str:
    where = f"#{change.number}" if change.number else change.commit[:10]
    return f"- {text(change.title)} by {_author(change)} in {where}"


def _author(change: Change) -> str:
    return mention(change.login) if change.login else text(change.author)
