"""Quarantine excuses one test's known failure, and nothing else."""

from tests.ci_logs import VIEW

MISMATCH = "FAILED tests/ops/test_add.py::test_add - AssertionError: Mismatched elements: {} / 300"


def flake_on_pull_requests(flaking, failure):
    """So that trunk's own record excuses nothing."""
    for author in ("contributor", "maintainer", "contributor"):
        flaking.pull(failure, then_pass=True, by=author)


def test_one_command_excuses_that_failure_only_until_the_test_has_passed_enough(flaking):
    flake_on_pull_requests(flaking.configure(), MISMATCH.format(3))
    hit = flaking.pull(MISMATCH.format(4))
    assert flaking.verdict(hit) == "failure"
    flaking.issue.comment("@pytorchbot quarantine", by="contributor")
    flaking.issue.expect_reply("write access")
    flaking.issue.comment("@pytorchbot quarantine", by="maintainer")
    flaking.issue.expect_reply("is in quarantine", "Mismatched elements: 3 / 300")
    assert flaking.verdict(hit) == "success" and "in quarantine" in hit.status_comment
    assert "**In quarantine** by maintainer" in flaking.issue.body

    for other in (MISMATCH.format(300), flaking.failure, f"{MISMATCH.format(3)}\n{VIEW}"):
        assert flaking.verdict(flaking.pull(other)) == "failure"
    assert (
        flaking.verdict(flaking.pull(MISMATCH.format(3), body=f"Fixes #{flaking.issue.number}")) == "failure"
    )

    for _ in range(3):
        flaking.land()
    assert (flaking.issue.state, flaking.verdict(hit)) == ("closed", "failure")
    flaking.issue.expect_reply("quarantine has ended")
    assert "In quarantine" not in flaking.issue.body


def test_a_setting_quarantines_and_does_not_overrule_a_maintainer(world, flaking):
    flake_on_pull_requests(flaking.configure(quarantine=True), flaking.failure)
    hit = flaking.pull(flaking.failure)
    assert flaking.verdict(hit) == "success"
    flaking.issue.comment("@pytorchbot quarantine --undo", by="maintainer")
    flaking.issue.expect_reply("out of quarantine")
    flaking.pull(flaking.failure, then_pass=True)
    world.sweep()
    assert flaking.verdict(hit) == "failure"


def test_closing_the_issue_or_turning_the_feature_off_ends_it(world, flaking):
    flake_on_pull_requests(flaking.configure(quarantine=True), flaking.failure)
    hit = flaking.pull(flaking.failure)
    world.configure("flakes: {enabled: false}")
    world.sweep()
    assert flaking.verdict(hit) == "failure"
    flaking.configure(quarantine=True)
    hit = flaking.pull(flaking.failure)
    assert flaking.verdict(hit) == "success"
    with world.webhooks_lost():
        flaking.issue.close()
    world.sweep()
    assert flaking.verdict(hit) == "failure"


def test_the_command_takes_a_name_anywhere_and_opens_the_issue(flaking):
    flaking.configure().flake(1)
    pull = flaking.pull("FAILED tests/test_own.py::test_own - ValueError: bad", then_pass=True)
    for typed, answer in (
        ("", "name a test"),
        ("test_mul", "no flake of `test_mul`"),
        ("test_", "Name one of them"),
        ("test_own", "has not been seen to flake on trunk"),
        ("--undo test_add", "is not in quarantine"),
        ("test_add", "is in quarantine"),
        ("test_add", "is in quarantine"),
    ):
        pull.comment(f"@pytorchbot quarantine {typed}", by="maintainer")
        pull.expect_reply(answer)
    assert "In quarantine" in flaking.issue.body


def test_a_short_breakage_of_the_test_is_not_added_to_its_quarantine(flaking):
    flake_on_pull_requests(flaking.configure(quarantine=True), MISMATCH.format(3))
    flaking.land(MISMATCH.format(300), then_pass=False)
    flaking.land()
    assert flaking.verdict(flaking.pull(MISMATCH.format(300))) == "failure"
