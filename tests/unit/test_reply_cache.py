from types import SimpleNamespace

from bot.github.cache import ReplyCache


def reply(size):
    return SimpleNamespace(text="x" * size)


def test_the_answer_that_was_used_longest_ago_makes_room():
    cache = ReplyCache(30_000)
    cache.put("a", reply(10_000))
    cache.put("b", reply(10_000))
    cache.get("a")
    cache.put("c", reply(10_000))
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]


def test_an_answer_too_large_to_keep_drops_only_its_own_earlier_one():
    cache = ReplyCache(30_000)
    cache.put("a", reply(10))
    cache.put("b", reply(10))
    cache.put("a", reply(50_000))
    assert [key for key in "ab" if cache.get(key)] == ["b"]
