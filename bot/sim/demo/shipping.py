"""The story's end: the release goes out."""

from bot.sim.demo import project
from bot.sim.demo.stage import Stage
from bot.sim.state.issues import Issue


def ship_the_release(stage: Stage, tracker: Issue) -> None:
    repo, stray = stage.repo, stage.repo.sha(project.RELEASE)
    (pick,) = [pull for pull in repo.pulls if pull.base == project.RELEASE]
    stage.audience.heading("9. The release ships")
    stage.expect_text(
        "Three things hold it: the tip's CI, an unmerged pick, and a commit that nobody requested.",
        stage.say(tracker, "@pytorchbot release rc", by="maintainer"),
        "CI has not run",
        "approved, but not merged",
        "no request covers it",
    )
    stage.tell(f"#{pick.number} is merged, and the branch's CI passes.")
    tip = pick.merge("squash")
    stage.finish(repo.start_run("trunk", project.TRUNK_JOBS, branch=project.RELEASE))
    stage.say(tracker, f"@pytorchbot release waive {stray[:10]} -m only a test's time limit", by="maintainer")
    stage.expect_text(
        "The tracker now says that it can ship.", "\n".join(stage.replies(tracker)), "` can ship"
    )
    stage.expect_text(
        "The next candidate is tagged, and the reply says what has changed since the last.",
        stage.say(tracker, "@pytorchbot release rc", by="maintainer"),
        "`v1.0.0-rc2` is tagged",
        "2 changes since `v1.0.0-rc1`",
    )
    stage.say(tracker, "@pytorchbot release publish", by="maintainer")
    stage.expect(
        "v1.0.0 is the candidate's commit, and the tracker is closed.",
        repo.tags.get("v1.0.0") == tip and tracker.state == "closed",
    )
    notes = "".join(release.body or "" for release in repo.releases)
    stage.expect_text(
        "The draft's notes credit the pick to its author.", notes, "Conformer too by @noor-ashby"
    )
    for release in repo.releases:
        release.edit(draft=False)
        stage.tell(f"The maintainer reads the notes, and publishes them: {release.html_url}")
