"""The one place that escapes text.

Whatever a user, a log or a workflow wrote passes through here before it enters a comment, so that it
cannot mention anyone, close an issue, forge a marker, issue a command or break out of its Markdown.
"""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

COMMENT_LIMIT = 65_536

_BREAK = "\u200b"  # Invisible, but ends a mention, a reference or a marker.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*_\[\]|~$]|^[-+=#]|(?<=\d)[.)](?= |$)")
_REFERENCE = re.compile(r"@|#(?=\d)|\bGH(?=-\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)


def shorten(value: str, limit: int) -> str:
    return value if len(value) <= limit else value[: limit - 1] + "…"


def text(value: str, limit: int = 300) -> str:
    """`value` as one line of running text."""
    line = _REFERENCE.sub(rf"\g<0>{_BREAK}", _one_line(value, limit))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", line)


def code(value: str, limit: int = 300) -> str:
    """`value` as inline code. In a table, wrap the result in `cell`."""
    line = _defuse(_one_line(value, limit)) or " "
    ticks = "`" * (_longest_backtick_run(line) + 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def block(value: str, language: str = "text", limit: int = 4000) -> str:
    """`value` as a fenced block. The caller puts it on lines of its own, unindented."""
    body = _defuse(shorten(_CONTROL.sub(" ", value.replace("\r\n", "\n")).strip("\n"), limit))
    # Other bots obey a mention at the start of any line, fenced or not.
    body = re.sub(r"(?m)^(\s*)@", rf"\1@{_BREAK}", body)
    fence = "`" * max(3, _longest_backtick_run(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def cell(markdown: str) -> str:
    """Already escaped inline Markdown, made safe for a table, where even a pipe in code ends the cell."""
    return re.sub(r"(?<!\\)\|", r"\\|", markdown)


def link(label: str, url: str | None) -> str:
    """A link whose `label` is already escaped. Anything but an http(s) address gives the label alone."""
    if not url or not url.startswith(("https://", "http://")):
        return label
    return f"[{label}]({quote(url, safe=':/?#@!&=+,;%', errors='replace')})"


def mention(login: str) -> str:
    """Notifies `login` on purpose."""
    return f"@{login}" if re.fullmatch(r"[\w-]+", login, re.ASCII) else code(login)


def marker(name: str) -> str:
    """An invisible tag by which the bot finds its own comment again. It goes on the first line."""
    return f"<!-- lamplighter:{quote(name, safe=':/', errors='replace').replace('--', '-%2D')} -->"


def listing(items: Iterable[str], conjunction: str = "and") -> str:
    """ "a, b and c"."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def bullets(items: Sequence[str], most: int = 30, *, total: int = 0, see: str = "") -> str:
    """A list of already escaped `items`, cut off after `most`.

    `total` is how many there are, if `items` holds only the first. `see` says where to find the rest.
    """
    shown = list(items[:most])
    if more := max(total, len(items)) - len(shown):
        shown.append(f"and {more:,} more" + (f": see {see}" if see else ""))
    return "\n".join(f"- {item}" for item in shown)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _one_line(value: str, limit: int) -> str:
    return shorten(" ".join(_CONTROL.sub(" ", value).split()), limit)


def _defuse(value: str) -> str:
    # Tools find markers by substring, also inside code.
    return value.replace("<!--", f"<{_BREAK}!--")


def _longest_backtick_run(value: str) -> int:
    return max(map(len, re.findall("`+", value)), default=0)
