"""Earlier answers, kept for conditional requests: a 304 costs nothing of the rate limit."""

import threading
from collections import OrderedDict

from bot.github.transport import Reply


class ReplyCache:
    """The most recently used answers, up to a total size."""

    def __init__(self, characters: int = 16_000_000) -> None:
        self._room = characters
        self._replies: OrderedDict[str, Reply] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> Reply | None:
        with self._lock:
            if key in self._replies:
                self._replies.move_to_end(key)
            return self._replies.get(key)

    def put(self, key: str, reply: Reply) -> None:
        with self._lock:
            if (replaced := self._replies.pop(key, None)) is not None:
                self._room += _size(replaced)
            self._replies[key] = reply
            self._room -= _size(reply)
            while self._room < 0:
                self._room += _size(self._replies.popitem(last=False)[1])


def _size(reply: Reply) -> int:
    return len(reply.text) + 3000  # Headers weigh more than a small body.
