from types import SimpleNamespace

import httpx
import pytest

from bot.github import downloads
from bot.model.errors import TryLater

KIB = 1024


@pytest.fixture
def download(monkeypatch):
    """Downloads `pieces`, each of which takes `seconds` of a made-up clock to arrive."""

    def start(pieces, *, limit=1 << 30, seconds=0):
        clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

        def arriving():
            for piece in pieces:
                clock.now += seconds
                yield piece

        transport = httpx.MockTransport(lambda request: httpx.Response(200, content=arriving()))
        monkeypatch.setattr(downloads, "time", clock)
        monkeypatch.setattr(downloads, "_client", lambda: httpx.Client(transport=transport))
        return downloads.download(SimpleNamespace(location=lambda path: "http://127.0.0.1/"), "log", limit)

    return start


def test_a_trickle_is_given_up_after_five_minutes(download):
    pieces = iter([b"x"] * 100)
    with pytest.raises(TryLater, match="took too long"):
        list(download(pieces, seconds=20))
    assert len(list(pieces)) == 100 - 16


def test_small_pieces_are_passed_on_in_large_chunks(download):
    pieces = [bytes([n % 256]) * KIB for n in range(600)]
    chunks = list(download(pieces, limit=600 * KIB))
    assert [len(chunk) // KIB for chunk in chunks] == [256, 256, 88]
    assert b"".join(chunks) == b"".join(pieces)


def test_what_fits_the_limit_is_passed_on_before_the_refusal(download):
    chunks = download([b"abc", b"def", b"ghi"], limit=5)
    assert next(chunks) == b"abcde"
    with pytest.raises(downloads.TooLarge):
        next(chunks)
