import pytest

from bot.triage.logs import explain
from bot.triage.logs.hits import Scan
from bot.triage.logs.reading import Window
from bot.triage.logs.rules import Role, built_in_rules

RULES = built_in_rules()


def those(*roles):
    return pytest.mark.parametrize(
        "rule", [rule for rule in RULES.rules if rule.role in roles], ids=lambda rule: rule.name
    )


def rules_found_in(text):
    window = Window(b"\n", text.encode() + b"\n", b"", first_line=1)
    return [hit.rule.name for hit in Scan(RULES, window, window.start, window.end).hits()]


def test_names_are_unique():
    assert len({rule.name for rule in RULES.rules}) == len(RULES.rules)


@those(Role.FAILURE, Role.ERROR, Role.HINT, Role.WRAPPER, Role.TESTS)
def test_a_rule_wins_its_own_example(rule):
    assert rule.name in rules_found_in(rule.example)


@those(Role.IGNORE)
def test_an_ignoring_rule_silences_its_example(rule):
    *before, last = rule.example.split("\n")
    assert rule in RULES.classify(last.encode())[1]
    assert len(rules_found_in(rule.example)) == len(before)


@those(Role.FAILURE, Role.ERROR)
def test_a_rules_example_is_the_cause_of_the_step_that_it_ends(rule):
    log = f"starting\n{rule.example}\n##[error]Process completed with exit code 1.\n"
    best = explain([log.encode()]).causes[0]
    assert (best.kind, best.specific) == (rule.kind, True)
    assert best.text in log.split("\n")[best.line - 1]
