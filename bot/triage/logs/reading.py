"""Turns a log's bytes into windows of clean text, in bounded memory."""

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

BLOCK = 1 << 20
MARGIN = 1 << 14
SIZE_LIMIT = 4 << 30

_GZIP = b"\x1f\x8b\x08"
_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M]|)"
)
_LINE_END = re.compile(rb"\r\r{0,8}\n")
# What runners and launchers put before a tool's own line.
_RUNNER_TIME = re.compile(rb"\n(?:\xef\xbb\xbf)?\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[.\d]*Z\]? ?")
_LAUNCHER = re.compile(rb"\n(?:\[(?:\d\d:\d\d:\d\d\]|rank\d+\]:)|#\d+ \d+\.\d+) ")


class Window:
    """A block of whole lines, `text[start:end]`, with a margin of its neighbours for context.

    What a carriage return overwrote stays in `text` as a line of its own, under the same line number.
    """

    def __init__(self, before: bytes, block: bytes, after: bytes, first_line: int) -> None:
        self._source = b"".join((before, block, after))
        self.text = self._source.replace(b"\r", b"\n")
        self.start = self._counted = len(before)
        self.end = self.start + len(block)
        self._line = first_line

    def line_at(self, offset: int) -> int:
        if offset >= self._counted:
            self._line += self._source.count(b"\n", self._counted, offset)
        else:
            self._line -= self._source.count(b"\n", offset, self._counted)
        self._counted = offset
        return self._line

    def before(self, offset: int, size: int) -> bytes:
        """The whole lines among the `size` bytes that end at `offset`."""
        return self.text[self.text.find(b"\n", max(0, offset - size), offset) + 1 or offset : offset]

    def after(self, offset: int, size: int) -> bytes:
        return self.text[offset : offset + size]


class Reader:
    """Reads plain, UTF-16 or gzipped bytes once. Afterwards, `complete` says whether it got to the end."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self.complete = True

    def windows(self) -> Iterator[Window]:
        blocks = map(_clean, _whole_lines(_as_utf8(self._unpacked())))
        before, line = b"\n", 1
        for block, following in pairwise(chain(blocks, [b""])):
            window = Window(before, block, following[:MARGIN], line)
            yield window
            line = window.line_at(window.end)
            before = (before + block[-MARGIN:])[-MARGIN:]

    def _unpacked(self) -> Iterator[bytes]:
        head, blocks = _peek(_even(self._chunks))
        size = 0
        for block in _even(self._gunzip(blocks)) if head.startswith(_GZIP) else blocks:
            size += len(block)
            if size > SIZE_LIMIT:
                self.complete = False
                return
            yield block

    def _gunzip(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        member = zlib.decompressobj(wbits=31)
        try:
            for packed in _even(blocks, MARGIN):
                while packed:
                    if member.eof:
                        member = zlib.decompressobj(wbits=31)
                    yield member.decompress(packed, BLOCK)
                    packed = member.unused_data if member.eof else member.unconsumed_tail
            yield member.flush()
        except zlib.error:
            self.complete = False
        self.complete &= member.eof


def split_lines(text: bytes) -> list[str]:
    return [line.rstrip() for line in text.decode(errors="replace").split("\n")]


def _even(chunks: Iterable[bytes], size: int = BLOCK) -> Iterator[bytes]:
    """Blocks of one size, so that no answer depends on how the bytes arrived."""
    pending = bytearray()
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            pending += chunk[start : start + size]
            if len(pending) >= size:
                yield bytes(pending[:size])
                del pending[:size]
    if pending:
        yield bytes(pending)


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = next(blocks, b"")
    return head[:400], chain([head], blocks)


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    head, blocks = _peek(blocks)
    encoding = _wide_encoding(head)
    if encoding is None:
        return chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks)
    texts = codecs.iterdecode(blocks, encoding, errors="replace")
    return (text.removeprefix("\ufeff").encode() for text in texts)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith(codecs.BOM_UTF32_LE):
        return "utf-32-le"
    even, odd = head[::2].count(0), head[1::2].count(0)
    if head.startswith(codecs.BOM_UTF16_LE) or odd - even > len(head) / 4:
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE) or even - odd > len(head) / 4:
        return "utf-16-be"
    return None


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        rest += block
        if cut := rest.rfind(b"\n") + 1:
            yield rest[:cut]
            rest = rest[cut:]
        if len(rest) > BLOCK:
            # An endless line goes on in pieces. They overlap, so that no cut hides a message.
            yield rest + b"\r"
            rest = rest[-200:]
    if rest:
        yield rest + b"\n"


def _clean(block: bytes) -> bytes:
    block = b"\n" + block
    if b"\x1b" in block:
        block = _ESCAPE.sub(b"", block)
    if b"\0" in block:
        block = block.replace(b"\0", b"")
    if b"\r" in block:
        block = _LINE_END.sub(b"\n", block)
    if b"\nnl\n" in block:
        # Some of Travis's macOS images begin every line with these two letters.
        block = block.replace(b"\nnl", b"\n")
    return _LAUNCHER.sub(b"\n", _RUNNER_TIME.sub(b"\n", block))[1:]
