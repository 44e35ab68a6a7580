import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.model.artifacts import CaseResult
from bot.triage.junit import FILE_LIMIT, UNPACKED_LIMIT, read_junit

REPORT = """<testsuites><testsuite name="ops" tests="999">
  <testcase classname="ops.Add" name="test_ints" time="0.25"/>
  <testcase classname="ops.Add" name="test_floats" time="1,200.5">
    <failure message="expected 2">line 4: assert 3 == 2</failure><system-out>noise</system-out>
  </testcase>
  <testsuite name="nested">
    <testcase name="test_setup" time="nan"><error type="OSError"/></testcase>
    <testcase name="test_gpu"><skipped message="no device"/></testcase>
    <testcase name="DISABLED_slow" status="notrun"/>
  </testsuite>
</testsuite></testsuites>"""


def zipped(files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method, compresslevel=1) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return archive.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        REPORT.encode(),
        REPORT.encode("utf-8-sig"),
        REPORT.encode("utf-16"),
        REPORT.replace("\n", "\r\n").encode(),
        f'<?xml version="1.0" encoding="ISO-8859-1"?><!-- café -->{REPORT}'.encode("latin-1"),
        REPORT.replace("<testsuites>", '<testsuites xmlns="urn:junit">').encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "latin-1", "namespace"],
)
def test_cases_are_counted_however_the_file_was_saved(saved):
    results = read_junit(zipped({"reports/OPS.XML": saved}))
    assert (results.passed, results.failed, results.skipped, results.problems) == (1, 2, 2, ())
    assert results.failures == (
        CaseResult("ops.Add::test_floats", 1200.5, "expected 2", "line 4: assert 3 == 2"),
        CaseResult("test_setup", 0, "OSError"),
    )
    assert [case.name for case in results.slowest] == ["ops.Add::test_floats", "ops.Add::test_ints"]


def test_an_artifact_without_junit_has_no_results():
    assert read_junit(zipped({"coverage.xml": "<coverage/>", "log.txt": REPORT})) is None


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        pytest.param("", "is not readable XML", id="empty"),
        pytest.param("<testsuite><testcase", "is not readable XML", id="cut short"),
        pytest.param(
            '<?xml version="1.0" encoding="klingon"?><testsuite/>', "is not readable", id="encoding"
        ),
        pytest.param('<!DOCTYPE t [<!ENTITY a "aa">]><testsuite>&a;</testsuite>', "entities", id="entity"),
        pytest.param("<testsuite>" * 1000, "than the limits allow", id="deep"),
        pytest.param(f'<testsuite name="{"x" * 3 * 2**20}"/>', "than the limits allow", id="huge tag"),
        pytest.param(" " * (UNPACKED_LIMIT + 1), "would unpack past the limit", id="bomb"),
    ],
)
def test_an_unusable_file_is_named_and_the_others_are_still_read(content, problem):
    results = read_junit(zipped({"bad.xml": content, "good.xml": REPORT}))
    (said,) = results.problems
    assert said.startswith("bad.xml")
    assert problem in said
    assert results.failed == 2


def test_an_unusable_archive_is_named():
    assert read_junit(b"not a zip").problems == ("the artifact is not a zip file",)
    assert "unsupported method" in read_junit(zipped({"a.xml": REPORT}, zipfile.ZIP_BZIP2)).problems[0]


def test_what_is_kept_is_bounded_and_the_rest_is_counted():
    failure = f'<testsuite><testcase name="t"><failure>{"long " * 1000}</failure></testcase></testsuite>'
    results = read_junit(zipped({f"{at}.xml": failure for at in range(FILE_LIMIT + 1)}))
    assert (results.failed, len(results.failures)) == (FILE_LIMIT, 25)
    assert len(results.failures[0].details) == 2001
    assert results.problems == ("only the first 1,000 of 1,001 XML files were read",)


def test_secrets_are_masked_even_where_the_text_is_cut():
    secret = "ghp_" + "a1B2" * 9
    text = f"{'. ' * 990}{secret}"
    report = f'<testsuite><testcase><failure message="{secret}">{text}</failure></testcase></testsuite>'
    assert "ghp_" not in repr(read_junit(zipped({"a.xml": report})))


@given(st.data())
def test_a_damaged_archive_never_raises(data):
    archive = bytearray(zipped({"a.xml": REPORT}))
    for at in data.draw(st.lists(st.integers(0, len(archive) - 1), max_size=4)):
        archive[at] = data.draw(st.integers(0, 255))
    results = read_junit(bytes(archive))
    assert results is None or results.problems or results.failed == 2


def read(xml):
    return read_junit(zipped({"a.xml": xml}))


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "#x1B"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_colour_codes_lose_no_failure(escape, encoding):
    cases = (
        f'<testcase name="a"><failure message="{escape}[31mred{escape}[0m">bell\x07&#0;</failure></testcase>'
    )
    results = read(f'<testsuite>{cases}<testcase name="é"><failure/></testcase></testsuite>'.encode(encoding))
    assert (results.failures, results.problems) == ((CaseResult("a", 0, "red", "bell"), CaseResult("é")), ())


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ('<testsuite name="Gear" errors="1"><error message="no such class"/></testsuite>', "no such class"),
        ('<testsuite name="Gear"><failure type="SetUp"/></testsuite>', "SetUp"),
        ('<testsuite name="Gear" failures="2"/>', "the suite declares 2 failed, and names none"),
    ],
)
def test_a_suite_can_fail_without_a_case(suite, message):
    results = read(f'<testsuites errors="1"><testsuite><testcase name="a"/></testsuite>{suite}</testsuites>')
    assert (results.passed, results.failed) == (1, 1)
    assert results.failures == (CaseResult("Gear", message=message),)


FAILS, PASSES = '<testcase name="a"><failure/></testcase>', '<testcase name="a"/>'


@pytest.mark.parametrize(
    ("cases", "passed", "flaky", "failed"),
    [
        (FAILS + FAILS + PASSES, 1, 1, 0),
        ('<testcase name="a"><flakyFailure/><flakyError/></testcase>', 1, 1, 0),
        ('<testcase name="a"><failure/><rerunFailure/></testcase>', 0, 0, 1),
        (PASSES + FAILS, 1, 0, 1),
        (f"<testsuite>{FAILS}</testsuite><testsuite>{PASSES}</testsuite>", 1, 0, 1),
    ],
)
def test_a_test_that_fails_and_then_passes_is_one_flaky_test(cases, passed, flaky, failed):
    results = read(f'<testsuite failures="1">{cases}</testsuite>')
    assert (results.passed, results.flaky, results.failed) == (passed, flaky, failed)
    assert (len(results.flakes), len(results.failures)) == (flaky, failed)


@pytest.mark.parametrize(
    ("written", "seconds"), [("0,250", 0.25), ("1.200,5", 1200.5), ("1,200.5", 1200.5), ("1,000,000", 1e6)]
)
def test_times_are_read_in_any_locale(written, seconds):
    assert read(f'<testsuite><testcase name="a" time="{written}"/></testsuite>').seconds == seconds
