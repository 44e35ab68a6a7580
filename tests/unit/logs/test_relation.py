"""Same, different or unsure."""

import pytest

from bot.model.causes import Cause, Difference, Explanation, Relation
from bot.triage.logs import explain, read_baseline
from bot.triage.logs.relation import compare
from tests.unit.logs.making import OIL, WICK, failing

CLOSE = """\
____________ test_add ____________
tests/test_ops.py:4: in test_add
    assert_close(add(), ones(300))
E   AssertionError: Tensor-likes are not close!
E
E   Mismatched elements: {} / 300 ({}%)
E   Greatest absolute difference: {} at index ({},) (up to 1e-05 allowed)
===== short test summary info =====
FAILED tests/test_ops.py::test_add - AssertionError: Tensor-likes are not close!"""
DIED = 'Traceback (most recent call last):\n  File "wrap.py", line 9, in run\nException: the tool failed'


def read(output, passing=None):
    baseline = passing and read_baseline([passing.encode()])
    return explain([failing(output).encode()], baseline=baseline)


def compared(base, head, passing=None):
    return [compare(cause, read(base)) for cause in read(head, passing).causes]


def is_same(base, head, passing=None):
    return {found.relation for found in compared(base, head, passing)} == {Relation.SAME}


def in_a_test(message, *values):
    return tuple(f"FAILED t.py::test_x - {message.format(value)}" for value in values)


BESIDE_THE_VERDICT = {
    "long before": "=== RUN   TestAdd\n    a_test.go:9: {} elements differ\n=== RUN   TestSub\n"
    "--- PASS: TestSub (0.00s)\n--- FAIL: TestAdd (0.00s)",
    "under a heading with its name": "==== Test output for //a:add:\n{} elements differ\n=====\n"
    "//a:add     FAILED in 1.2s",
    "below the verdict": "1/2 Test #1: add ......***Failed    0.01 sec\n{} elements mismatched",
    "a measure above the error": "mean error: {}.5\nERROR: the model is too coarse",
    "a bare comparison": "a.cpp:4: FAILED:\n  REQUIRE( bad == 0 )\nwith expansion:\n  {} == 0",
}


@pytest.mark.parametrize("form", BESIDE_THE_VERDICT.values(), ids=BESIDE_THE_VERDICT)
def test_results_that_are_printed_beside_the_verdict_are_compared(form):
    assert is_same(form.format(3), form.format(3))
    assert not is_same(form.format(3), form.format(300))


def test_numbers_of_mere_progress_beside_the_verdict_are_not():
    assert is_same(*(f"Restored {count} packages\nERROR: the model is too coarse" for count in (3, 300)))


ALIKE = {
    "a few mismatched elements": (CLOSE.format(3, 1.0, 2.1e-05, 17), CLOSE.format(4, 1.3, 3.4e-05, 208)),
    "an accuracy's last digit": in_a_test("assert {} > 0.95", 0.949, 0.947),
    "a count": in_a_test("AssertionError: {} mismatched elements", 3, 4),
    "a duration": in_a_test("TimeoutError: gave up after {}s", 3.2, 41.9),
    "a port and a process": in_a_test("OSError: localhost:{0} refused pid {0}", 4021, 51877),
    "the order of a set": in_a_test("AssertionError: left out: {}", "{'a', 'b'}", "{'b', 'a'}"),
    "a random directory": in_a_test("OSError: './out-{}/m.pte'", "k3x9_2qa", "7hw2p0zt"),
    "a random array": in_a_test("assert close(array([{}]))", "0.31, -1.2,  0.9", "-2.5,  0.04, 7.1"),
    "a tool that no rule knows": (
        "weighed in 3.1s\nThe lamp is too heavy.",
        "weighed in 9s\nThe lamp is too heavy.",
    ),
    "a passing test beside it": (WICK, f"t.py::test_glow PASSED\n{WICK}"),
    "one of two failures fixed": (f"{OIL}\n{WICK}", WICK),
    "an outage in another step": tuple(
        f"{doing}\ncurl: (6) Could not resolve host: example.org" for doing in ("Cloning", "Packing")
    ),
}
UNLIKE = {
    "all elements": (CLOSE.format(3, 1.0, 2.1e-05, 17), CLOSE.format(300, 100.0, 10.0, 0)),
    "an accuracy": in_a_test("assert {} > 0.95", 0.949, 0.01),
    "half the accuracy": in_a_test("assert {} > 0.95", 0.949, 0.6),
    "a status": in_a_test("assert {} == 200", 404, 500),
    "a near status": in_a_test("assert {} == 200", 404, 403),
    "another assertion": in_a_test("assert {}", "8 == 6", "0 == 3"),
    "a version": tuple(
        f"ERROR: Could not find a version that satisfies the requirement wick=={v}" for v in (2.13, 2.14)
    ),
    "coverage": tuple(f"FAIL Required test coverage of 80% not reached. Total: {p}%" for p in (79.9, 70.0)),
    "an unknown tool's value": ("The lamp weighs 3.1 kg.", "The lamp weighs 310.5 kg."),
    "an unknown tool's words": ("The lamp is too heavy.", "The lamp is too dim."),
    "an unknown tool's earlier line": tuple(f"{part} is bent\n\nGiving up." for part in ("hook", "chain")),
    "what came before a general exception": (f"hook.c is bent\n{DIED}", f"chain.c is bent\n{DIED}"),
}


@pytest.mark.parametrize(("base", "head"), ALIKE.values(), ids=ALIKE)
def test_a_runs_noise_leaves_a_failure_the_same(base, head):
    assert is_same(base, head)


@pytest.mark.parametrize(("base", "head"), UNLIKE.values(), ids=UNLIKE)
def test_other_values_or_lines_leave_it_unsure_and_are_shown(base, head):
    for one, other in ((base, head), (head, base)):
        found = compared(one, other)[0]
        assert found.relation is Relation.UNSURE
        assert found.differences[0].head in other
        assert found.differences[0].base in one


def test_values_are_shown_side_by_side():
    (found,) = compared(*UNLIKE["all elements"])
    assert found.reason == "the values differ"
    assert found.differences[0] == Difference(
        "E   Mismatched elements: 3 / 300 (1.0%)", "E   Mismatched elements: 300 / 300 (100.0%)"
    )


def test_another_test_or_another_error_is_different():
    assert compared(WICK, OIL)[0].relation is Relation.DIFFERENT
    (found,) = compared(WICK, WICK.replace("AssertionError", "TypeError"))
    assert (found.relation, found.counterpart.text) == (Relation.DIFFERENT, WICK)


def test_a_new_failure_leaves_its_old_neighbour_the_same():
    old, new = "lamp.c:3:7: error: no oil\n  burn(oil);", "lamp.c:9:1: error: no wick\n  trim(wick);"
    assert [found.same for found in compared(old, f"{old}\n{new}")] == [True, False]
    assert [found.same for found in compared(old, f"{new}\n{old}")] == [False, True]


@pytest.mark.parametrize("output", ["", "+ ./run.sh", "Done.", "make: *** [all] Error 2"])
def test_steps_that_share_only_an_exit_code_are_never_the_same(output):
    assert not any(found.same for found in compared(output, output))


def test_a_line_that_a_passing_run_prints_is_no_difference():
    base, head = "The lamp is too heavy.", "Restored from the cache\n\nThe lamp is too heavy."
    assert not is_same(base, head)
    assert is_same(base, head, passing="Restored from the cache\n")


def test_a_cause_that_was_stored_without_its_lines_is_compared_by_signature_and_values():
    old, worse = in_a_test("assert {} > 0.95", 0.949, 0.01)
    (cause,) = read(old).causes
    stored = Explanation((Cause(1, cause.text, cause.signature, cause.kind, cause.excerpt),))
    assert compare(read(f"{old}\n  more words").causes[0], stored).same
    assert compare(read(worse).causes[0], stored).relation is Relation.UNSURE


def test_without_a_log_nothing_is_the_same():
    assert compare(read(WICK).causes[0], None).relation is Relation.UNSURE


def test_a_step_that_died_sooner_does_not_end_alike():
    assert not is_same("Weighing the lamp\n\nIt is too heavy.", "Weighing the lamp")


def test_logs_end_alike_whichever_of_them_was_read_with_a_passing_one():
    output = "The lamp is too heavy.\n\nSigned off by the packer"
    plain, taught = read(output), read(output, passing="Signed off by the packer\n")
    assert plain.causes[0].text != taught.causes[0].text
    assert all(compare(cause, plain).same for cause in taught.causes)
    assert all(compare(cause, taught).same for cause in plain.causes)


@pytest.mark.parametrize(("first", "second"), [("lit()", "full()"), ("fits(1, 2)", "fits(2, 2)")])
def test_another_assertion_with_the_same_message_is_not_the_same(first, second):
    report = "____ test_lamp ____\n\n    def test_lamp():\n{}\nE       assert False"
    early = report.format(f">       assert {first}")
    late = report.format(f"        assert {first}\n>       assert {second}")
    assert not is_same(late, early)
    assert not is_same(early, late)
