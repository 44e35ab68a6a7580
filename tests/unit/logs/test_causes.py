import pytest

from bot.triage.logs import explain, read_baseline
from tests.unit.logs.making import EXIT, OIL, WICK, causes, failing, looks_the_same, signatures, step, texts

CONTAINER = """\
Traceback (most recent call last):
  File "/ci/in_container.py", line 58, in <module>
    run(command)
RuntimeError: Command docker exec -t 6b86b273ff34 /exec failed with exit code 1"""

PYTEST = """\
============ test session starts ============
tests/test_lamp.py::TestLamp::test_wick[2] FAILED    [ 50%]
================= FAILURES ==================
___________ TestLamp.test_wick[2] ___________

    def test_wick(self, length):
>       assert length > 3
E       {error}

tests/test_lamp.py:12: AssertionError
------------ Captured stderr call -----------
ValueError: printed and survived
========== short test summary info ==========
FAILED tests/test_lamp.py::TestLamp::test_wick[2] - Asse...
======== 1 failed, 1 passed in 0.12s ========"""


def lint(path, *messages):
    return f">>> Lint for {path}:\n\n" + "".join(
        f"  Error (MYPY) [misc]\n    {text}\n\n" for text in messages
    )


def test_the_root_cause_is_listed_without_its_wrappers():
    error = "lamp.cc:3:7: error: 'oil' was not declared in this scope"
    log = failing(error, "make[1]: *** [lamp.o] Error 1", "make: *** [all] Error 2", CONTAINER)
    assert [(cause.line, cause.text, cause.kind) for cause in causes(log)] == [(5, error, "compiler")]


def test_a_test_named_three_times_is_one_cause_with_its_full_name_and_its_assertion():
    (cause,) = causes(failing(PYTEST.format(error="assert 2 > 3")))
    assert cause.test == "tests/test_lamp.py::TestLamp::test_wick[2]"
    assert "E       assert 2 > 3" in cause.excerpt


def test_tests_with_nearly_the_same_name_stay_apart_in_any_order():
    names = ["t.py::test_x[1]", "t.py::test_x[1-2]", "t.py::test_x[2-1]", "u.py::test_x[1]"]
    log = failing(*(f"{name} FAILED" for name in reversed(names)), *(f"FAILED {name}" for name in names))
    assert [cause.test for cause in causes(log)] == names


def test_only_the_step_that_failed_is_blamed():
    log = (
        step("./setup", "error: no cache, going on")
        + failing(WICK)
        + step("./upload", "error: nothing to send")
    )
    assert texts(log) == [WICK]


def test_a_steps_echoed_script_is_not_its_output():
    assert texts(step("test -f wick ||\nerror: no wick", WICK, EXIT)) == [WICK]


def test_a_group_that_a_script_opens_hides_nothing():
    assert texts(failing("##[group]Run the slow tests", OIL, "##[endgroup]", WICK)) == [OIL, WICK]


def test_every_failed_step_is_listed_and_the_named_one_leads():
    log = step("./one", WICK, EXIT) + step("./two", OIL, EXIT)
    assert texts(log) == [WICK, OIL]
    assert texts(log, failed_step="Run ./two") == [OIL, WICK]


def test_a_step_that_only_passes_on_a_verdict_points_back_but_proves_nothing():
    log = step("pytest || touch bad", WICK) + step("test ! -e bad", EXIT)
    assert [(cause.test, cause.specific) for cause in causes(log)] == [
        ("tests/test_lamp.py::test_wick", True),
        (None, False),
    ]


def test_travis_commands_are_steps_and_a_later_stall_counts_too():
    log = (
        "travis_time:start:0a\r\x1b[0K$ ./setup\r\nerror: no cache\r\n"
        'The command "./setup" exited with 0.\r\n'
        f"travis_time:start:0b\r\x1b[0K$ pytest\r\n{WICK}travis_time:end:0b\r"
        'The command "pytest" exited with 1.\r\n'
        "travis_time:start:0c\r\x1b[0K$ ./docs\r\nNo output has been received in the last 10m0s\r\n"
    )
    assert {(cause.line, cause.kind) for cause in causes(log)} == {(5, "test"), (7, "timeout")}


def test_a_program_that_dies_in_clean_up_comes_last():
    death = 'Exception in thread "main" java.lang.IllegalStateException'
    assert texts(failing(WICK) + f"Post job cleanup.\nerror: no cache\n{death}\n") == [WICK, death]


def test_an_unknown_tools_last_words_are_shown_but_prove_nothing():
    best, *_ = found = causes(
        failing("weighing", "", "The lamp weighs 3 kg,", "which is too much.", CONTAINER)
    )
    assert (best.text, best.excerpt) == ("The lamp weighs 3 kg,", "The lamp weighs 3 kg,\nwhich is too much.")
    assert not any(cause.specific for cause in found)


def test_a_bare_label_points_at_its_message():
    assert [(cause.line, cause.text) for cause in causes("Error:\n\n  no oil\n")] == [(3, "no oil")]
    assert [(cause.line, cause.text) for cause in causes("Error:\r  no oil\n")] == [(1, "no oil")]


def test_a_lost_runner_accounts_for_the_cancellation():
    log = step(
        "make", "##[error]The runner has received a shutdown signal.", "##[error]The operation was canceled."
    )
    assert [cause.kind for cause in causes(log)] == ["runner"]


@pytest.mark.parametrize("log", ["", "\n\n", step("make", "all good", "0 errors")])
def test_a_log_without_a_failure_has_no_cause(log):
    assert causes(log) == ()


def test_reaching_the_tests_is_noted():
    assert explain([failing(PYTEST).encode()]).reached_tests
    assert not explain([failing("fatal: not a git repository").encode()]).reached_tests


UNUSED = "lamp.py:{}:1: F401 'os' imported but unused"
NOISE = "error: no cache, going on\n" + "working\n" * 30
WARNING = "Lamp.swift:{}:1: warning: {} (style_check)"
DIFFERENT = {
    "another test": (WICK, f"{WICK}\n{OIL}"),
    "another case of the test": ("FAILED t.py::test_x[1]", "FAILED t.py::test_x[2]"),
    "a case that looks like a secret": (
        "FAILED t.py::test_x[token=left]",
        "FAILED t.py::test_x[token=right]",
    ),
    "another kind of error": (WICK, WICK.replace("AssertionError", "TypeError")),
    "an error that the summary cut off": (
        PYTEST.format(error="assert a"),
        PYTEST.format(error="KeyError: 1"),
    ),
    "a lint error in another file": (lint("a.py", "no oil"), lint("b.py", "no oil")),
    "another lint message": (lint("a.py", "no oil"), lint("a.py", "no wick")),
    "a second lint error in the file": (lint("a.py", "no oil"), lint("a.py", "no oil", "no wick")),
    "the same mistake once more": (UNUSED.format(3), f"{UNUSED.format(3)}\n{UNUSED.format(9)}"),
    "a strict linter's early warning": (
        WARNING.format(9, "Too long"),
        WARNING.format(3, "Too wide") + "\nlinting" * 50 + "\n" + WARNING.format(9, "Too long"),
    ),
    "more failures than were named": (WICK, f"{WICK}\n=== 2 failed, 1 passed in 1.0s ==="),
    "a kill after the old failure": (WICK, f"{WICK}\n##[error]Process completed with exit code 137."),
    "a cancellation after the old failure": (WICK, f"{WICK}\n##[error]The operation was canceled."),
    "an unknown tool's complaint after it": (WICK, f"{WICK}\npacker: could not seal the box"),
    "a script that died between two test runs": (
        f"{WICK}\n=== 1 failed in 1s ===\n{OIL}",
        f'{WICK}\n=== 1 failed in 1s ===\n  File "a.py", line 1\n    b()\nNameError: b\n{OIL}',
    ),
    "shared noise before different endings": (
        f"{NOISE}too heavy\n{CONTAINER}",
        f"{NOISE}too dim\n{CONTAINER}",
    ),
    "timeouts at different places": (
        "building\n##[error]The action 'Test' has timed out after 9 minutes.",
        "testing\n##[error]The action 'Test' has timed out after 9 minutes.",
    ),
    "forbidden and not found": ("curl: (22) returned error: 404", "curl: (22) returned error: 403"),
    "wrappers alone": (CONTAINER, CONTAINER),
}


@pytest.mark.parametrize(("base", "pull"), DIFFERENT.values(), ids=DIFFERENT)
def test_a_new_failure_does_not_look_like_the_old(base, pull):
    assert not looks_the_same(failing(pull), as_=failing(base))


OUTAGE = "fatal: unable to access 'https://git.example.org/wick/': The requested URL returned error: {}"
SAME = {
    "one of two failures fixed": (f"{OIL}\n{WICK}", WICK),
    "code that moved": (UNUSED.format(3), UNUSED.format(30)),
    "one outage's statuses": (OUTAGE.format(502), OUTAGE.format(503)),
    "other totals": (
        f"{WICK}\n=== 1 failed, 5 passed in 1s ===",
        f"{WICK}\n=== 1 failed, 9 passed in 2s ===",
    ),
}


@pytest.mark.parametrize(("base", "pull"), SAME.values(), ids=SAME)
def test_an_old_failure_is_recognised(base, pull):
    assert looks_the_same(failing(pull), as_=failing(base))


class TestBaseline:
    NOISE = "ERROR: cannot remove /tmp/tmp{}: busy"
    passing = read_baseline([step("make check", NOISE.format("a1b2c3d4"), "Signed off.").encode()])

    def test_what_a_passing_run_prints_is_not_the_cause(self):
        log = failing("packer: could not seal the box", self.NOISE.format("zz99yy88"))
        assert causes(log)[0].text.startswith("ERROR")
        assert [(cause.text[:6], cause.routine) for cause in causes(log, baseline=self.passing)] == [
            ("packer", False),
            ("ERROR:", True),
        ]

    def test_with_nothing_new_but_last_words_the_job_cannot_be_excused(self):
        best = causes(
            failing("Too heavy.", "Signed off.", self.NOISE.format("zz99yy88")), baseline=self.passing
        )[0]
        assert (best.text, best.specific) == ("Too heavy.", False)

    @pytest.mark.parametrize("output", [pull for _, pull in DIFFERENT.values()], ids=DIFFERENT)
    def test_no_failure_is_lost_even_if_the_baseline_holds_it(self, output):
        specific = {cause.signature for cause in causes(failing(output)) if cause.specific}
        assert specific <= signatures(failing(output), baseline=read_baseline([output.encode()]))


@pytest.mark.parametrize("logged", ['install.go:218: [debug] chart version: ""', "main.go:12: starting up"])
def test_what_a_go_program_logs_is_no_compiler_error(logged):
    error = "Error: the lamp could not be hung"
    found = causes(failing(logged, error))
    assert found[0].text == error
    assert "compiler" not in {cause.kind for cause in found}


@pytest.mark.parametrize(
    "boilerplate",
    [
        "Done.",
        "Done in 3.1s.",
        "For more information, see https://example.org/manual",
        "info Visit https://example.org/docs/run for documentation about this command.",
        "+ echo finished weighing",
        "To weigh it again, run:\n  lamp weigh",
        "[=========>      ] packing",
    ],
)
def test_boilerplate_is_never_the_cause(boilerplate):
    assert texts(failing("The lamp is too heavy.", "", boilerplate))[0] == "The lamp is too heavy."


def test_a_warning_that_passing_runs_print_too_is_not_the_cause():
    warning = "warning: the wick is old"
    passing = read_baseline([step("make check", warning).encode()])
    assert (
        texts(failing("The lamp is too heavy.", "", warning), baseline=passing)[0] == "The lamp is too heavy."
    )


def test_an_upload_that_fails_after_the_failure_is_not_the_cause():
    log = failing("The lamp is too heavy.") + step(
        "actions/upload-artifact@v4", "##[error]No files were found."
    )
    assert texts(log)[0] == "The lamp is too heavy."


@pytest.mark.parametrize("heading", ["##[error]Multiple errors returned", "##[error]The request had errors:"])
def test_the_message_goes_before_its_heading(heading):
    assert texts(failing(heading, "##[error]The lamp is too heavy."))[0].endswith("The lamp is too heavy.")


def test_the_same_message_with_another_value_is_another_failure():
    lines = [f"error: the glow is {glow}" for glow in (0.94, 0.93, 0.01)]
    assert sorted(texts(failing(*lines))) == [lines[2], lines[0]]


def test_a_second_step_that_fails_in_silence_is_listed_too():
    first = failing("The lamp is too heavy.")
    assert len(causes(first + step("test -f wick", EXIT))) == len(causes(first)) + 1
