import json

import pytest
from click.testing import CliRunner

from bot.cli.pick import command as pick
from bot.comments.releases.notes import fitted_notes
from bot.config.releases import Edit, parse_changelog
from bot.config.schema import parse_config
from bot.features.shipping.policy import edited, files_of
from bot.model.errors import InputError
from bot.model.releases import Change, Notes
from bot.policy.releases.messages import declared_picks
from bot.policy.releases.notes import arrange
from tests.clones import Clone
from tests.releasing import BRANCH, lines

VERSION = Edit(files="v.txt", regex=r"^(v?)\d.*$", replace="$1$version")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"v1.0a0\nname\n", b"v1.1.0\nname\n"),
        (b"1.0a0", b"1.1.0"),
        (b"\xef\xbb\xbf1.0a0\r\nname\r\n", b"\xef\xbb\xbf1.1.0\r\nname\r\n"),
        (b"caf\xe9\n1.0a0\n", b"caf\xe9\n1.1.0\n"),
        (b"1.0\0binary", b"1.0\0binary"),
    ],
)
def test_an_edit_changes_only_what_it_matches(before, after):
    assert edited(before, VERSION, {"version": "1.1.0"}) == after


def test_plain_text_is_no_pattern_and_a_workflows_expression_stays():
    edit = Edit(files=["./.github/**/*.yml"], find="é.b@main", replace="${{ env.X }}\\1@$branch")
    assert (
        edited("éxb@main é.b@main".encode(), edit, {"branch": "r"}).decode() == "éxb@main ${{ env.X }}\\1@r"
    )
    assert files_of(edit, [".github/workflows/a.yml", "a.yml"]) == [".github/workflows/a.yml"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("{files: a, replace: b}", "either find or regex"),
        ("{files: a, regex: '(', replace: b}", "not an RE2 pattern"),
        ("{files: a, find: b, replace: $verison}", "verison"),
        ("{files: a, regex: b, replace: $1}", "stands for nothing"),
        ("{files: a, find: 1.10, replace: b}", "string"),
    ],
)
def test_a_mistaken_edit_is_refused_with_its_line(edit, cause):
    with pytest.raises(InputError, match=f"lamplighter.yml:3.*{cause}"):
        parse_config(f"release:\n  cut:\n    branch_edits: [{edit}]", "lamplighter.yml")


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Cherry-pick of #8.", [8]),
        ("cherry picked from https://github.example/acme/widgets/pull/8 and #9", [8, 9]),
        ("Backport PR #8, #9", [8, 9]),
        ("Cherry-pick of other/project#8", []),
        ("Cherry-pick one fix from #8", []),
        ("See #8", []),
    ],
)
def test_what_a_description_says_it_picks(text, numbers):
    assert declared_picks(text, "acme/widgets") == numbers


@pytest.mark.parametrize("other", ["release notes: arm", "module: arm", "release notes: none"])
def test_a_breaking_change_comes_first_whatever_its_other_label(other):
    changelog = parse_changelog(
        "changelog: {categories: [{title: Breaking, labels: [Semver-Major, 'release notes: bc']},"
        " {title: Arm, labels: ['release notes: arm', 'module: arm']}]}",
        "release.yml",
    )
    changes = [
        Change("A", 1, "a", "ada", labels=("module: arm",)),
        Change("B", 2, "b", "bo", labels=(other, "semver-major")),
    ]
    sections = arrange(changes, changelog, "release notes:").sections
    assert [(title, [one.number for one in some]) for title, some in sections.items()] == [
        ("Breaking", [2]),
        ("Arm", [1]),
    ]


def test_notes_that_are_too_long_lose_their_end_and_say_so():
    changes = tuple(Change("é" * 80, number, f"{number:040}", "ada") for number in range(1, 301))
    notes = Notes({"Breaking": changes[:2]}, changes[2:], changes[:1])
    body = fitted_notes(notes, "v1.0.0", None, 10_000)
    assert 9_800 < len(body.encode()) <= 10_000
    omitted = 300 - body.count("\n- ")
    assert "in #1\n" in body and "## Contributors" in body and f"{omitted} more changes did not fit" in body
    assert fitted_notes(notes, "v1.0.0", None, 100_000).count("\n- ") == 300


def tried(clone, commit, *flags):
    return CliRunner().invoke(pick, [commit, "--onto", BRANCH, "--repo", str(clone.path), *flags]).stdout


def test_pick_warns_of_a_commit_that_trunk_has_reverted_or_lost(tmp_path):
    clone = Clone(tmp_path / "widgets.git", {"ops.py": lines()})
    fix = clone.commit({"ops.py": lines(n5="fixed")}, "Fix")
    assert "Warning" not in tried(clone, fix)
    revert = clone.commit({"ops.py": lines()}, f"Undo\n\nThis reverts commit {fix}.")
    assert "trunk has reverted it" in tried(clone, fix)
    assert json.loads(tried(clone, fix, "--json"))["reverted_on_trunk"] == revert

    clone.git("update-ref", "refs/heads/main", f"{fix}^")
    assert json.loads(tried(clone, fix, "--json"))["not_on_trunk"] is True
    clone.commit({"ops.py": lines(n5="fixed")}, "The same, reworded")
    assert "Warning" not in tried(clone, fix)


@pytest.mark.parametrize("mover", ["main", BRANCH])
def test_pick_names_a_directory_that_either_side_has_moved(tmp_path, mover):
    clone = Clone(tmp_path / "widgets.git", {"src/old/a.py": lines()})
    move = clone.commit({"src/old/a.py": None, "src/new/a.py": lines()}, "Move", on=mover)
    on_trunk, on_branch = ("src/new", "src/old") if mover == "main" else ("src/old", "src/new")
    added = clone.commit({f"{on_trunk}/b.py": "B\n"})

    answer = json.loads(tried(clone, added, "--json"))

    by = move if mover == "main" else None
    assert answer["moved_directories"] == [{"on_branch": on_branch, "on_trunk": on_trunk, "commit": by}]
    assert answer["prerequisites"] == ([by] if by else [])
