import gzip
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pcre2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.triage.logs import explain, read_baseline, reading, reading_ahead, searching, steps
from bot.triage.logs.relation import compare
from bot.triage.logs.rules import built_in_rules
from tests.unit.logs.making import EXIT, OIL, WICK, causes, failing, signatures, texts

LOG = failing("naïve ✓", WICK, OIL)
EXAMPLES = [rule.example for rule in built_in_rules().rules]

SAVED_AS = {
    "BOM": LOG.encode("utf-8-sig"),
    "CRLF": LOG.replace("\n", "\r\n").encode(),
    "UTF-16": LOG.encode("utf-16"),
    "UTF-16 without a BOM": LOG.encode("utf-16-le"),
    "big-endian UTF-16": ("\ufeff" + LOG).encode("utf-16-be"),
    "big-endian UTF-16 without a BOM": LOG.encode("utf-16-be"),
    "a stray NUL first": b"\0" + LOG.encode(),
    "rotated, and padded with NULs": bytes(4099) + LOG.encode(),
    "UTF-32": LOG.encode("utf-32"),
    "big-endian UTF-32": ("\ufeff" + LOG).encode("utf-32-be"),
    "by GitHub's command line": "".join(
        f"test (3.12)\tRun make\t2030-01-01T10:00:00.1234567Z {line}\n" for line in LOG.splitlines()
    ).encode(),
    "Buildkite's timestamps": LOG.replace("\n", "\n\x1b_bk;t=1893456000000\x07").encode(),
    "invalid UTF-8": LOG.encode("latin-1", errors="replace"),
    "gzip": gzip.compress(LOG.encode()),
    "gzip in two members": gzip.compress(LOG[:99].encode()) + gzip.compress(LOG[99:].encode()),
    "gzipped UTF-16": gzip.compress(LOG.encode("utf-16")),
    "colours spelled with a caret": LOG.replace("FAILED", "^[[1;31mFAILED^[[0m").encode(),
    "trailing spaces": LOG.replace("\n", "  \n").encode(),
    "no-break spaces": LOG.replace(" ", "\xa0").encode(),
    "no last newline": LOG.rstrip().encode(),
    "progress bars": LOG.replace("FAILED", "10%\r90%\r\x1b[2KFAILED").encode(),
}


def shown(explanation):
    """Without the hashes of other lines: a progress bar is one, and Latin-1 loses letters."""
    return replace(explanation, seen="")


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("size", [1, 7, 4096])
def test_a_log_reads_the_same_however_it_was_saved_and_delivered(content, size):
    found = explain(content[at : at + size] for at in range(0, len(content), size))
    assert shown(found) == shown(explain([LOG.encode()]))
    assert all(compare(cause, found).same for cause in explain([LOG.encode()]).causes)
    assert [cause.line for cause in found.causes] == [6, 7]


@pytest.mark.parametrize("damage", [lambda packed: packed[:-12], lambda packed: packed[:-8] + b"12345678"])
def test_damaged_gzip_is_incomplete(damage):
    assert not explain([damage(gzip.compress(LOG.encode()))]).complete


def test_a_log_beyond_the_size_limit_is_incomplete(monkeypatch):
    monkeypatch.setattr(reading, "SIZE_LIMIT", reading.BLOCK)
    assert not explain([gzip.compress(LOG.encode() + b"x\n" * reading.BLOCK)]).complete


def test_too_many_failures_are_incomplete_and_the_first_still_leads():
    found = explain([failing(*(f"FAILED t.py::test_{number}" for number in range(5000))).encode()])
    assert (found.complete, found.causes[0].test) == (False, "t.py::test_0")


def test_many_errors_in_a_step_that_passes_do_not_count():
    noisy = failing(*(f"error: no cache for {number}" for number in range(5000))).replace(EXIT, "")
    found = explain([(noisy + failing(WICK)).encode()])
    assert (found.complete, [cause.text for cause in found.causes]) == (True, [WICK])


def test_a_failure_deep_in_an_endless_line_is_found():
    (cause,) = causes(failing("." * 3 * reading.BLOCK + " No space left on device " + "." * reading.BLOCK))
    assert (cause.line, cause.kind) == (5, "disk")
    assert len(cause.text) <= 1000


def test_the_edge_of_a_block_changes_nothing():
    failure = failing(
        ">>> Lint for lamp.py:", "  Error (MYPY) [misc]", "    no oil", "  Error (MYPY) [misc]", "    no wick"
    )
    for shift in range(1, len(failure), 7):
        log = "x" * (reading.BLOCK - shift - 1) + "\n" + failure
        assert signatures(log) == signatures(failure)
        assert [cause.line for cause in causes(log)] == [6, 9]


@pytest.mark.parametrize("has_hyperscan", [True, False])
def test_long_logs_read_alike_in_many_threads_with_or_without_hyperscan(has_hyperscan, monkeypatch, request):
    if not has_hyperscan:
        monkeypatch.setitem(sys.modules, "hyperscan", None)
    searching._hyperscan_database.cache_clear()
    request.addfinalizer(searching._hyperscan_database.cache_clear)
    failures = "".join(map(failing, EXAMPLES))
    padding = ("x" * 99 + "\n") * ((searching.LONG_LOG + 2 * reading.BLOCK) // 100)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(texts, [padding + failures] * 3)) == [texts(failures)] * 3


STARTS = st.sampled_from([b"", b"\x1f\x8b\x08", b"\xff\xfe", b"\0\0\0\0\xff\xfe"])
PIECES = st.sampled_from([*EXAMPLES, EXIT, failing(), "\n", "\r", "\x1b[", "\0", "Post job cleanup."])


@given(STARTS, st.lists(st.binary() | PIECES.map(str.encode)))
def test_any_bytes_give_an_answer_within_the_log(start, pieces):
    content = start + b"".join(pieces)
    for cause in explain([content], baseline=read_baseline(pieces[:2])).causes:
        assert 1 <= cause.line <= content.count(b"\n") + 1
        cause.text.encode()


def test_tests_that_pass_are_not_suspicious_lines(monkeypatch):
    monkeypatch.setattr(steps, "MATCHING_LIMIT", 50)
    log = failing(*(f"t.py::test_glow_{number} PASSED   [ 50%]" for number in range(100)), WICK)
    assert explain([log.encode()]).complete


@pytest.mark.parametrize("piece", ["\x1b[m", "\x1b[", "[10:00:00] ", "\r", "\t", "travis_time:start:a\n"])
def test_no_run_of_codes_or_prefixes_is_too_long_to_read(piece):
    assert texts(piece * 100_000 + "\n" + failing(WICK)) == [WICK]


def test_a_system_that_forbids_making_code_reads_logs_all_the_same(monkeypatch):
    def refuse(_):
        raise pcre2.LibraryError(-48)

    monkeypatch.setattr(pcre2.Pattern, "jit_compile", refuse)
    assert searching.machine_code(rb"o+").sub(b"", b"wool") == b"wl"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there is a log read ahead")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("limit", [50, steps.MATCHING_LIMIT])
def test_reading_ahead_changes_no_answer(limit, monkeypatch):
    monkeypatch.setattr(reading_ahead, "MATCHING_LIMIT", limit)
    log = ("x" * 999 + "\n").join(map(failing, [*EXAMPLES, "##[error]no oil", "t.py .F.  [ 50%]"])).encode()
    assert explain([log], fork=True) == explain([log])
