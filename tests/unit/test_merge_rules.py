from datetime import UTC, datetime, timedelta

import pytest

from bot.config.merge_rules import MergeRule, parse_merge_rules
from bot.model.errors import InputError
from bot.model.pulls import IssueChange, Review
from bot.policy.merge_rules import Opinions, opinions, uncovered
from bot.policy.merging import was_head_when_asked

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def at(seconds):
    return NOON + timedelta(seconds=seconds)


def test_a_rule_is_read_with_single_values_and_mentions():
    (rule,) = parse_merge_rules("- name: docs\n  patterns: docs\n  approved_by: ['@ada', acme/core]\n", "f")
    assert (rule.patterns, rule.approved_by, rule.mandatory_checks_name) == (
        ("docs",),
        ("ada", "acme/core"),
        (),
    )


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        (
            "approved_by: [ada]\n  mandatory_check_names: [pull]",
            "f:4: .*did you mean 'mandatory_checks_name'",
        ),
        ("approved_by:\n  # - ada", "f:3: 0.approved_by"),
        ("mandatory_checks_name: [pull]", "f:1: 0.approved_by"),
        ("approved_by: ada, bob", "f:3: 0.approved_by"),
        ("approved_by: ['']", "f:3: 0.approved_by"),
    ],
)
def test_a_slip_that_would_drop_a_requirement_is_an_error(rest, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_merge_rules(f"- name: all\n  patterns: ['*']\n  {rest}\n", "f")


@pytest.mark.parametrize(
    ("patterns", "path", "covered"),
    [
        (["*"], "a/b/.c", True),
        (["*"], "odd\nname\udcff", True),
        (["docs"], "docs/a/b.md", True),
        (["docs"], "docs_build.py", False),
        (["docs/**"], "src/docs/a.md", False),
        (["*.md"], "README.md.py", False),
        (["*.md"], "docs/a.md", False),
        (["**/*.md"], "a.md", True),
        (["docs/**.md"], "docs/a/b.md", True),
        (["a.c"], "abc", False),
        (["*", "-.github/**"], ".github/merge_rules.yaml", False),
        (["*", "!setup.py"], "setup.py", False),
        (["-docs"], "ops.py", False),
    ],
)
def test_which_paths_a_rule_covers(patterns, path, covered):
    assert (not uncovered(MergeRule(name="r", patterns=patterns, approved_by=[]), [path])) is covered


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ([("ada", "approved", "head"), ("ada", "commented", "head")], Opinions(approving=("ada",))),
        ([("ada", "approved", "old")], Opinions(stale=("ada",))),
        ([("asker", "approved", "old")], Opinions(approving=("asker",))),
        ([("Author", "approved", "head")], Opinions()),
        ([("ada", "approved", "head"), ("ada", "dismissed", "head")], Opinions()),
        ([("ada", "approved", "head"), ("ada", "changes_requested", "head")], Opinions(objecting=("ada",))),
        ([("ada", "changes_requested", "old"), ("ada", "pending", "head")], Opinions(objecting=("ada",))),
        ([("ada", "changes_requested", "old"), ("ada", "approved", "head")], Opinions(approving=("ada",))),
    ],
)
def test_a_reviewers_last_decision_counts(said, expected):
    reviews = [Review(n, who, state, "", commit, "", NOON) for n, (who, state, commit) in enumerate(said)]
    assert opinions(reviews, author="author", asker="asker", reviewed={"head"}) == expected


@pytest.mark.parametrize(
    ("sightings", "forced", "proved"),
    [
        ([-5], [], True),
        ([], [], False),
        ([0], [], False),
        ([5], [], False),
        ([], [(-5, "head")], True),
        ([-9], [(-5, "other"), (5, "head")], False),
        ([-9, 5], [(-5, "other")], False),
        ([-9, -2], [(-5, "other")], True),
    ],
)
def test_the_head_must_be_seen_before_the_command_and_after_any_forced_push(sightings, forced, proved):
    history = [IssueChange("head_ref_force_pushed", "ada", at(when), commit=sha) for when, sha in forced]
    assert was_head_when_asked("head", map(at, sightings), history, NOON) is proved
