import pytest

REBASE = "@pytorchbot rebase"


@pytest.fixture
def pull(merging):
    """A writer's pull request from a branch of the repository, which trunk has since left behind."""
    opened = merging.open_pull(by="writer", message="Add two", approved_by="reviewer")
    merging.repo.commit({"first.py": "1\n"})
    return opened


def parent(world, pull):
    return world.repo.objects.commit(pull.head_sha).parents[0]


def test_the_default_is_viable_strict_if_it_exists(merging, pull):
    green = merging.repo.branch("viable/strict")
    tip = merging.repo.commit({"second.py": "2\n"})
    pull.comment(REBASE)
    pull.expect_reply("Rebased", "onto `viable/strict`")
    assert parent(merging, pull) == green
    pull.comment(f"{REBASE} -s")
    pull.expect_reply("already contains `viable/strict`", "rebase -b main")
    pull.comment(f"{REBASE} -b main")
    pull.expect_reply("onto `main`")
    assert parent(merging, pull) == tip
    assert [commit.message.strip() for commit in pull.commits] == ["Add two"]


def test_without_viable_strict_the_default_is_the_base(merging, pull):
    pull.comment(f"{REBASE} -s")
    pull.expect_reply("no branch `viable/strict`")
    pull.comment(REBASE)
    pull.expect_reply("onto `main`")


def test_a_pull_request_against_another_branch_stays_on_that_branch(merging):
    merging.repo.branch("next")
    pull = merging.open_pull(by="writer", base="next")
    merging.repo.branch("viable/strict", at=merging.repo.commit({"trunk.py": "1"}))
    tip = merging.repo.commit({"next.py": "1"}, branch="next")
    pull.comment(REBASE)
    pull.expect_reply("onto `next`")
    assert parent(merging, pull) == tip


def test_of_a_branch_that_had_merged_main_only_its_own_commits_are_replayed(merging, pull):
    green = merging.repo.branch("viable/strict")
    merging.repo.commit({"second.py": "2\n"})
    pull.merge_base_in()
    pull.push({"more.py": "3\n"}, message="Add more")
    pull.comment(REBASE)
    pull.expect_reply("Rebased")
    assert [commit.message.strip() for commit in pull.commits] == ["Add two", "Add more"]
    assert pull.merge_base == green


def test_changes_made_within_a_merge_commit_are_not_dropped(merging, pull):
    pull.merge_base_in()
    head = pull.push({"fix.py": "made while merging"}, amend=True)
    pull.comment(REBASE)
    pull.expect_reply("Not rebased", "holds changes of its own")
    assert pull.head_sha == head


@pytest.mark.parametrize(
    ("on_trunk", "reason"), [("ADD = 9\n", "conflicts with `main` in `ops.py`"), ("ADD = 2\n", "empty")]
)
@pytest.mark.parametrize("command", [REBASE, "@pytorchbot merge -r -f urgent"])
def test_a_failed_rebase_pushes_and_merges_nothing(merging, pull, command, on_trunk, reason):
    head = pull.head_sha
    merging.repo.commit({"ops.py": on_trunk})
    pull.comment(command)
    pull.expect_reply(reason, "pushed nothing")
    assert (pull.head_sha, pull.merged) == (head, False)


def test_a_push_during_the_rebase_is_not_overwritten(merging, pull):
    pushed = []

    def push_first(_request):
        if not pushed:
            pushed.append(pull.simulated.push({"late.py": "1"}))
        return False

    merging.github.faults.fail("POST", "git-upload-pack", 500, when=push_first)
    pull.comment(REBASE)
    pull.expect_reply("changed while I was working")
    assert [pull.head_sha] == pushed


def test_a_rebase_whose_reply_fails_is_not_made_twice(merging, pull):
    merging.wait(120)
    merging.github.faults.fail("POST", "/comments$", 502, when=lambda request: "Rebased" in str(request.body))
    pull.comment(REBASE)
    assert pull.head_sha in pull.expect_reply("Rebased")


def test_an_author_rebases_their_fork_with_the_machine_users_token(merging, fork_token):
    merging.configure("ciflow_push_tags: [ciflow/trunk]", ".github/pytorch-probot.yml")
    pull = merging.open_pull(maintainer_can_modify=True, labels=["ciflow/trunk"])
    pull.finish_ci()
    tip = merging.repo.commit({"first.py": "1\n"})
    pull.comment(REBASE)
    pull.expect_reply("Rebased")
    assert parent(merging, pull) == tip
    pull.finish_ci()
    assert not merging.repo.tags  # The machine user can write, but its push approves nothing.


@pytest.mark.parametrize(("editable", "reason"), [(False, "Allow edits"), (True, "LAMPLIGHTER_FORK_TOKEN")])
def test_a_fork_that_the_bot_may_not_write_is_explained(merging, editable, reason):
    pull = merging.open_pull(maintainer_can_modify=editable)
    merging.repo.commit({"first.py": "1\n"})
    pull.comment(REBASE, by="maintainer")
    pull.expect_reply(reason)


def test_a_rebase_does_not_let_an_unapproved_commit_into_ci(merging, fork_token):
    pull = merging.open_pull(by="stranger", maintainer_can_modify=True)
    pull.start_run(awaiting_approval=True)
    merging.repo.commit({"first.py": "1\n"})
    for who in ("stranger", "maintainer"):
        pull.comment(REBASE, by=who)
        pull.expect_reply("have not been approved")
    pull.approve_runs()
    pull.comment(REBASE)
    pull.expect_reply("Rebased")


def test_without_write_access_only_ones_own_fork_can_be_rebased(merging):
    from_the_repository = merging.open_pull(by="contributor", fork=False)
    of_another = merging.open_pull(by="stranger", maintainer_can_modify=True)
    for pull in (from_the_repository, of_another):
        pull.comment(REBASE, by="contributor")
        pull.expect_reply("outside your own fork", "write access")


def test_a_protected_branch_is_not_rewritten_even_if_the_bot_could(merging, pull):
    merging.repo.protect(pull.branch, bypass=[merging.bot_login])
    pull.comment(REBASE)
    pull.expect_reply("protected or shared")


def test_merge_r_keeps_the_approval_and_waits_for_the_new_commits_checks(merging, pull):
    pull.finish_ci()
    asked_for = pull.head_sha
    pull.comment("@pytorchbot merge -r")
    pull.expect_reply("nothing has run", f"rebased from `{asked_for[:7]}`")
    pull.finish_ci()
    pull.expect_reply("Merged", pull.head_sha[:7])


def test_pushing_the_old_commit_back_cancels_merge_r(merging, pull):
    asked_for = pull.head_sha
    pull.comment("@pytorchbot merge -r")
    merging.repo.move(f"refs/heads/{pull.branch}", asked_for, "writer")
    merging.wait(300)
    assert "a push replaced" in pull.replies()[-1]


def test_merge_r_refuses_a_branch_whose_commits_would_land_unreviewed(merging, pull):
    merging.repo.branch("side")
    merging.repo.commit({"unreviewed.py": "1"}, branch="side")
    pull.comment("@pytorchbot merge -f urgent -r side")
    pull.expect_reply("Merge cancelled", "land them unreviewed")


@pytest.mark.parametrize(("onto", "reply"), [("main", "Merged"), ("side", "a new approval")])
def test_an_approval_survives_only_a_rebase_that_adds_nothing(merging, pull, onto, reply):
    merging.repo.branch("side")
    merging.repo.commit({"unreviewed.py": "1"}, branch="side")
    pull.comment(f"{REBASE} -b {onto}")
    pull.expect_reply("Rebased")
    merging.wait(5)
    pull.comment("@pytorchbot merge -f urgent")
    pull.expect_reply(reply)


def test_turning_rebase_off_turns_off_merge_r_too(merging, pull):
    merging.configure("rebase: {enabled: false}")
    for command in (REBASE, "@pytorchbot merge -r"):
        pull.comment(command)
        pull.expect_reply("turned off")
