"""Enterprise Server, fine-grained tokens, renewed tokens and empty repositories."""

import pytest

LINT = "on:\n  workflow_dispatch:\n    inputs:\n      pr_num: {}\n"


def test_a_workflow_is_dispatched_once_on_enterprise_server(world):
    world.github.enterprise_server = True
    world.configure(LINT, ".github/workflows/apply-lint.yml")
    pull = world.open_pull(by="maintainer")
    pull.comment("@pytorchbot lint")
    world.wait(120)
    pull.expect_reply("apply-lint.yml")
    assert [run.inputs for run in world.repo.dispatched] == [{"pr_num": str(pull.number)}]


@pytest.fixture
def fine_grained(world):
    world.repo.grant("machine", "write")
    world.restart(app_id=None, private_key=None, token=world.github.token("machine", fine_grained=True))
    return world


def test_a_fine_grained_token_gets_a_status_comment_and_a_commit_status(fine_grained):
    world, pull = fine_grained, fine_grained.open_pull()
    with world.webhooks_lost():
        run = pull.start_run()
        run.job("test").finish("failure", log="FAILED tests/test_ops.py::test_add - wrong sum\n")
        run.finish("success")
    pull.comment("@pytorchbot drci")
    assert "test_add" in pull.status_comment
    assert "cannot list other Apps' check runs" in pull.status_comment
    run.rerun_failed()
    run.finish("success")
    world.wait(60)
    (gate,) = world.repo.checks.latest_statuses(pull.head_sha)
    assert (gate.context, gate.state) == ("Lamplighter CI", "success")

    world.restart(token=world.github.token("machine"))
    pull.comment("@pytorchbot drci")
    assert "cannot list" not in pull.status_comment


def test_a_failed_check_that_a_fine_grained_token_only_heard_of_still_blocks(fine_grained):
    world, pull = fine_grained, fine_grained.open_pull()
    world.repo.checks.report(pull.head_sha, "licence scan", "failure")
    world.wait(10)
    pull.finish_ci()
    pull.comment("@pytorchbot drci")
    assert "licence scan" in pull.status_comment
    assert world.repo.checks.latest_statuses(pull.head_sha)[0].state == "failure"


def test_reads_are_paid_for_once_with_each_new_token(world):
    world.open_pull().finish_ci()

    def paid_for_a_sweep():
        before = len(world.requests("GET"))
        world.sweep()
        return sum(
            one.status == 200 for one in world.requests("GET")[before:] if one.actor == world.bot_login
        )

    world.sweep()
    world.sweep()
    usual = paid_for_a_sweep()
    world.github.expire_tokens()
    renewed = paid_for_a_sweep()
    assert usual < renewed <= 25
    assert paid_for_a_sweep() == usual


def test_an_empty_repository_is_swept_and_works_from_its_first_commit(world):
    repo = world.github.create_repository("acme/blank", empty=True, installed=False)
    world.github.install(repo)
    repo.create_labels("bug")
    world.sweep()
    issue = world.thread(repo.open_issue("Add the code"))
    issue.comment("@pytorchbot label bug")
    assert issue.labels == ["bug"]
    assert any(request.status == 409 for request in world.requests("GET"))
    world.check_nothing_went_unnoticed()

    repo.commit({"README.md": "# Blank\n"})
    pull = world.thread(repo.open_pull())
    pull.finish_ci()
    world.sweep()
    assert repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion == "success"
