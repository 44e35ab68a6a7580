import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.comments.text import code, text
from bot.redaction import conceal, redact

JWT = "eyJaaaaaaaa.bbbbbbbb.cccccccc"
SECRET = "ends-in-a-backslash\\"
PIECES = [*"`\\!*:@ a", JWT, SECRET, "x://", "x://a:b", "(//example.invalid)", "![a](b)", "<b>"]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
escapes = st.sampled_from([text, code])


def markup(markdown):
    (line,) = MarkdownIt().parseInline(markdown)
    return [token.type for token in line.children if token.type != "text"]


@given(hostile, escapes, hostile, escapes)
@example(f"!{JWT}(//example.invalid)", text, "a", text)
@example("![a](b) x://a:b", code, "@", text)
@example("x://a:b", code, "`@![a](b)", code)
@example(f"{SECRET}*a{SECRET}*", text, "a", text)
def test_hiding_secrets_in_escaped_text_leaves_its_markup_as_it_was(first, escape, second, escape_too):
    conceal(SECRET)
    escaped = f"{escape(first)},{escape_too(second)}"
    assert markup(redact(escaped)) == markup(escaped)


@pytest.mark.parametrize("password", ["hunter`hunter", "hunter\\hunter", "(hunter)*"])
def test_a_password_with_markup_in_it_is_hidden(password):
    assert "hunter" not in redact(f"postgresql://bot:{password}@db/name")
