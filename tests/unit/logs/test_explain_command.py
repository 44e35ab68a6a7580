import json
import subprocess
import sys

import pytest

from tests.unit.logs.making import OIL, WICK, failing


@pytest.fixture
def explain(tmp_path):
    def run(*arguments, stdin="", **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        paths = [str(tmp_path / word) if word in files else word for word in arguments]
        command = [sys.executable, "-m", "bot", "explain", *paths]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")

    return run


def test_json_has_one_object_a_log_in_order(explain):
    done = explain("--json", "bad", "good", "-", bad=failing(WICK, OIL), good="all good\n", stdin=OIL)
    bad, good, piped = map(json.loads, done.stdout.splitlines())
    assert (bad["line"], bad["text"], [cause["line"] for cause in bad["causes"]]) == (5, WICK, [5, 6])
    assert (good["line"], good["causes"]) == (None, [])
    assert (piped["path"], piped["text"], done.returncode) == ("-", OIL, 0)


def test_a_baseline_and_a_rule_file_are_used(explain):
    done = explain(
        *("--json", "--baseline", "good", "--rules", "own", "bad"),
        bad=failing("too heavy", "error: no cache"),
        good="error: no cache\n",
        own="rules: [{name: weight, match: heavy, kind: weight}]",
    )
    assert [cause["kind"] for cause in json.loads(done.stdout)["causes"]] == ["weight"]


def test_a_person_sees_the_first_causes_and_no_control_codes(explain):
    output = explain("bad", bad=failing(*(f"FAILED t.py::test_{n} - \a\x9bbell" for n in range(12)))).stdout
    assert "bad:5: test t.py::test_0\n" in output
    assert "2 more; --all shows them" in output
    assert not {"\a", "\x9b"} & set(output)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["no-such.log"], "does not exist"),
        (["zipped"], "unpack it first"),
        (["--rules", "own", "zipped"], "own:1: "),
        (["--baseline", "-", "-"], "standard input"),
    ],
)
def test_bad_input_exits_2_with_one_line(explain, arguments, complaint):
    done = explain(*arguments, zipped="PK\x03\x04...", own="rules: [{name: a}]")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


@pytest.mark.slow
def test_a_very_long_file_reads_as_it_does_from_standard_input(explain):
    padding = ("x" * 99 + "\n") * 170_000
    log = failing(WICK, padding, "lamp.c:3:7: error: no oil", padding, OIL)
    forked, piped = map(json.loads, explain("--json", "log", "-", log=log, stdin=log).stdout.splitlines())
    assert forked | {"path": "-"} == piped
    assert (len(forked["causes"]), forked["complete"]) == (3, True)
    refused = explain("zip", zip="PK\x03\x04" + log)
    assert (refused.returncode, "this is an archive" in refused.stderr) == (2, True)
