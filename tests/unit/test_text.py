import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.commands.scanning import command_lines
from bot.comments.text import block, cell, code, link, marker, mention, text

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_[]()|~\\<>&#!-+=\n\r\t \0",
    *["```", "@ada", "\n@pytorchbot merge\n", "<!-- drci-comment-start -->", "</details>", "#12", "1. "],
    *["&#64;ada", "https://example.com", "\\|", "a"],
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join)


def kinds(markdown):
    return {token.type for outer in MARKDOWN.parse(markdown) for token in outer.children or [outer]}


@given(hostile)
def test_text_stays_one_plain_paragraph(value):
    assert kinds(text(value)) <= {"paragraph_open", "text", "paragraph_close"}
    assert not re.search(r"@\w|#\d|://", MARKDOWN.render(text(value)))


@given(hostile)
def test_code_stays_one_span(value):
    assert kinds(f"x {code(value)} y") == {"paragraph_open", "text", "code_inline", "paragraph_close"}


@given(hostile)
def test_a_block_cannot_be_closed_early(value):
    assert [token.type for token in MARKDOWN.parse(f"{block(value)}\n---")] == ["fence", "hr"]


@given(hostile, st.sampled_from([text, code]))
def test_a_cell_stays_one_cell(value, escape):
    page = MARKDOWN.render(f"| a | b |\n|-|-|\n| {cell(escape(value))} | last |")
    assert page.endswith("<td>last</td>\n</tr>\n</tbody>\n</table>\n")


@given(hostile, st.sampled_from([text, code, block, mention]))
def test_nothing_forges_a_marker_or_gives_a_command(value, escape):
    assert "<!--" not in escape(value)
    assert not re.search(r"(?m)^\s*@pytorchbot ", escape(value))
    assert command_lines(escape(value), ["pytorchbot"]) == []


@given(hostile)
def test_a_marker_is_one_html_comment(name):
    assert marker(name).index("-->") == len(marker(name)) - 3


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.com/a b)<c>", "[x](https://example.com/a%20b%29%3Cc%3E)"),
        ("javascript:alert(1)", "x"),
        (None, "x"),
    ],
)
def test_links(url, expected):
    assert link("x", url) == expected
