import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.policy.harmless import harmless, skips_ci


@pytest.mark.parametrize(
    ("written", "landed"),
    [
        (
            "Thanks @ada, (@bo-b) and `@acme/core`.",
            "Thanks @\u200bada, (@\u200bbo-b) and `@\u200bacme/core`.",
        ),
        ("Why.\n\ncc @ada @acme/core\n\nSigned-off-by: A <a@b.c>", "Why.\n\nSigned-off-by: A <a@b.c>"),
        ("Why.\r\nCC: @ada, @bo\r\n", "Why.\r\n"),
        ("cc @ada for the docs", "cc @\u200bada for the docs"),
        ("[Skip CI] Docs [ci skip] [no ci]", "(Skip CI) Docs (ci skip) (no ci)"),
        ("[skip actions][actions skip] ***NO_CI***", "(skip actions)(actions skip) (NO_CI)"),
        ("Docs\n\n\nskip-checks:true\n", "Docs\n\n\n"),
    ],
)
def test_what_would_notify_or_skip_is_defused(written, landed):
    assert harmless(written) == landed


@pytest.mark.parametrize(
    "message",
    [
        "Co-authored-by: helper[bot] <7+helper[bot]@users.noreply.example.com>",
        "Write to ada@localhost, or see https://blog.example/@ada",
        "Add a [skip list](https://example.org) to [ci] for a @ b",
    ],
)
def test_addresses_and_plain_words_stay(message):
    assert harmless(message) == message
    assert not skips_ci(message)


PIECES = ["\n", " ", "[", "]", "***", "NO_CI", "skip ci", "[no ci]", "skip-checks: true", "cc @ada", "@", "x"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_marker_is_left_or_made(body):
    assert not skips_ci(harmless(f"A subject\n\n{body}"))
