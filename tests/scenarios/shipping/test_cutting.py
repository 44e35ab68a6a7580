"""The cut's chores."""

import pytest

CONFIG = r"""
release:
  cut:
    orig_branch: true
    branch_edits:
      - {files: version.txt, regex: '^\d.*$', replace: $version}
      - {files: ["docs/**"], find: -b main, replace: -b $branch}
    trunk_edits:
      - {files: version.txt, regex: '^[\d.]+(a0)', replace: $next$1}
"""
WORKFLOW = "on: {workflow_dispatch: {inputs: {version: {}}}}"


@pytest.fixture
def planning(world):
    files = {"version.txt": "1.1.0a0\n", "docs/a/b.md": "git clone -b main\n", "docs/c.md": "Nothing\n"}
    world.repo.commit({**files, ".github/workflows/pin.yml": WORKFLOW, ".github/lamplighter.yml": CONFIG})
    world.repo.start_run("trunk", ["test"]).finish("success")
    return world.open_issue("Plan 1.1")


def cut(planning, words):
    planning.comment(f"@pytorchbot release cut {words}", by="maintainer")
    return planning.expect_reply()


@pytest.mark.slow
def test_a_cut_proposes_its_edits_once_and_they_are_neither_findings_nor_notes(world, planning, terminal):
    repo, start = world.repo, world.repo.tag("v1.0.0")
    assert "would change 2 files" in cut(planning, "1.1 --dry-run")
    assert list(repo.branches) == ["main"]

    cut(planning, "1.1")
    assert cut(planning, "1.1.0").count("exists already") == 5

    on_branch, on_trunk = repo.pulls
    assert repo.sha("orig/release/1.1") == repo.sha("release/1.1") == start
    assert "is open" in terminal("ready", "1.1").stdout
    on_branch.merge("squash")
    on_trunk.merge("squash")
    assert repo.read("version.txt", "release/1.1") == "1.1.0\n"
    assert repo.read("docs/a/b.md", "release/1.1") == "git clone -b release/1.1\n"
    assert repo.read("version.txt") == "1.2.0a0\n"
    by_hand = repo.open_pull(base="release/1.1", title="[Release-Only] Pin the compiler", message="Pin")
    by_hand.merge("merge")
    repo.start_run("trunk", ["test"], branch="release/1.1").finish("success")
    assert terminal("ready", "1.1").exit_code == 0
    assert "Nothing to list" in terminal("notes", "release/1.1").stdout

    repo.tag("v1.1.0", at="release/1.1")
    assert "Replacing -b main changed nothing" in terminal("cut", "1.1.1").stdout
    assert (repo.pulls[-1].base, repo.read("version.txt", repo.pulls[-1].head_sha)) == (
        "release/1.1",
        "1.1.1\n",
    )
    assert (len(repo.pulls), repo.sha("orig/release/1.1")) == (4, start)


@pytest.mark.parametrize("took_effect", [False, True])
@pytest.mark.slow
def test_faults_leave_one_of_each_chore_and_one_dispatch(world, planning, took_effect):
    world.configure(CONFIG + "    workflow: pin.yml\n    workflow_inputs: {version: v$version}\n")
    for path in ("/git/refs", "/pulls$", "/issues$", "/dispatches"):
        world.github.faults.fail("POST", path, after=took_effect)
    planning.comment("@pytorchbot release cut 1.1", by="maintainer")
    world.wait(600)
    assert "exists already" not in planning.expect_reply("`pin.yml`: started")
    assert "was started before" in cut(planning, "1.1")
    assert [(run.branch, run.inputs) for run in world.repo.dispatched] == [
        ("release/1.1", {"version": "v1.1.0"})
    ]
    assert (len(world.repo.pulls), len(world.repo.issues)) == (2, 4)


def test_a_chore_that_fails_is_named_and_the_others_are_done(world, planning):
    world.configure(CONFIG + "    workflow: missing.yml\n")
    theirs = world.repo.commit({"theirs.py": "1\n"}, branch="release-only-1.1.0")
    said = cut(planning, "1.1")
    assert said.count("**failed**") == 2 and "someone else's work" in said
    assert world.repo.sha("release-only-1.1.0") == theirs
    assert [pull.base for pull in world.repo.pulls] == ["main"]


def test_a_cut_is_finished_where_it_began_though_both_branches_have_moved(world, planning):
    repo, start = world.repo, world.repo.sha()
    world.github.faults.fail("POST", "/issues$")
    with world.paused():
        planning.comment("@pytorchbot release cut 1.1 --commit main", by="maintainer")
        while world.github.webhooks.flush() + world.app.run_due():
            pass  # The clock stands still, so the second try is not due.
        assert (repo.sha("release/1.1"), len(repo.issues)) == (start, 1)
        repo.commit({"later.py": "1\n"})
        repo.commit({"pin.txt": "1\n"}, branch="release/1.1")
    world.restart()
    world.wait(300)

    assert "exists already" not in planning.expect_reply(f"`release/1.1` created at {start}")
    assert (repo.sha("orig/release/1.1"), len(repo.pulls)) == (start, 2)
    assert cut(planning, f"1.1 --commit {start}").count("exists already") == 5


def test_a_workflows_token_can_cut_at_a_terminal(world, planning, terminal):
    done = terminal("cut", "1.1", token=world.github.workflow_token(world.repo))
    assert (done.exit_code, len(world.repo.pulls)) == (0, 2), done.output
