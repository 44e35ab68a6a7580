"""Cleans and searches a very long log in a second process, while the first matches rules."""

import multiprocessing
import signal
from collections.abc import Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

from bot.triage.logs.markers import Marker, find_markers
from bot.triage.logs.reading import Reader, Window
from bot.triage.logs.searching import sparse_keyword_offsets


class SearchedWindow(Window):
    markers: list[Marker]


class ReaderAhead(Reader):
    """It forks, so it is only for a process with one thread. `chunks` are consumed in the child."""

    def __init__(self, chunks: Iterable[bytes], keywords: tuple[str, ...]) -> None:
        super().__init__(chunks)
        self._keywords = keywords

    def windows(self) -> Iterator[Window]:
        forking = multiprocessing.get_context("fork")
        receiver, sender = forking.Pipe(duplex=False)
        _widen(sender)
        child = forking.Process(target=self._send_windows, args=(receiver, sender), daemon=True)
        child.start()
        sender.close()
        self.complete = False
        try:
            while isinstance(message := receiver.recv(), tuple):
                window = SearchedWindow(*message[:-2])
                window.keywords, window.markers = message[-2:]
                yield window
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
        try:
            for window in super().windows():
                keywords = sparse_keyword_offsets(self._keywords, window.text, window.start, window.end)
                parts = (
                    window.source[: window.start],
                    window.source[window.start : window.end],
                    window.source[window.end :],
                )
                place = (window.line_at(window.start), window.position)
                sender.send((*parts, *place, keywords, list(find_markers(window))))
            sender.send(self.complete)
        except BrokenPipeError:
            return
        except Exception as error:
            sender.send(error)


def _widen(pipe: Connection) -> None:
    """A pipe holds less than one window unless asked, and the two processes would then take turns."""
    import fcntl

    with suppress(OSError, AttributeError):
        fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)
