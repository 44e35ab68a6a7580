import pytest

PROBOT = ".github/pytorch-probot.yml"
WAITING = "to start `ciflow/trunk`"


@pytest.fixture(autouse=True)
def _ciflow(world):
    world.repo.create_labels("ciflow/trunk", "ciflow/other", "bug")
    world.configure("ciflow_push_tags:\n- ciflow/trunk\n", PROBOT)


def tag(world, pull):
    world.settle()
    name = f"ciflow/trunk/{pull.number}"
    return world.repo.sha(name) if name in world.repo.tags else None


def held_pull(world):
    pull = world.open_pull()
    pull.start_run("pull", ["build"], awaiting_approval=True)
    pull.comment("@pytorchbot label ciflow/trunk")
    return pull


def test_a_writers_tag_follows_the_head_until_the_label_goes(world):
    pull = world.open_pull(by="maintainer", labels=["ciflow/trunk", "ciflow/other"])
    assert list(world.repo.tags) == [f"ciflow/trunk/{pull.number}"]
    pull.push({"ops.py": "ADD = 3\n"})
    assert tag(world, pull) == pull.head_sha
    pull.unlabel("ciflow/trunk")
    assert tag(world, pull) is None


def test_closing_removes_only_this_pull_requests_tag(world):
    pull = world.open_pull(by="maintainer", labels=["ciflow/trunk"])
    world.repo.tag(f"ciflow/trunk/{pull.number}23")
    pull.close()
    world.sweep()
    assert list(world.repo.tags) == [f"ciflow/trunk/{pull.number}23"]
    pull.reopen()
    assert tag(world, pull) == pull.head_sha


def test_a_run_that_awaits_approval_gives_no_tag_and_is_said_once(world):
    pull = held_pull(world)
    pull.comment("@pytorchbot label ciflow/trunk")
    assert (tag(world, pull), pull.labels) == (None, ["ciflow/trunk"])
    assert pull.status_comment.count(WAITING) == 1
    assert pull.replies() == []


def test_approval_of_a_forks_run_sets_the_tag_with_no_further_comment(world):
    pull = held_pull(world)
    comments = len(pull.comments)
    pull.approve_runs()
    assert tag(world, pull) == pull.head_sha
    assert WAITING not in pull.status_comment
    assert len(pull.comments) == comments


def test_a_push_after_approval_needs_approval_again(world):
    pull = held_pull(world)
    pull.approve_runs()
    approved = pull.head_sha
    pull.push({"ops.py": "steal()\n"})
    assert (tag(world, pull), pull.labels) == (approved, ["ciflow/trunk"])
    assert WAITING in pull.status_comment
    pull.start_run("pull", ["build"], awaiting_approval=True)
    world.sweep()
    assert tag(world, pull) == approved
    pull.approve_runs()
    assert tag(world, pull) == pull.head_sha


@pytest.mark.parametrize("held", [True, False])
def test_a_rerun_by_the_bot_neither_gives_nor_takes_approval(world, held):
    pull = world.open_pull()
    run = pull.start_run("pull", ["build"], awaiting_approval=held)
    pull.approve_runs()
    pull.finish_ci("failure")
    world.context().github.actions.rerun_failed(run.id)
    pull.label("ciflow/trunk")
    assert tag(world, pull) == (pull.head_sha if held else None)


def test_one_workflow_still_held_holds_the_tag(world):
    pull = held_pull(world)
    first = pull.runs[0]
    pull.start_run("periodic", ["models"], awaiting_approval=True)
    first.approve()
    assert tag(world, pull) is None


def test_runs_that_nobody_approved_count_only_if_the_repository_says_so(world):
    pull = world.open_pull(labels=["ciflow/trunk"], approved_by="maintainer")
    pull.start_run("pull", ["build"])
    assert tag(world, pull) is None
    world.configure("ciflow: {trust_unheld_runs: true}")
    world.sweep()
    assert tag(world, pull) == pull.head_sha


def test_the_sweep_makes_up_for_a_lost_approval_and_a_lost_close(world):
    pull = held_pull(world)
    with world.webhooks_lost():
        pull.approve_runs()
    world.sweep()
    assert tag(world, pull) == pull.head_sha
    with world.webhooks_lost():
        pull.close()
    world.sweep()
    assert tag(world, pull) is None


def test_superseded_runs_and_those_of_a_closed_pull_request_are_cancelled(world):
    pull = world.open_pull(by="maintainer", labels=["ciflow/trunk"])
    bystander = world.open_pull(by="maintainer", files={"other.py": "1\n"}).start_run("pull", ["build"])

    def start_runs():
        by_tag = world.repo.start_run(
            "trunk", ["test"], sha=pull.head_sha, branch=f"ciflow/trunk/{pull.number}"
        )
        return [pull.start_run("pull", ["build"]), by_tag]

    old = start_runs()
    with world.paused():
        pull.push({"ops.py": "ADD = 3\n"})
        new = start_runs()
    assert [run.conclusion for run in (*old, *new)] == ["cancelled", "cancelled", None, None]
    world.wait(10)
    pull.close()
    assert [run.conclusion for run in (*new, bystander)] == ["cancelled", "cancelled", None]


def test_ciflow_can_be_turned_off(world):
    world.configure("ciflow: {enabled: false}")
    pull = world.open_pull(by="maintainer", labels=["ciflow/trunk"])
    run = pull.start_run("pull", ["build"])
    pull.push({"ops.py": "ADD = 3\n"})
    assert (tag(world, pull), run.conclusion) == (None, None)
