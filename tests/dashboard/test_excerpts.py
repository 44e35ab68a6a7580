"""What the excerpt of a real tool's output shows, and which of its lines is marked."""

import re
from html import unescape

import pytest

from bot.model.artifacts import CaseResult, JUnitResults
from bot.triage.logs import explain
from bot.triage.reported_tests import reported_tests
from bot.web.dashboard.formats import highlight
from tests.ci_logs import log_of

ACCOUNT = """\
    def test_wick():
>       raise ValueError("the wick is too short for this lamp")
E       ValueError: the wick is too short for this lamp
{more}
tests/test_lamp.py:12: ValueError"""
PYTEST = f"""\
=================================== FAILURES ===================================
___________________________________ test_wick ___________________________________

{ACCOUNT}
___________________________________ test_oil ___________________________________

>   assert oil()
E   assert False

tests/test_oil.py:3: AssertionError
=========================== short test summary info ============================
FAILED tests/test_lamp.py::test_wick - ValueError: the wick is too sh...
FAILED tests/test_oil.py::test_oil - assert False"""
JEST = """\
FAIL src/lamp.test.js
  ● lamp burns

    expect(received).toBe(expected)

    Expected: 4
    Received: 3

      at Object.<anonymous> (src/lamp.test.js:4:21)"""
GTEST = """\
[ RUN      ] Lamp.Burns
src/lamp_test.cpp:88: Failure
Expected equality of these values:
  hours()
    Which is: 63
  64
[  FAILED  ] Lamp.Burns (41 ms)"""
LONG = "src/lamp.cpp:7:3: error: no matching function for call to " + "Wick<Oil>, " * 40
ERROR = "E       ValueError: the wick is too short"


def marked(cause):
    (line,) = re.findall("<mark>(.*)</mark>", highlight(cause.excerpt, cause.text))
    return unescape(line).strip()


@pytest.mark.parametrize(
    ("output", "failing", "place"),
    [
        (PYTEST.format(more=""), ERROR, "tests/test_lamp.py:12"),
        (PYTEST.format(more="E         - an inch\n" * 20), ERROR, "tests/test_lamp.py:12"),
        (JEST, "● lamp burns", "src/lamp.test.js:4:21"),
        (GTEST, "src/lamp_test.cpp:88: Failure", "src/lamp_test.cpp:88"),
        (LONG, "src/lamp.cpp:7:3: error", "src/lamp.cpp:7:3"),
    ],
    ids=["pytest", "a long difference", "jest", "gtest", "a line that is cut"],
)
def test_an_excerpt_marks_the_failing_line_and_names_its_own_file(output, failing, place):
    cause = explain([log_of(*output.split("\n")).encode()]).causes[0]
    assert marked(cause).startswith(failing)
    assert place in cause.excerpt
    assert "test_oil" not in cause.excerpt


def test_a_junit_failure_marks_the_error_and_not_the_source_that_raised_it():
    case = CaseResult("Lamp::test_wick", 1, "the wick is too short for this lamp", ACCOUNT.format(more=""))
    (cause,) = reported_tests([JUnitResults(failed=1, failures=(case,))]).causes
    assert marked(cause).startswith(ERROR)
