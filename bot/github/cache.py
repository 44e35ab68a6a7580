"""Earlier answers, kept for conditional requests: a 304 costs nothing of the rate limit."""

import threading

from cachetools import LRUCache

from bot.github.transport import Reply


class ReplyCache:
    """The most recently used answers, up to a total size."""

    def __init__(self, characters: int = 16_000_000) -> None:
        self._replies: LRUCache[str, Reply] = LRUCache(characters, getsizeof=_size)
        self._lock = threading.Lock()

    def get(self, key: str) -> Reply | None:
        with self._lock:
            return self._replies.get(key)

    def put(self, key: str, reply: Reply) -> None:
        with self._lock:
            self._replies.pop(key, None)
            if _size(reply) <= self._replies.maxsize:
                self._replies[key] = reply


def _size(reply: Reply) -> int:
    return len(reply.text) + 3000  # Headers weigh more than a small body.
