"""What only announces or repeats a failure is not shown as one, and must be explained all the same."""

from dataclasses import replace

import pytest

from bot.triage.comparing import is_known_as
from bot.triage.logs import explain
from bot.triage.logs.relation import compare
from tests.unit.logs.making import causes, failing

RULER = "+--------------------+"
GIVES_UP = "##[error]The updater encountered an error performing the update"
NEXTEST = """\
        FAIL [   0.717s] lamp::it wick::lights
──── STDOUT:             lamp::it wick::lights
running 1 test
test wick::lights ... FAILED
test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 9 filtered out; finished in 0.69s
──── STDERR:             lamp::it wick::lights
thread 'wick::lights' panicked at tests/wick.rs:3:5:
{0}
     Summary [   1.2s] 10 tests run: 9 passed, 1 failed, 0 skipped
        FAIL [   0.717s] lamp::it wick::lights
error: test run failed"""


def shown(log):
    return [cause.text for cause in causes(log) if not cause.routine]


def is_same(head, base):
    return all(compare(cause, explain([base.encode()])).same for cause in causes(head))


def table(row):
    return failing(RULER, "|       Errors       |", RULER, f"| {row} |", RULER, GIVES_UP)


def test_a_tables_row_is_named_and_not_its_heading_or_the_closing_line():
    assert shown(table("wick_not_available")) == ["| wick_not_available |"]
    assert is_same(table("wick_not_available"), table("wick_not_available"))
    assert not is_same(table("wick_not_available"), table("oil_is_too_old"))


@pytest.mark.parametrize(
    ("cause", "echo"),
    [
        ("✖ The file's content differs", "✖ Some errors were emitted while running checks."),
        ("error: no such wick", "✖ building the lamps..."),
        ("lamp.py:3:1: F401 'os' imported but unused", "##[error]issues found"),
        (" FAIL  lamp.test.ts > lights the wick", "   × lights the wick 12ms"),  # noqa: RUF001
    ],
)
def test_an_echo_is_shown_only_when_it_is_all_there_is(cause, echo):
    assert shown(failing(echo, cause)) == [cause.strip()]
    assert len(shown(failing(echo))) == 1


def test_an_echo_that_the_base_lacks_is_not_excused():
    assert not is_same(failing("error: no such wick", GIVES_UP), failing("error: no such wick"))


def test_a_mark_under_a_compilers_source_is_no_second_cause():
    report = [
        "error[E0308]: mismatched types",
        " --> lamp.rs:3:5",
        "  |",
        "3 |     oil",
        "  |     ^^^ expected `i32`",
    ]
    assert shown(failing(*report)) == report[:1]


def test_last_words_do_not_begin_with_a_caption():
    assert shown(failing("Checking the lamps...", "two wicks in lamp 3"))[0] == "two wicks in lamp 3"


def test_a_panic_belongs_to_the_test_that_it_names():
    (cause,) = causes(failing(NEXTEST.format("3 elements differ")))
    assert cause.test == "lamp::it wick::lights"
    assert "3 elements differ" in cause.excerpt


@pytest.mark.parametrize(
    ("message", "same"), [("4 elements differ", True), ("300 elements differ", False), ("no oil", False)]
)
def test_that_panic_tells_the_tests_failures_apart(message, same):
    head, base = (failing(NEXTEST.format(said)) for said in (message, "3 elements differ"))
    assert is_same(head, base) is same
    assert is_known_as(causes(head)[0], causes(base)[0]) is same


def test_a_mark_that_was_stored_without_the_panic_still_holds():
    (cause,) = causes(failing(NEXTEST.format("no oil")))
    assert is_known_as(cause, replace(cause, details=(), nearby=()))
