"""Turns a log's bytes into windows of clean text, in bounded memory."""

import codecs
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from bot.triage.logs.searching import machine_code

BLOCK = 1 << 18
MARGIN = 1 << 14
SIZE_LIMIT = 4 << 30

_GZIP = b"\x1f\x8b\x08"
# A log that was rotated, or framed by Docker, begins with NULs that are no part of a character.
_PADDING = re.compile(rb"\0{4,}|\0+(?=[^\0]{8})")
_ESCAPE = machine_code(
    rb"\x1b(?:[\[0-9;]++[mK]|\[[0-?]{0,40}[ -/]?[@-~]"
    rb"|[\]_][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M]|)"
)
# As a terminal's capture spells the escape character.
_SPELLED_COLOUR = machine_code(rb"\^\[\[[0-9;]{0,40}[mK]")
_NO_BREAK_SPACE = machine_code(rb"\xc2\xa0")
_TRAVIS_TIME_END = machine_code(rb"travis_time:end")
_EMPTY_MACOS_LINE = machine_code(rb"\nnl\r\n")
_LINE_END = machine_code(rb"\r(?:\r{0,2}\n)?")
# What runners and launchers put before a tool's own line.
_ACTIONS_TIME = machine_code(rb"\n20..-.{5}T.{16}Z ")
# `gh run view --log` puts the job's and the step's name before that.
_JOB_AND_STEP = machine_code(rb"\n[^\t\n]{1,300}+\t[^\t\n]{1,300}+\t(?=(?:\xef\xbb\xbf)?20..-.{5}T.{16}Z )")
_OVERWRITING_TIME = machine_code(rb"\r20..-.{5}T.{16}Z ")
_PREFIX = machine_code(
    rb"\n(?=[\xef\[#2])(?:(?:\xef\xbb\xbf)?\[?2\d{3}-\d\d-\d\dT[\d:.]{8,20}Z\]? ?"
    rb"|\[(?:\d\d:\d\d:\d\d\]|rank\d+\]:) |#\d+ \d+\.\d+ ){1,20}"
)


class Window:
    """A block of whole lines, from `start` to `end`, with a margin of its neighbours for context.

    `text` is for searching: there, what a carriage return overwrote is a line of its own.
    """

    def __init__(self, before: bytes, block: bytes, after: bytes, first_line: int, position: int = 0) -> None:
        self.source = b"".join((before, block, after))
        self.text = self.source.replace(b"\r", b"\n")
        self.start = self._counted = len(before)
        self.end = self.start + len(block)
        self.position = position
        self._line = first_line

    def line_at(self, offset: int) -> int:
        if offset >= self._counted:
            self._line += self.source.count(b"\n", self._counted, offset)
        else:
            self._line -= self.source.count(b"\n", offset, self._counted)
        self._counted = offset
        return self._line

    def before(self, offset: int, size: int) -> bytes:
        """The whole lines among the `size` bytes that end at `offset`."""
        return self.source[self.text.find(b"\n", max(0, offset - size), offset) + 1 or offset : offset]

    def after(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes from the line end at `offset`, which is the first of them."""
        return self.source[offset : offset + size]


class Reader:
    """Reads plain, UTF-16 or gzipped bytes once. Afterwards, `complete` says whether it got to the end."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self.complete = True

    def windows(self) -> Iterator[Window]:
        line = 1
        for before, block, after, position in self._blocks():
            window = Window(before, block, after, line, position)
            yield window
            line = window.line_at(window.end)

    def _blocks(self) -> Iterator[tuple[bytes, bytes, bytes, int]]:
        """Each between its margins, with its position."""
        blocks = map(_clean, _whole_lines(_as_utf8(self._unpacked())))
        before, position = b"\n", 0
        for block, following in pairwise(chain(blocks, [b""])):
            yield before, block, following[:MARGIN], position
            position += len(block)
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


def with_plain_line_ends(text: bytes) -> bytes:
    return _LINE_END.sub(b"\n", text) if b"\r" in text else text


def split_lines(text: bytes) -> list[str]:
    return list(map(str.rstrip, with_plain_line_ends(text).decode(errors="replace").split("\n")))


def _even(chunks: Iterable[bytes], size: int = BLOCK) -> Iterator[bytes]:
    """Blocks of one size, so that no answer depends on how the bytes arrived."""
    pending = bytearray()
    for chunk in chunks:
        rest = memoryview(chunk)
        while len(pending) + len(rest) >= size:
            wanted = size - len(pending)
            yield b"".join((pending, rest[:wanted]))
            pending, rest = bytearray(), rest[wanted:]
        pending += rest
    if pending:
        yield bytes(pending)


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = next(blocks, b"")
    return head[:400], chain([head], blocks)


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    head, blocks = _peek(blocks)
    encoding = json.detect_encoding(_PADDING.sub(b"  ", head))
    if encoding.startswith("utf-8"):
        return chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks)
    return map(str.encode, codecs.iterdecode(blocks, encoding, errors="replace"))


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
    if b"^" in block:
        block = _SPELLED_COLOUR.sub(b"", block)
    if b"\0" in block:
        block = block.replace(b"\0", b"")
    if b"\xc2" in block:
        block = _NO_BREAK_SPACE.sub(b" ", block)
    if _JOB_AND_STEP.search(block, 0, MARGIN):
        block = _JOB_AND_STEP.sub(b"\n", block)
    is_stamped = _ACTIONS_TIME.search(block, 0, MARGIN)
    return _PREFIX.sub(b"\n", _without_stamps(block) if is_stamped else _without_travis_quirks(block))[1:]


def _without_stamps(block: bytes) -> bytes:
    block = _ACTIONS_TIME.sub(b"\n", block)
    return _OVERWRITING_TIME.sub(b"\r", block) if b"\r" in block else block


def _without_travis_quirks(block: bytes) -> bytes:
    # Its own word follows output that did not end its line.
    block = _TRAVIS_TIME_END.sub(b"\rtravis_time:end", block)
    # Some of its macOS images begin every line with these two letters.
    return block.replace(b"\nnl", b"\n") if _EMPTY_MACOS_LINE.search(block) else block
