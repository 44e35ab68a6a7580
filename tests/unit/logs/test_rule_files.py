import pytest

from bot.model.errors import InputError
from bot.triage.logs import load_rules
from tests.unit.logs.making import WICK, causes, failing, texts


def rules(*entries):
    return load_rules("rules:\n" + "".join(f"  - {entry}\n" for entry in entries), "rules.yml")


def test_a_repositorys_rule_names_a_failure_that_no_keyword_would_find():
    own = rules(r"{name: size, match: '^(?P<test>\w+) grew by \d+', kind: size, rank: 90, span: 1}")
    best, other = causes(failing(WICK, "lamp grew by 12 kB", "mostly brass"), rules=own)
    assert (best.kind, best.test, best.excerpt) == ("size", "lamp", "lamp grew by 12 kB\nmostly brass")
    assert other.text == WICK


def test_a_repositorys_rule_goes_before_the_built_in_ones():
    log = failing(WICK, "error: telemetry is off")
    assert len(texts(log)) == 2
    assert texts(log, rules=rules("{name: telemetry, match: telemetry, role: ignore}")) == [WICK]


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "rules:\n"])
def test_an_empty_file_leaves_the_built_in_rules(text):
    assert texts(failing(WICK), rules=load_rules(text, "rules.yml")) == [WICK]


def test_a_pattern_that_would_backtrack_for_ever_does_not():
    own = rules("{name: slow, match: '^(a+)+$', detail: '(a|aa)+b', heading: '(a*)*c'}")
    assert texts(failing("a" * 900 + "!", "a" * 900, "a" * 900 + "!"), rules=own) == ["a" * 900]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{name: a, match: '(oil'}", "not an RE2 pattern"),
        ("{name: a, match: '(?<=no )oil'}", "not an RE2 pattern"),
        (r"{name: a, match: '\Qoil'}", "not an RE2 pattern"),
        ("{name: a, match: 'x*'}", "matches empty text"),
        ("{name: a, match: 'a.{900}b'}", "too complex"),
        ("{name: a, match: oil, example: wick}", "fits no line"),
        ("{name: a, match: oil, requires: detail}", "needs a `detail`"),
        ("{name: a, match: oil, role: loud}", "'failure'"),
        ("{name: a, mtach: oil}", "did you mean 'match'"),
    ],
)
def test_a_mistake_is_named_with_its_line(entry, complaint):
    with pytest.raises(InputError, match=r"^rules\.yml:3: ") as error:
        rules("{name: fine, match: wick}", entry)
    assert complaint in str(error.value)


@pytest.mark.parametrize(
    ("keys", "field", "value"),
    [
        ("kind: timeout", "ends_job", True),
        ("kind: timeout, ends_job: false", "ends_job", False),
        ("kind: traceback, role: error, rank: 68", "uncaught", True),
        ("kind: traceback, role: error, rank: 10, uncaught: true", "uncaught", True),
        ("role: hint, rank: 29", "vague", True),
        ("role: hint, rank: 29, vague: false", "vague", False),
    ],
)
def test_a_named_key_wins_over_what_a_rank_implies(keys, field, value):
    assert getattr(rules(f"{{name: own, match: lamp, {keys}}}").rules[0], field) is value
