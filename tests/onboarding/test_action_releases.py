"""With no database, the tracker and git hold all that a release needs."""

from tests.releasing import BRANCH


def test_the_action_waives_tags_and_publishes(action):
    repo = action.repo
    repo.branch(BRANCH)
    tracker = repo.open_issue("[v1.0.0] Release Tracker", "", labels=["release tracker"])
    action.miss()

    for step in ("waive ci -m there is none", "rc", "publish"):
        tracker.comment(f"@pytorchbot release {step}", by="maintainer")
        action.hear()

    assert repo.tags == dict.fromkeys(["v1.0.0", "v1.0.0-rc1"], repo.sha(BRANCH))
    assert (len(repo.releases), tracker.state) == (1, "closed")
    assert "starts no workflows" in tracker.comments[-1].body
