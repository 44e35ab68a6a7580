import pytest

REVERT = '@pytorchbot revert -m "breaks test_add" -c nosignal'
ADD_FAILS = "FAILED tests/test_ops.py::test_add - AssertionError: wrong sum\n"


@pytest.fixture
def landed(world):
    pull = world.open_pull(title="Add two")
    pull.merge()
    return pull


def revert(pull):
    pull.comment(REVERT, by="maintainer")


def test_a_revert_is_a_pull_request_and_the_original_is_told_twice(world, landed):
    revert(landed)
    proposal = world.thread(world.repo.pulls[-1])
    landed.expect_reply("@maintainer @contributor", f"#{proposal.number}", "breaks test", "`nosignal`")
    assert proposal.title == f'Revert "Add two (#{landed.number})"'
    assert f"This reverts commit {landed.merge_commit_sha}." in proposal.commits[0].message
    assert world.repo.read("ops.py") == "ADD = 2\n"
    revert(landed)
    landed.expect_reply(f"#{proposal.number}")
    proposal.merge()
    landed.expect_reply("@contributor", "**reverted**", f"#{proposal.number}")
    assert world.repo.read("ops.py") == "ADD = 1\n"
    revert(landed)
    landed.expect_reply("already gone")


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_pushed_revert_undoes_every_commit_and_nothing_else(world, method):
    world.configure("revert: {push: true}")
    pull = world.open_pull()
    pull.push({"README.md": "Changed\n"})
    world.repo.commit({"before.py": "1"})
    pull.merge(method)
    world.repo.commit({"after.py": "2"})
    revert(pull)
    pull.expect_reply("**reverted**", world.repo.sha("main"))
    files = ("ops.py", "README.md", "before.py", "after.py")
    assert [world.repo.read(path) for path in files] == ["ADD = 1\n", "# Widgets\n", "1", "2"]


def test_a_refused_push_falls_back_to_a_pull_request(world, landed):
    world.configure("revert: {push: true}")
    world.repo.protect("main", reviews=1)
    revert(landed)
    landed.expect_reply("refused a direct push", f"#{world.repo.pulls[-1].number}")


@pytest.mark.parametrize(
    ("push", "path", "after"),
    [(False, "/pulls$", False), (False, "/pulls$", True), (True, "/comments$", False)],
)
def test_a_fault_between_two_writes_causes_no_second_revert(world, landed, push, path, after):
    world.configure(f"revert: {{push: {push}}}")
    world.wait(120)
    world.github.faults.fail("POST", path, 502, after=after)
    revert(landed)
    (reply,) = landed.replies()
    assert "**revert" in reply
    on_trunk = [message for message in world.repo.log("main") if message.startswith("Revert")]
    assert (len(on_trunk), len(world.repo.pulls)) == ((1, 1) if push else (0, 2))


def test_a_conflict_changes_nothing(world, landed):
    world.repo.commit({"ops.py": "ADD = 3\n"})
    revert(landed)
    landed.expect_reply("Not reverted", "conflicts with later changes to `ops.py`")
    assert len(world.repo.pulls) == 1


def test_someone_elses_commit_on_the_revert_branch_is_left_alone(world, landed):
    branch = f"lamplighter/revert-{landed.number}"
    world.repo.branch(branch)
    theirs = world.repo.commit({"mine.py": "1"}, branch=branch)
    revert(landed)
    landed.expect_reply("someone else's work")
    assert world.repo.sha(branch) == theirs


def test_only_what_has_landed_can_be_reverted(world):
    pull = world.open_pull()
    revert(pull)
    pull.expect_reply("has not been merged")
    pull.close()
    revert(pull)
    pull.expect_reply("has not landed")


def test_a_revert_needs_write_access_a_reason_and_a_known_category(landed):
    landed.comment(REVERT)
    landed.expect_reply("write access")
    for options, answer in {
        "-c weird": "-m",
        "-m '' -c weird": "needs a reason",
        "-m x -c odd": "landrace",
    }.items():
        landed.comment(f"@pytorchbot revert {options}", by="maintainer")
        landed.expect_reply(answer)


@pytest.mark.parametrize(("body", "blamed"), [("Relands #1", True), ("", False)])
def test_a_reland_is_not_excused_by_the_breakage_that_it_caused(world, landed, body, blamed):
    assert landed.number == 1
    world.repo.start_run("pull", ["test"]).finish("failure", log=ADD_FAILS)
    again = world.open_pull(by="maintainer", files={"again.py": "1"}, body=body)
    revert(landed)
    landed.expect_reply("**reverts**")
    again.start_run(jobs=["test"]).finish("failure", log=ADD_FAILS)
    world.wait(120)
    assert ("when this pull request last landed" in again.status_comment) is blamed
