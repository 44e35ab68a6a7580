"""`lamplighter release audit` and `notes` on a bare clone."""

import json

import pytest
from click.testing import CliRunner

from bot.cli.release import command
from tests.clones import Clone
from tests.releasing import BRANCH, lines


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "widgets.git", {"ops.py": lines()})


def run(clone, *arguments):
    return CliRunner().invoke(command, [*arguments, "--repo", str(clone.path)], catch_exceptions=False)


def audit(clone):
    return json.loads(run(clone, "audit", BRANCH, "--json").stdout)


def concerns(clone):
    return [(finding["concern"], finding["number"]) for finding in audit(clone)["findings"]]


def revert(clone, sha, files, number, on="main"):
    return clone.commit(files, f"Undo it (#{number})\n\nThis reverts commit {sha}.", on=on)


def test_each_signal_matches_a_pick_to_its_original(clone):
    def pair(name, trunk_message, branch_message, copy):
        original = clone.commit({name: lines()}, trunk_message)
        clone.on_branch({name: copy}, branch_message.format(sha=original))
        return original

    half = "".join(lines().splitlines(keepends=True)[:10])
    expected = [
        (pair("a", "A (#1)", "Other words\n\n(cherry picked from commit {sha})", "x\n"), "cherry-pick line"),
        (pair("b", "B (#2)", "Other words (#2) (#12)", "x\n"), "pull request number"),
        (
            pair("c", "C\n\nDifferential Revision: D77", "Other\n\nDifferential Revision: D77", "x\n"),
            "review id",
        ),
        (pair("d", "D (#4)", "Other words (#14)", lines()), "same patch"),
        (pair("e", "E (#5)", "Other words (#15)", lines(n3="adapted")), "similar patch"),
        (pair("f", "Add f (#6)", "[release] Add f (#16)", half), "title"),
        (pair("g", "G (#7)", "Pick a fix by hand (#17)\n\nFrom #7.", "x\n"), "named in a manual pick"),
    ]

    found = [commit["originals"] for commit in audit(clone)["commits"]]

    assert found == [[{"commit": sha, "signals": [signal]}] for sha, signal in expected]


def test_a_bulk_pick_is_matched_to_all_that_it_holds(clone):
    held = [clone.commit({name: lines(n1=name)}, f"Add {name}") for name in "abc"]
    clone.commit({"d": lines()}, "Add d")
    clone.on_branch({name: lines(n1=name) for name in "abc"}, "Cherry-pick the docs")

    (commit,) = audit(clone)["commits"]

    assert [original["commit"] for original in commit["originals"]] == held


def test_a_common_title_alone_matches_nothing(clone):
    clone.commit({"ops.py": lines(n2="trunk's")}, "Update ops.py (#1)")
    clone.on_branch({"ops.py": lines(n15="the branch's")}, "Update ops.py (#2)")

    assert concerns(clone) == [("branch_only", 2)]
    assert run(clone, "audit", BRANCH).exit_code == 0


@pytest.mark.parametrize(
    "remedy", ["reverted on the branch", "revert picked", "revert reverted", "landed again"]
)
def test_a_pick_reverted_on_trunk_is_flagged_until_the_two_agree(clone, remedy):
    fixed = {"ops.py": lines(n5="fixed")}
    fix = clone.commit(fixed, "Fix add (#1)")
    copy = clone.on_branch(fixed, "Fix add (#2)")
    undoing = revert(clone, fix, {"ops.py": lines()}, 3)
    clone.commit({"other.py": "X\n"}, "Fix add (#9)", author="Bo")
    assert concerns(clone) == [("reverted_on_trunk", 2)]
    assert run(clone, "audit", BRANCH).exit_code == 1

    if remedy == "reverted on the branch":
        revert(clone, copy, {"ops.py": lines()}, 4, on=BRANCH)
    elif remedy == "revert picked":
        revert(clone, fix, {"ops.py": lines()}, 4, on=BRANCH)
    elif remedy == "revert reverted":
        revert(clone, undoing, fixed, 4)
    else:
        clone.commit(fixed, "Reland: Fix add (#4)")

    assert concerns(clone) == []


def test_a_pick_branch_that_never_landed_is_forgotten(clone):
    for number in (1, 2):
        clone.commit({f"{number}.py": "X\n"}, f"Add {number} (#{number})")
        clone.git("branch", f"cherry-pick-{number}-onto-{BRANCH}", BRANCH)
    clone.on_branch({"1.py": "X\n"}, "Add 1 (#3)")

    assert concerns(clone) == [("forgotten", 2)]


def test_notes_leave_out_reverted_pairs_and_what_has_shipped(clone):
    clone.commit({"a.py": "A\n"}, "Shipped as a pick (#1)")
    regretted = clone.commit({"b.py": "B\n"}, "Shipped, then regretted (#2)")
    clone.on_branch({"a.py": "A\n"}, "Shipped as a pick (#3)")
    clone.git("tag", "v1.0.0", clone.on_branch({"b.py": "B\n"}, "Shipped, then regretted (#4)"))
    revert(clone, clone.commit({"c.py": "C\n"}, "A mistake (#5)"), {"c.py": None}, 6)
    revert(clone, regretted, {"b.py": None}, 7)
    clone.commit({"d.py": "D\n"}, "New for @everyone (#8)")
    clone.git("branch", "release/1.1", "main")
    clone.git("tag", "v1.1.0-rc1", "main")
    clone.commit({"e.py": "E\n"}, "A late fix (#9)", author="Bo")
    clone.git("tag", "v1.1.0", clone.commit({"e.py": "E\n"}, "A late fix (#10)", "release/1.1", "Rhea"))

    assert run(clone, "notes", "release/1.1").stdout.splitlines() == [
        "# Changes in `release/1.1` since `v1.0.0`",
        "",
        "## Unlabelled: to be sorted",
        "",
        "- Undo it by Ada in #7",
        "- New for @\u200beveryone by Ada in #8",
        "- A late fix by Bo in #9",
        "",
        "## Contributors",
        "",
        "Ada, Bo (first contribution)",
    ]


def test_reverting_a_merge_flags_the_picks_of_its_commits(clone):
    merge = clone.merged({"a.py": "A\n"}, {"b.py": "B\n"})
    clone.on_branch({"a.py": "A\n"}, "Step 0 (#2)")
    revert(clone, merge, {"a.py": None, "b.py": None}, 3)

    assert concerns(clone) == [("reverted_on_trunk", 2)]


def test_a_corrected_reland_settles_a_revert_only_once_the_branch_has_it(clone):
    broken = clone.commit({"a.py": "broken\n"}, "Add a (#1)")
    clone.on_branch({"a.py": "broken\n"}, "Add a (#2)")
    revert(clone, broken, {"a.py": None}, 3)
    clone.commit({"a.py": "corrected\n"}, "Reland: Add a (#4)")
    assert concerns(clone) == [("reverted_on_trunk", 2)]

    clone.on_branch({"a.py": "corrected\n"}, "Reland: Add a (#4) (#5)")
    assert concerns(clone) == []


def test_notes_leave_out_a_merge_whose_commits_have_shipped(clone):
    clone.merged({"a.py": "A\n"}, {"b.py": "B\n"})
    clone.on_branch({"a.py": "A\n"}, "Step 0")
    clone.git("tag", "v1.0.0", clone.on_branch({"b.py": "B\n"}, "Step 1"))

    assert "Nothing to list" in run(clone, "notes", "main").stdout


def test_notes_keep_a_change_and_its_partial_revert(clone):
    clone.git("tag", "v0.9.0", "main")
    big = clone.commit({"a.py": "A\n", "b.py": "B\n"}, "Big (#1)")
    clone.commit({"b.py": None}, f'Partially revert "Big (#1)" (#2)\n\nThis reverts commit {big}.')

    assert run(clone, "notes", "main").stdout.count(" by Ada in #") == 2


@pytest.mark.parametrize("title", ["Mend the build (#2)", "[RELEASE ONLY CHANGES] Mend the build (#2)"])
def test_a_fix_that_the_branch_had_first_is_not_credited_to_a_later_trunk_commit(clone, title):
    clone.git("tag", "v1.0.0", "main")
    clone.git("tag", "v1.0.1", clone.on_branch({"a.py": lines()}, title))
    clone.commit({"a.py": lines(), "pin": "2\n"}, "Bump the pin (#3)", author="Bo")

    patch = run(clone, "notes", "v1.0.1").stdout

    assert "#3" not in patch
    assert ("by Rhea in #2" in patch) == (not title.startswith("["))
    assert "by Bo in #3" in run(clone, "notes", "main").stdout


@pytest.mark.parametrize("body", ["- Revert {sha}, which broke it.", "This PR reverts #1.", "It broke."])
def test_notes_leave_out_a_change_and_its_freely_worded_revert(clone, body):
    clone.git("tag", "v0.9.0", "main")
    sha = clone.commit({"ops.py": lines(n3="new")}, "Add convolution (#1)")
    clone.commit({"ops.py": lines(n3="new", n9="kept")}, "Keep this (#2)")
    clone.commit({"ops.py": lines(n9="kept")}, f"Revert the convolution work (#3)\n\n{body.format(sha=sha)}")

    assert [line for line in run(clone, "notes", "main").stdout.splitlines() if line.startswith("-")] == [
        "- Keep this by Ada in #2"
    ]


def test_notes_credit_the_person_whose_work_a_bot_landed(clone):
    clone.git("tag", "v0.9.0", "main")
    clone.commit({"a.py": "A\n"}, "Add a (#1)\n\nCo-authored-by: Bo <bo@example.org>", author="pytorchbot")
    clone.commit({"b.py": "B\n"}, "Nobody's (#2)", author="pytorchbot")

    notes = run(clone, "notes", "main").stdout

    assert "- Add a by Bo in #1" in notes
    assert notes.endswith("## Contributors\n\nBo (first contribution)\n")


def test_notes_find_the_author_of_a_bots_bare_squash_on_the_branch_that_it_came_from(clone):
    clone.git("tag", "v0.9.0", "main")
    for branch in ("bo", "cy"):
        clone.git("branch", branch, "main")
    clone.commit({"a.py": "A\n"}, "Add a", on="bo", author="Bo")
    clone.commit({"pin.txt": "1\n"}, "Update the pin", on="cy", author="Cy")
    clone.commit({"a.py": "A\n", "more.py": "1\n"}, "Add a (#1)", author="pytorchbot")
    clone.commit({"pin.txt": "2\n"}, "Update the pin (#2)", author="pytorchbot")

    notes = run(clone, "notes", "main").stdout

    assert "- Add a by Bo in #1\n- Update the pin by pytorchbot in #2\n" in notes


def test_notes_list_once_someone_who_signs_in_several_ways(clone):
    clone.git("tag", "v0.9.0", "main")
    for number, name in enumerate(("bo-lin", "Bo Lin", "Bo Lin")):
        message = f"Add (#{number + 1})\n\nCo-authored-by: {name} <bo@example.org>"
        clone.commit({f"{number}.py": "1\n"}, message, author="pytorchbot")

    assert run(clone, "notes", "main").stdout.endswith("## Contributors\n\nBo Lin (first contribution)\n")


def test_what_is_release_only_is_configured_on_trunk(clone):
    clone.commit({".github/lamplighter.yml": "release: {release_only_title: '^chore:'}"})
    clone.on_branch({"a.py": "A\n"}, "chore: pin (#1)")
    clone.on_branch({"b.py": "B\n"}, "Slip in (#2)")

    assert concerns(clone) == [("branch_only", 2)]
