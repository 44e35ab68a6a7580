"""Every command, run again because the process died just before recording that it was done."""

from contextlib import contextmanager

import pytest

from bot.commands.handover import taken_over
from bot.model.errors import TryLater
from bot.routes.features import COMMANDS
from bot.store.commands import CommandRecord
from tests import evidence
from tests.ci_logs import ADD, log_of
from tests.releasing import BRANCH, PICK, Releasing, lines

FILES = {
    ".github/lamplighter.yml": (
        "merge: {enabled: true}\n"
        "viable_strict: {requires: [trunk]}\n"
        "backends: {on_trunk: false, ignored_paths: ['**']}\n"
    ),
    ".github/merge_rules.yaml": "[{name: all, patterns: ['*'], approved_by: []}]",
    ".github/workflows/apply-lint.yml": "on: {workflow_dispatch: {inputs: {pr_num: }}}",
    ".github/workflows/backend-checks.yml": (
        "run-name: ${{ inputs.request }}\n"
        "on: {workflow_dispatch: {inputs: {commit: , pull: , targets: , suites: , request: }}}"
    ),
}


class Died(BaseException):
    """Nothing catches this, so it stands for the end of the process."""


def failing(world):
    world.repo.create_labels("bug", "docs")
    pull = world.open_pull(by="maintainer", labels=["docs"])
    world.repo.commit({"later.py": "LATER = 1\n"})
    pull.finish_ci("failure", log=log_of(ADD))
    return pull


def approved(world):
    world.repo.grant("reviewer", "write")
    pull = world.open_pull(approved_by="reviewer")
    pull.finish_ci("success")
    return pull


def landed(world):
    return Releasing(world).land({"ops.py": lines(n5="fixed")})


def pick(world):
    release = Releasing(world)
    return release.picked(release.land({"ops.py": lines(n5="fixed")}))


def broken_trunk(world):
    world.configure(evidence.CONFIG)
    world.repo.start_run("trunk", ["test"]).finish("failure", log=log_of(ADD))
    return world.open_issue()


def flaked(world):
    world.configure("flakes: {enabled: true}")
    run = world.repo.start_run("trunk", ["test"]).finish("failure", log=log_of(ADD))
    world.settle()
    run.rerun_failed().finish("success")
    return world.open_issue(by="maintainer")


def tracker(world):
    release = Releasing(world)
    release.pass_ci()
    return release.tracker


LINES = {
    "approve": pick,
    "backends arm": failing,
    "bisect test": broken_trunk,
    f"cherry-pick --onto {BRANCH} -c docs": landed,
    f"cherry-pick --onto {BRANCH} -c docs --dry-run": landed,
    "decline": pick,
    "drci": failing,
    "explain": failing,
    "flaky test -m busy": failing,
    "label bug": failing,
    "lint": failing,
    "merge": approved,
    "quarantine test_add": flaked,
    "rebase": failing,
    "release rc": tracker,
    "retry": failing,
    "revert -m broken -c nosignal": landed,
    "run {tip}": broken_trunk,
    "unlabel docs": failing,
    "verify": failing,
    "viable-strict": failing,
}


def seen_on_github(repo):
    return {
        "threads": {
            number: (issue.state, list(issue.labels), [comment.body for comment in issue.comments])
            for number, issue in repo.issues.items()
        },
        "branches": dict(repo.branches),
        "tags": dict(repo.tags),
        "runs": [(run.id, run.attempt) for run in repo.runs],
    }


def test_no_command_is_left_out():
    assert {line.split()[0] for line in LINES} == {command.name for command in COMMANDS}


HANDED_OVER = [
    line for line in LINES if line.split()[0] in ("explain", "flaky", "quarantine", "retry", "verify")
]


@pytest.mark.parametrize("line", [line for line in LINES if line not in HANDED_OVER])
def test_a_command_that_is_run_again_changes_nothing_more(world, monkeypatch, line):
    world.repo.commit(FILES)
    thread = LINES[line](world)
    world.wait(60)
    finish, outcomes = CommandRecord.finish, []

    def die_the_first_time(record, utterance, position, outcome, reason):
        outcomes.append((outcome, reason))
        if len(outcomes) == 1:
            raise Died
        finish(record, utterance, position, outcome, reason)

    monkeypatch.setattr(CommandRecord, "finish", die_the_first_time)
    with pytest.raises(Died):
        thread.comment(f"@pytorchbot {line.format(tip=world.repo.sha())}", by="maintainer")
    with monkeypatch.context() as other_work_goes_first:
        other_work_goes_first.setattr("bot.routes.conversation.obey_in_order", wait_a_minute)
        world.wait(60)
    once = seen_on_github(world.repo)
    assert outcomes == [("done", None)]

    world.wait(120)
    assert outcomes == [("done", None)] * 2
    assert seen_on_github(world.repo) == once
    for pull in world.repo.pulls:
        world.thread(pull).replies()


@pytest.mark.parametrize("line", HANDED_OVER)
def test_a_command_that_a_task_finishes_happens_once_wherever_the_process_dies(world, monkeypatch, line):
    thread = LINES[line](world)
    finish, deaths = CommandRecord.finish, []

    def die_once(place):
        if place not in deaths:
            deaths.append(place)
            raise Died

    def die_while_handing_over(*arguments):
        die_once("handing over")
        finish(*arguments)

    @contextmanager
    def die_after_the_work(*arguments):
        with taken_over(*arguments) as command:
            yield command
        die_once("after the work")

    monkeypatch.setattr(CommandRecord, "finish", die_while_handing_over)
    for module in ("commands.ci", "features.evidence.commands", "features.flakes.commands"):
        monkeypatch.setattr(f"bot.{module}.taken_over", die_after_the_work)
    with pytest.raises(Died):
        thread.comment(f"@pytorchbot {line}", by="maintainer")
    queued = {one.work.task for one in world.services.queue.backlog(100)}
    assert queued.isdisjoint(("finish_ci_command", "finish_verify", "change_quarantine"))
    with pytest.raises(Died):
        world.wait(120)
    once = [comment.body for comment in world.unread(thread.simulated)]
    world.wait(120)
    assert len(once) == 1
    assert thread.replies() == once
    (run,) = world.repo.runs
    assert run.attempt == (2 if line.split()[0] in ("quarantine", "retry", "verify") else 1)


def wait_a_minute(*_):
    raise TryLater("the process is starting", after=60)


def test_an_approval_that_runs_late_does_not_cover_a_later_push(world):
    proposed = pick(world)
    with world.paused():
        proposed.comment("@pytorchbot approve", by="maintainer")
        world.github.advance(5)
        proposed.push({"ops.py": "unseen\n"})
    proposed.expect_reply("a push may have followed")
    world.wait(5)
    proposed.comment("@pytorchbot approve", by="maintainer")
    proposed.expect_reply(f"approved for `{BRANCH}` at {proposed.head_sha}")


def test_a_pick_whose_webhook_was_lost_can_be_approved(world):
    release = Releasing(world)
    pull = release.land({"ops.py": lines(n5="fixed")})
    with world.paused():
        pull.comment(PICK)
        world.github.webhooks.flush()
        world.app.run_due()
        world.github.webhooks.pending.clear()
    pull.expect_reply("the pick onto")
    world.wait(5)
    (proposed,) = release.picks()
    proposed.comment("@pytorchbot approve", by="maintainer")
    proposed.expect_reply("approved for")
