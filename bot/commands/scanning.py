"""Finds the lines of a comment that address the bot, and splits them into words."""

import hashlib
import re
import sys
import threading
from collections.abc import Iterator, Sequence

from cachetools import LRUCache, cached
from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.comments.text import code
from bot.model.errors import Refusal

# Only the rules that decide what is code or quotation, so `_` and `*` in a label stay as typed.
_MARKDOWN = MarkdownIt("commonmark").disable(["emphasis", "link", "image", "autolink", "entity", "escape"])
# Some mail programs append the earlier message without quoting it.
_FORWARDED = re.compile(r"^(?:-{2,} ?(?:Original|Forwarded) Message|_{10,}\s{0,9}\nFrom: )", re.I | re.M)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|code|pre|script|style|textarea)\b", re.I)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_WORD = re.compile(
    r"""
      ["\u201c\u201d\u201e](?P<double>(?:\\"|[^"\u201c\u201d])*+)["\u201c\u201d]
    | ['\u2018\u2019](?P<single>.*?)['\u2018\u2019](?![^\s,])
    | `(?P<ticks>[^`]*)`
    | (?P<bare>[^\s"'\u201c\u201d\u201e\u2018\u2019][^\s"\u201c\u201d\u201e]*)
    | (?P<unclosed>\S)
    """,
    re.VERBOSE,
)
_REMEMBERED_BYTES = 16_000_000


class Quoted(str):
    """Text that was typed in quotes, and so is one whole."""


def command_lines(body: str, mentions: Sequence[str]) -> list[str]:
    """What follows the mention on each line that starts with one, outside code, quotations and lists."""
    mention = f"@(?:{'|'.join(map(re.escape, mentions))})"
    return list(_scan(body, mention)) if re.search(mention, body, re.I) else []


@cached(
    LRUCache(_REMEMBERED_BYTES, getsizeof=lambda lines: 200 + sum(map(sys.getsizeof, lines))),
    key=lambda body, mention: hashlib.sha256(f"{mention}\n{body}".encode(errors="surrogatepass")).digest(),
    lock=threading.Lock(),
)
def _scan(body: str, mention: str) -> list[str]:
    """Remembered: a long comment can take a second, and every later command and sweep comes across it."""
    addressed = re.compile(rf"\s*{mention}[:,]?\s+(\S.*)", re.I)
    own_words = _FORWARDED.split(body.replace("\r\n", "\n"), maxsplit=1)[0]
    matches = map(addressed.fullmatch, _plain_lines(own_words))
    return [line for match in matches if match and (line := _INVISIBLE.sub("", match[1]).strip())]


def words(line: str) -> list[str]:
    found: list[str] = []
    for match in _WORD.finditer(line):
        if match["unclosed"]:
            raise Refusal(f"a quote in {code(line, 100)} is never closed.")
        if match["bare"]:
            # Phones turn two hyphens into a dash.
            word = re.sub("^[\u2013\u2014](?=[a-z])", "--", match["bare"])
            found.append(word.removesuffix("=") if word.startswith("--") else word)
        else:
            found.append(Quoted(match[match.lastgroup or 0].replace('\\"', '"')))
    return found


def _plain_lines(body: str) -> Iterator[str]:
    quoting = 0
    for block in _MARKDOWN.parse(body):
        if block.type == "html_block":
            # Such a block goes on to the next empty line, as after a pasted picture, and its text is shown.
            for line in _HTML_COMMENT.sub("", block.content).split("\n"):
                if block.level == 0 and not quoting:
                    yield line
                quoting = _quoting_after(line, quoting)
        elif block.type == "inline" and block.level == 1 and not quoting:
            yield from _paragraph_lines(block.children or [])


def _paragraph_lines(tokens: Sequence[Token]) -> Iterator[str]:
    line, quoting = "", 0
    for token in tokens:
        if token.type == "html_inline":
            quoting = _quoting_after(token.content, quoting)
        if token.type in ("softbreak", "hardbreak"):
            yield line
            line = "<code>" if quoting else ""  # So that it does not start with the mention.
        else:
            line += _source(token)
    yield line


def _quoting_after(html: str, depth: int) -> int:
    for closing in _QUOTING_TAG.findall(html):
        depth = max(0, depth + (-1 if closing else 1))
    return depth


def _source(token: Token) -> str:
    if token.type == "code_inline":
        return f"`{token.content}`"
    return "" if token.content.startswith("<!--") else token.content.replace("\n", " ")
