"""Cleans and searches a very long log in a second process, while the first works out its causes."""

import multiprocessing
import pickle
import signal
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection

from bot.triage.logs.hits import SearchedWindow, candidates_in
from bot.triage.logs.markers import find_markers
from bot.triage.logs.reading import Reader, Window
from bot.triage.logs.rules import ANNOTATED, RuleSet
from bot.triage.logs.steps import MATCHING_LIMIT

# Some stretches of a log are slow to search and others slow to explain, so the child may get well ahead.
_WINDOWS_AHEAD = 128
# The thread that sends would otherwise wait longer for its turn than a window takes to read.
_SWITCH_SECONDS = 0.0005


class ReaderAhead(Reader):
    """It forks, so it is only for a process with one thread. `chunks` are consumed in the child."""

    def __init__(self, chunks: Iterable[bytes], rules: RuleSet) -> None:
        super().__init__(chunks)
        self._rules = rules
        # A rule is sent as its number, since a copy of it would be another rule.
        known = (*rules.rules, ANNOTATED)
        self._numbers = cache(lambda matching: tuple(map(known.index, matching)))
        self._numbered = cache(lambda numbers: tuple(known[number] for number in numbers))

    def windows(self) -> Iterator[Window]:
        forking = multiprocessing.get_context("fork")
        receiver, sender = forking.Pipe(duplex=False)
        _widen(sender)
        child = forking.Process(target=self._send_windows, args=(receiver, sender), daemon=True)
        child.start()
        sender.close()
        self.complete = False
        first_line = 1
        try:
            while isinstance(message := receiver.recv(), tuple):
                before, block, after, position, found, markers = message
                window = SearchedWindow(before, block, after, first_line, position)
                window.markers = markers
                window.candidates = found and [
                    (first, done, line, self._numbered(numbers), marks)
                    for first, done, line, numbers, marks in found
                ]
                yield window
                first_line = window.line_at(window.end)
            if isinstance(message, Exception):
                raise message
            self.complete = message
        except EOFError:
            return  # The child was killed, so the log stays incomplete.
        finally:
            child.kill()
            child.join()
            receiver.close()

    def _send_windows(self, receiver: Connection, sender: Connection) -> None:
        receiver.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it.
        sys.setswitchinterval(_SWITCH_SECONDS)
        sent: deque[Future[None]] = deque()
        with suppress(BrokenPipeError), ThreadPoolExecutor(1) as sending:
            for message in self._messages():
                sent.append(sending.submit(sender.send_bytes, pickle.dumps(message)))
                if len(sent) > _WINDOWS_AHEAD:
                    sent.popleft().result()

    def _messages(self) -> Iterator[object]:
        """Each window, and then whether that was all, or else what went wrong."""
        try:
            room = MATCHING_LIMIT  # Past it, the parent skips most lines.
            for before, block, after, position in self._blocks():
                window = Window(before, block, after, 0, position)  # The parent counts the lines.
                found = self._search(window) if room > 0 else None
                room -= len(found or ())
                yield before, block, after, position, found, list(find_markers(window))
            yield self.complete
        except Exception as error:
            yield error

    def _search(self, window: Window) -> list[tuple[object, ...]]:
        found = candidates_in(self._rules, window, window.start, window.end)
        return [(first, done, line, self._numbers(rules), marks) for first, done, line, rules, marks in found]


def _widen(pipe: Connection) -> None:
    """A pipe holds less than one window unless asked, and the two processes would then take turns."""
    import fcntl

    with suppress(OSError, AttributeError):
        fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)
