from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bot.commands.grammar import UsageError
from bot.commands.scanning import Quoted, command_lines, words
from bot.model.errors import Refusal
from bot.routes.features import COMMANDS

MENTIONS = ("pytorchbot", "pytorchmergebot")


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("@pytorchbot drci", ["drci"]),
        ("@PyTorchMergeBot merge -i", ["merge -i"]),
        ("Thanks!\r\n@pytorchbot label a\r\n@pytorchbot drci\r\n", ["label a", "drci"]),
        ("@pytorchbot\u00a0label\u00a0a", ["label\u00a0a"]),
        ("  @pytorchbot, drci  ", ["drci"]),
        ("@pytorchbot label *a* _b_ [c](d) &amp; <e>", ["label *a* _b_ [c](d) &amp; <e>"]),
        ("@pytorchbot label `release notes: arm`", ["label `release notes: arm`"]),
        ("@pytorchbot drci <!-- again -->", ["drci"]),
        ("@pytorchbot revert -m breaks <code>add</code>", ["revert -m breaks <code>add</code>"]),
        ("@pytorchbot drci\n---", ["drci"]),
        ("> @pytorchbot merge\n\n@pytorchbot drci", ["drci"]),
        ("```\ncode\n```\n@pytorchbot drci", ["drci"]),
        ('<img src="a.png">\n@pytorchbot drci', ["drci"]),
        ("<details>\n\nLog\n\n</details>\n@pytorchbot drci", ["drci"]),
        ("The <code> tag is broken.\n\n@pytorchbot drci", ["drci"]),
    ],
)
def test_lines_that_start_with_the_mention_are_commands(body, lines):
    assert command_lines(body, MENTIONS) == lines


@pytest.mark.parametrize(
    "body",
    [
        "`@pytorchbot merge`",
        "Type `\n@pytorchbot merge\n` to land it",
        "```\n@pytorchbot merge\n```",
        "~~~text\n@pytorchbot merge",
        "    @pytorchbot merge",
        "On Monday, Ada wrote:\n> @pytorchbot merge",
        "> They said\n@pytorchbot merge",
        "Thanks\n\n-----Original Message-----\nFrom: Ada\n\n@pytorchbot merge",
        "Thanks\r\n\r\n________________________________\r\nFrom: Ada\r\n\r\n@pytorchbot merge",
        "<!--\n@pytorchbot merge\n-->",
        "Hello <!--\n@pytorchbot merge\n-->",
        "<details><code>\n@pytorchbot merge\n</code></details>",
        "<pre>\n\n@pytorchbot merge\n</pre>",
        "<blockquote>\n\n@pytorchbot merge\n\n</blockquote>",
        "Type <code>\n@pytorchbot merge\n</code>",
        "1. @pytorchbot merge",
        "You could ask @pytorchbot merge",
        "@pytorchbotany merge",
        "@pytorchbot",
    ],
)
def test_code_quotations_and_talk_are_not_commands(body):
    assert command_lines(body, MENTIONS) == []


def test_the_same_comment_is_read_anew_for_other_mentions():
    body = "@lamp drci\n@pytorchbot merge"
    assert [command_lines(body, [name]) for name in ("lamp", "pytorchbot")] == [["drci"], ["merge"]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('label "a b" c', ["label", "a b", "c"]),
        ("label \u201ca b\u201d \u2018c d\u2019 `e f`", ["label", "a b", "c d", "e f"]),
        ("label 'won't fix', b", ["label", "won't fix", ",", "b"]),
        ("revert -m it doesn't build", ["revert", "-m", "it", "doesn't", "build"]),
        ('merge -f "a \\"b\\""', ["merge", "-f", 'a "b"']),
        ("cherry-pick \u2014onto\u00a0x", ["cherry-pick", "--onto", "x"]),
        ('revert --message="a b"', ["revert", "--message", "a b"]),
    ],
)
def test_words(line, expected):
    assert words(line) == expected


def test_words_remember_their_quotes():
    assert [isinstance(word, Quoted) for word in words('a "b"')] == [False, True]


def test_an_unclosed_quote_is_named():
    with pytest.raises(Refusal, match="never closed"):
        words('label "release notes: arm')


PIECES = ["@pytorchbot ", "merge", "\n", "\r\n", " ", "`", "```", ">", '"', "'", "\u201c", "\\", "<!--", "\0"]
comments = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(comments)
def test_any_command_line_gives_words_or_a_refusal(body):
    for line in command_lines(body, MENTIONS):
        try:
            assert words(line)
        except Refusal as refusal:
            assert "never closed" in str(refusal)


@given(comments)
def test_quoting_a_comment_never_runs_it(body):
    quoted = "\n".join(f"> {line}" for line in body.replace("\r", "\n").split("\n"))
    assert command_lines(quoted, MENTIONS) == []


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
@given(data=st.data())
def test_any_words_give_arguments_of_the_declared_types_or_a_usage_error(command, data):
    flags = [flag for argument in command.arguments for flag in argument.metadata["flags"]]
    values = ["--", "-", "", "a", "a b"]
    pieces = [*flags, *values, *(f"{flag}={value}" for flag in flags for value in values)]
    typed = words(command.example)[1:] + data.draw(st.lists(st.sampled_from(pieces), max_size=3))
    with suppress(UsageError):
        given_arguments = command.parse(typed)
        for argument in command.arguments:
            TypeAdapter(argument.type).validate_python(getattr(given_arguments, argument.name), strict=True)
