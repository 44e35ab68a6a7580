from bot.store.shadow import WithheldWrites


def test_shadow_mode_writes_nothing_and_shows_what_it_would_have_done(world):
    world.restart(shadow=True, dashboard_token="open-sesame-for-tests")
    world.repo.create_labels("bug", "ciflow/trunk", "release tracker")
    world.repo.branch("release/1.0")
    tracker = world.open_issue("[v1.0.0] Release Tracker", labels=["release tracker"], by="maintainer")
    world.configure("ciflow: {push_tags: [ciflow/trunk]}")
    pull = world.open_pull(by="maintainer", labels=["ciflow/trunk"])
    pull.finish_ci("failure", log="FAILED test_ops.py::test_add - AssertionError: 3\n")
    pull.comment("@pytorchbot label bug\n@pytorchbot retry")
    pull.merge("squash")
    pull.comment("@pytorchbot cherry-pick --onto release/1.0 -c docs")
    world.sweep()

    assert world.writes() == []
    assert (list(world.repo.tags), tracker.comments) == ([], [])
    assert not [branch for branch in world.repo.branches if "cherry-pick" in branch]
    withheld = WithheldWrites(world.services.db).newest(1000)
    told = "\n".join(f"{write.action} {write.content}" for write in withheld)
    for expected in ('"bug"', "refs/tags/ciflow/trunk/", "test_ops.py::test_add", "rerun", "cherry-pick-"):
        assert expected in told
    page = world.web.get("/shadow", headers={"Authorization": "Bearer open-sesame-for-tests"})
    assert f"POST issues/{pull.number}/comments" in page.text
