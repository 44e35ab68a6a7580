"""The story's end: a change is picked, and the release goes out."""

from bot.sim.demo import project
from bot.sim.demo.stage import Stage
from bot.sim.state.issues import Issue
from bot.sim.state.pulls import Pull


def a_cherry_pick(stage: Stage, pull: Pull, earlier: Pull) -> Issue:
    """Of `pull`, which builds on `earlier`. Returns the release's tracker."""
    repo = stage.repo
    stage.audience.heading(f"9. The release wants #{pull.number}, and the cherry-pick conflicts")
    tracker = repo.open_issue("[v1.0.0] Release Tracker", "Ask for picks here.", labels=["release tracker"])
    stage.tell(f"Since its cut, {project.RELEASE} has had a change of its own to the same file.")
    longer = {project.MODEL_TESTS: project.model_tests("tosa", "mv2", timeout=900)}
    at_risk = repo.commit(longer, branch=project.RELEASE, message="Give the model tests more time")
    command, before = f"@pytorchbot cherry-pick --onto {project.RELEASE} -c fixnewfeature", repo.branches
    stage.expect_text(
        f"The pick conflicts. The reply names the commit at risk, and #{earlier.number} as the remedy.",
        stage.say(pull, command),
        project.MODEL_TESTS,
        at_risk,
        f"#{earlier.number}",
    )
    stage.expect("Nothing was pushed.", repo.branches == before)
    reply = stage.say(pull, f"{command} --with-prerequisites")
    pick = repo.pulls[-1]
    stage.expect_text("Now the reply links a pick and the tracker.", reply, pick.html_url, tracker.html_url)
    picked = pick.base == project.RELEASE and repo.read(project.MODEL_TESTS, pick.head_sha)
    wanted = project.model_tests("tosa ml-sdk", "mv2 dl3 conformer", timeout=900)
    stage.expect(f"#{pick.number} holds both changes, and keeps the branch's own.", picked == wanted)
    stage.finish(pick.start_run("pull", project.PULL_JOBS))
    stage.say(pick, "@pytorchbot approve", by="maintainer")
    stage.expect_text(
        "The tracker's table shows it approved.", "\n".join(stage.replies(tracker)), "1 approved"
    )
    return tracker


def ship_the_release(stage: Stage, tracker: Issue) -> None:
    repo, stray = stage.repo, stage.repo.sha(project.RELEASE)
    (pick,) = [pull for pull in repo.pulls if pull.base == project.RELEASE]
    stage.audience.heading("10. The release ships")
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
