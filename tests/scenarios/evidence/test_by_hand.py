"""`verify` and `run`, and what operators see of experiments."""

from tests.evidence import CONFIG, ROUND, failure, gate, land, set_up, started


def test_verify_works_without_the_key_for_maintainers_only(world):
    set_up(world, "commands: {}\n")
    land(world)
    world.repo.ci.fail("test", log=failure(), times=1)
    pull = world.open_pull()
    world.wait(ROUND)
    pull.comment("@pytorchbot verify")
    pull.expect_reply("write access")
    pull.comment("@pytorchbot verify build", by="maintainer")
    pull.expect_reply("no such job of GitHub Actions has failed")
    assert (gate(pull), started(world)) == ("failure", [])

    pull.comment("@pytorchbot verify test", by="maintainer")
    pull.expect_reply("I am looking into", "ci / test")
    world.wait(ROUND)
    assert (gate(pull), len(started(world))) == ("success", 1)


def test_verify_gives_a_settled_failure_one_more_round_out_of_the_authors_retries(world):
    set_up(world, CONFIG + "triage:\n  author_retries: 1\n")
    land(world)
    world.repo.ci.fail("test", when_present="bug.py", log=failure())
    pull = world.open_pull(files={"bug.py": ""})
    world.wait(3 * ROUND)
    before = len(started(world))
    pull.comment("@pytorchbot verify")
    pull.expect_reply("I am looking into")
    world.wait(3 * ROUND)
    assert (gate(pull), pull.runs[0].attempt, len(started(world)) - before) == ("failure", 4, 2)

    pull.comment("@pytorchbot verify")
    pull.expect_reply("used up")


def test_run_tags_a_trunk_commit_once_and_no_other(world):
    set_up(world)
    sha = land(world, sampled=False)
    unmerged = world.repo.commit({"x.py": ""}, branch="topic")
    issue = world.open_issue()
    for asked, by, reply in (
        (sha, "contributor", "write access"),
        (unmerged, "maintainer", "is not on `main`"),
        ("f" * 12, "maintainer", "has no commit"),
        ("main", "maintainer", "7 digits"),
        (sha[:9], "maintainer", "I am starting full CI"),
        (sha, "maintainer", "already started"),
    ):
        issue.comment(f"@pytorchbot run {asked}", by=by)
        issue.expect_reply(reply)
    assert (world.repo.tags, started(world)) == ({f"ciflow/trunk/{sha}": sha}, ["tag"])

    world.restart(dashboard_token="an-operators-token")
    operator = {"Authorization": "Bearer an-operators-token"}
    page = world.web.get("/api/operations", headers=operator).json()
    assert page["spend"] == [{"repo": "acme/widgets", "runs": 1, "runs_per_day": 100}]
    assert f"Tag on {sha[:7]}" in world.web.get("/operations", headers=operator).text
