"""`rebase` moves a whole stack. `check_ghstack_client.py` shows that ghstack can go on from there."""

import pytest

from tests.stacking import branch_of, changed, make_ready, submitted

REBASE = "@pytorchbot rebase"
OWN_FILES = [["a.py"], ["a.py", "b.py"], ["c.py"]]


def orig(repo, pull):
    return repo.objects.commit(repo.sha(branch_of(pull, "orig")))


@pytest.mark.parametrize("asked_on", [0, 1])
def test_every_pull_request_moves_and_still_shows_only_its_own_change(merging, three, direct, asked_on):
    stack, repo = three(direct=direct), merging.repo
    (other,) = submitted(merging, {"other.py": "1\n"}, direct=direct)
    heads, untouched = [pull.head_sha for pull in stack], other.head_sha
    parent = repo.commit({"later.py": "1\n"})
    stack[asked_on].comment(REBASE)
    stack[asked_on].expect_reply(
        "**Rebased** the stack onto `main`", "#1: from", "#3: from", "ghstack checkout"
    )
    assert [changed(pull) for pull in stack] == OWN_FILES
    for pull, before in zip(stack, heads, strict=True):
        commit, head = orig(repo, pull), repo.objects.commit(pull.head_sha)
        assert (commit.parents, commit.tree, commit.author.name) == ((parent,), head.tree, "writer")
        assert f"ghstack-source-id: {commit.tree}\nPull-Request: {pull.html_url}" in commit.message
        assert head.parents[0] == before
        parent = commit.sha
    assert other.head_sha == untouched

    branches = repo.branches
    stack[2].comment(REBASE)
    stack[2].expect_reply("already contains `main`")
    assert repo.branches == branches


def test_it_goes_to_viable_strict_and_never_backwards(merging, three):
    repo = merging.repo
    repo.branch("viable/strict")
    repo.commit({"earlier.py": "1\n"})
    first, *_ = three()
    first.comment(REBASE)
    first.expect_reply("already contains `viable/strict`", "rebase -b main")
    stable = repo.branch("viable/strict", repo.commit({"green.py": "1\n"}))
    repo.commit({"red.py": "1\n"})
    first.comment(REBASE)
    first.expect_reply("onto `viable/strict`")
    assert orig(repo, first).parents == (stable,)


@pytest.mark.parametrize("lag", [0, 3])
def test_what_has_landed_is_dropped(merging, three, direct, lag):
    first, second, third = three(direct=direct)
    merging.repo.branch("viable/strict")
    make_ready(first)
    first.comment("@pytorchbot merge")
    first.expect_reply("**Merged**")
    third.comment(REBASE)
    third.expect_reply("has landed but is not in `viable/strict`", "rebase -b main")
    merging.wait(10)
    merging.github.lag(lag)
    third.comment(f"{REBASE} -b main")
    merging.wait(60)
    assert "#1" not in third.expect_reply("#2: from", "#3: from")
    assert orig(merging.repo, second).parents == (merging.repo.sha(),)
    assert second.base == ("main" if direct else "gh/writer/2/base")
    assert [changed(pull) for pull in (second, third)] == OWN_FILES[1:]


def test_a_commit_made_on_github_is_kept(merging, three):
    first, _, third = three()
    first.push({"suggested.py": "1\n"})
    third.comment(REBASE)
    third.expect_reply("**Rebased**")
    assert merging.repo.read("suggested.py", branch_of(third, "orig")) == "1\n"
    assert (changed(first), changed(third)) == (["a.py", "suggested.py"], ["c.py"])


@pytest.mark.parametrize(
    ("on_trunk", "reason"),
    [
        ({"c.py": "theirs\n"}, "conflicts with `main` in `c.py`"),
        ({"c.py": "c\n"}, "leave this pull request empty"),
    ],
)
def test_trouble_at_the_top_moves_nothing(merging, three, on_trunk, reason):
    first, *_ = three()
    merging.repo.commit(on_trunk)
    branches = merging.repo.branches
    first.comment(REBASE)
    first.expect_reply("**Not rebased**: in #3,", reason)
    assert merging.repo.branches == branches


def test_one_refused_branch_moves_nothing(merging, three):
    first, *_ = three()
    merging.repo.commit({"later.py": "1\n"})
    merging.repo.protect("gh/writer/2/orig")
    branches = merging.repo.branches
    first.comment(REBASE)
    first.expect_reply("**Not rebased**", "The push to `gh/writer/2/orig` was refused")
    assert merging.repo.branches == branches


def test_a_push_during_the_rebase_is_not_overwritten(merging, three):
    first, _, third = three()
    merging.repo.commit({"later.py": "1\n"})
    before, pushed = first.head_sha, []

    def push_first(request):
        if request.query.get("service") == "git-receive-pack" and not pushed:
            pushed.append(third.simulated.push({"c.py": "newer\n"}))
        return False

    merging.github.faults.fail("GET", "info/refs$", when=push_first)
    first.comment(REBASE)
    first.expect_reply("`gh/writer/3/head` changed while I was working")
    assert [first.head_sha, third.head_sha] == [before, *pushed]


def test_a_push_whose_answer_is_lost_is_reported_once(merging, three):
    first, *_ = three()
    merging.repo.commit({"later.py": "1\n"})
    merging.github.faults.fail("POST", "git-receive-pack$", 502, after=True)
    first.comment(REBASE)
    merging.wait(60)
    first.expect_reply("**Rebased**", f"to {first.head_sha}")
    assert len(first.commits) == 2
