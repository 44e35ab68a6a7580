"""Release notes as Markdown."""

from bot.comments.text import code, mention, text
from bot.model.releases import Change, Notes


def render_notes(notes: Notes, ref: str, since: str | None) -> str:
    parts = [f"# Changes in {code(ref)}" + (f" since {code(since)}" if since else "")]
    sections = [*notes.sections.items(), ("Unlabelled: to be sorted", notes.unlabelled)]
    for title, changes in sections:
        if changes:
            parts += [f"## {text(title)}", "\n".join(map(_line, changes))]
    return "\n\n".join(parts if len(parts) > 1 else [*parts, "Nothing to list."])


def _line(change: Change) -> str:
    author = mention(change.login) if change.login else text(change.author)
    where = f"#{change.number}" if change.number else change.commit[:10]
    return f"- {text(change.title)} by {author} in {where}"
