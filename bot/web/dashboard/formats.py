"""How values read on a page. These are the templates' filters and functions."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain
from urllib.parse import quote_plus

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from rapidfuzz import process, utils

_SAYS_SO = re.compile(r"(?:error|exception|\bfail(?:ed|ure)?)\b", re.IGNORECASE)
_COMPARED = 200
_THINNEST = 3
_INLINE = MarkdownIt("commonmark", {"html": False})
_BLOCKS = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# The bot's Markdown has foreign text escaped already. This is a second wall: no image, style or script.
_CLEANER = nh3.Cleaner(
    tags={"a", "b", "blockquote", "br", "code", "details", "em", "hr", "p", "pre", "s", "strong", "sub"}
    | {"summary", "h1", "h2", "h3", "h4", "li", "ol", "ul", "table", "tbody", "td", "th", "thead", "tr"},
    attributes={"a": {"href"}, "details": {"open"}},
    url_schemes={"http", "https"},
    url_relative="deny",
)


def is_web_address(url: str | None) -> bool:
    """Whether `url` may become a link. Other systems' checks supply addresses of their own choosing."""
    return url is not None and url.startswith(("https://", "http://"))


def link(label: str, url: str | None) -> Markup:
    """Every address from outside becomes a link here, or not at all."""
    return Markup(f'<a href="{escape(url)}">{escape(label)}</a>') if is_web_address(url) else escape(label)


def job_link(root: str, repo: str, full_name: str, label: str | None = None) -> Markup:
    """A workflow that failed to start stands in for its jobs under its own name, and has no such page."""
    if " / " not in full_name:
        return escape(label or full_name)
    address = escape(f"{root}/job/{repo}?job={quoted(full_name)}")
    return Markup(f'<a href="{address}">{escape(label or full_name)}</a>')


def log_link(url: str | None, job: str) -> Markup:
    """The job on GitHub."""
    if not is_web_address(url):
        return Markup()
    return Markup(f'<a class="whole" href="{escape(url)}" aria-label="Log of {escape(job)}">log ↗</a>')


@lru_cache(maxsize=4096)
def quoted(value: str) -> str:
    """For a query. A page names one job or cause many times."""
    return quote_plus(value, safe="/:", errors="replace")


def duration(seconds: float) -> str:
    minutes, hours = round(seconds / 60), round(seconds / 3600)
    if seconds < 60:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    if minutes < 100:
        return f"{minutes} min"
    return f"{hours} h" if hours < 48 else f"{round(hours / 24)} days"


def relative(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    if seconds <= -1:
        return f"in {duration(round(-seconds))}"
    return "just now" if seconds < 60 else f"{duration(seconds)} ago"


def size(count: float) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= scale:
            return f"{count / scale:,.{1 if count >= 10 * scale else 2}f} {unit}"
    return f"{count:,.0f} B"


def number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 100 else f"{value:.3g}"


def markdown(line: str) -> Markup:
    """One line that the bot wrote for GitHub."""
    return Markup(_CLEANER.clean(_INLINE.renderInline(line)))


def markdown_blocks(text: str) -> Markup:
    """A whole comment, much as GitHub would show it."""
    return Markup(_CLEANER.clean(_BLOCKS.render(text)))


def highlight(excerpt: str, failing_line: str | None) -> Markup:
    """A log excerpt with the line that holds the cause marked."""
    lines = excerpt.strip("\n").split("\n")
    at = _failing_line_in(lines, failing_line) if failing_line else None
    if at is None:
        return escape("\n".join(lines))
    return Markup("{}<mark>{}</mark>{}").format("\n".join(lines[:at]), lines[at], "\n".join(lines[at + 1 :]))


def _failing_line_in(lines: list[str], text: str) -> int | None:
    """`text` may be from a runner's summary, and the lines its full account. Either may be cut short."""
    whole, message = (part.rstrip(".… ")[:_COMPARED] for part in (text, text.partition(" - ")[2]))
    # pytest prints the source that raised the message first, and marks the error itself with an E.
    errors = [at for at, line in enumerate(lines) if line.startswith("E ")]
    candidates = chain(
        (at for at, line in enumerate(lines) if whole in line),
        (at for at in errors if message and message in lines[at]),
        errors,
        (at for at in reversed(range(len(lines))) if message and message in lines[at]),
        (at for at, line in enumerate(lines) if _SAYS_SO.search(line)),
    )
    if (found := next(candidates, None)) is not None:
        return found
    closest = process.extractOne(whole, lines, processor=utils.default_process, score_cutoff=50)
    return closest[2] if closest else None


def amount(value: float, metric: str) -> str:
    """A backend figure in its own unit."""
    return size(value) if metric.endswith("_bytes") else number(value)


def plot(values: Sequence[float]) -> list[tuple[float, float]]:
    """Evenly spaced points, in percent from the top left, with room above and below for labels."""
    low, high, steps = min(values), max(values), len(values) - 1
    xs = [100 * at / steps for at in range(len(values))] if steps else [50]
    ys = [85 - 70 * (value - low) / (high - low) if high > low else 50 for value in values]
    return [(round(x, 1), round(y, 1)) for x, y in zip(xs, ys, strict=True)]


def stack(counts: Sequence[int], most: int, height: int) -> list[tuple[int, float, float]]:
    """The index, top and height of each part of a bar, from the bottom. One in a thousand is still seen."""
    parts, top = [], float(height)
    for at, count in enumerate(counts):
        if count:
            tall = _THINNEST + (height - _THINNEST * len(counts)) * count / most
            parts.append((at, round(top := top - tall, 1), round(tall, 1)))
    return parts
