import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.label import spell
from bot.commands.scanning import words

LABELS = [
    "release notes: arm",
    "release notes: api",
    "release notes: ops & kernels",
    "partner: arm",
    "ciflow/trunk",
    "release",
    "bug",
    "good",
    "first issue",
    "good first issue",
    "size: small, easy",
    "Won't Fix",
]


def read(line):
    return spell(words(line), LABELS)


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("release notes: arm", ["release notes: arm"]),
        ("RELEASE  Notes:ARM", ["release notes: arm"]),
        ("release\u00a0notes:\u00a0arm", ["release notes: arm"]),
        (
            "release notes: arm ciflow/trunk partner: arm",
            ["release notes: arm", "ciflow/trunk", "partner: arm"],
        ),
        ("release notes: arm,ciflow/trunk, bug,", ["release notes: arm", "ciflow/trunk", "bug"]),
        ('\u201crelease notes: arm\u201d, "bug"', ["release notes: arm", "bug"]),
        ('"bug, ciflow/trunk"', ["bug", "ciflow/trunk"]),
        ("release notes: ops & kernels", ["release notes: ops & kernels"]),
        ("bug and ciflow/trunk", ["bug", "ciflow/trunk"]),
        ("size: small, easy, bug", ["size: small, easy", "bug"]),
        ('"size: small, easy"', ["size: small, easy"]),
        ("won\u2019t fix", ["Won't Fix"]),
        ('"good" "first issue"', ["good", "first issue"]),
        ("good, first issue", ["good", "first issue"]),
        ('"good first issue"', ["good first issue"]),
        ("bug bug", ["bug"]),
    ],
)
def test_words_that_spell_labels_in_one_way(line, labels):
    assert (list(read(line).labels), read(line).unclear) == (labels, ())


def test_two_readings_add_only_what_both_agree_on():
    spelled = read("bug good first issue")
    (unclear,) = spelled.unclear
    assert spelled.labels == ("bug",)
    assert unclear.ambiguous
    assert set(unclear.suggestions) == {"good", "first issue", "good first issue"}


@pytest.mark.parametrize(
    ("line", "labels", "typed", "suggestion"),
    [
        ("bug ciflow/trnk", ["bug"], "ciflow/trnk", "ciflow/trunk"),
        ("release notes: amr", [], "release notes: amr", "release notes: arm"),
        ("bug release notes: amr", ["bug"], "release notes: amr", "release notes: arm"),
        ("partner: bug", [], "partner: bug", "partner: arm"),
        ("trunk", [], "trunk", "ciflow/trunk"),
    ],
)
def test_a_typo_gets_a_suggestion_and_adds_no_part_of_itself(line, labels, typed, suggestion):
    (unclear,) = read(line).unclear
    assert (list(read(line).labels), unclear.typed, unclear.suggestions[0]) == (labels, typed, suggestion)


@given(st.lists(st.sampled_from(LABELS), min_size=1, unique=True))
def test_quoted_labels_are_always_understood(labels):
    assert list(read(" ".join(f'"{label.upper()}"' for label in labels)).labels) == labels


@given(st.lists(st.sampled_from([*" ".join(LABELS).split(), ",", "x"]), max_size=12))
def test_only_existing_labels_come_out(typed):
    assert set(spell(typed, LABELS).labels) <= set(LABELS)
