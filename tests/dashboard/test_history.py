"""Pages over more history than the story has, stored as triage stores it."""

from datetime import timedelta

from bot.model.causes import Cause, Explanation
from bot.model.ci import Job, Run, TrunkCommit
from bot.store.ci import CiHistory
from bot.store.excuses import ExcusedCause, TrackRecord
from bot.store.trunk import TrunkCommits
from tests.dashboard.story import BEARER, TOKEN
from tests.world import REPO


def cause(name):
    return Cause(1, name, name, "test")


def api(world, path):
    return world.web.get(f"/api{path}", headers=BEARER).raise_for_status().json()


def test_a_cause_older_than_the_page_is_followed_back_and_green_jobs_share_a_row(world):
    ctx = world.context()
    ctx.refresh_repository()
    history, now = CiHistory(ctx.db, REPO), ctx.now()
    commits = [TrunkCommit(f"{at:040x}", f"Commit {at}", "ada", now) for at in range(30)]
    with ctx.db.write():
        TrunkCommits(ctx.db, REPO).follow(commits[::-1])
        for at, commit in enumerate(commits):
            outcome = "failure" if at >= 4 else "success"
            run = Run(at + 1, "ci", "", commit.sha, "main", "push", 1, "completed", outcome, "", now, now)
            jobs = [
                Job(
                    at * 100 + n,
                    "ci",
                    f"job {n}",
                    commit.sha,
                    "completed",
                    "success" if n else outcome,
                    run_id=run.id,
                )
                for n in range(30)
            ]
            history.save_run(run, on_trunk=True)
            history.save_jobs(jobs)
            if jobs[0].failed:
                history.save_explanation(jobs[0], Explanation((cause("test_add"),)), now)
    page = api(world, f"/trunk/{REPO}")
    assert [(one["began"]["title"], one["suspects"]) for one in page["breakages"]] == [("Commit 4", 1)]
    assert [(row["name"], row["jobs"]) for row in page["rows"]] == [("job 0", 1), (None, 29)]
    assert len(api(world, f"/trunk/{REPO}?workflow=ci")["rows"]) == 30
    older = api(world, f"/trunk/{REPO}?page=2")
    assert (len(page["commits"]), len(older["commits"]), older["paging"]["has_more"]) == (20, 10, False)


def test_flakes_are_ranked_by_either_cost_with_their_trend_and_the_wrongly_excused_rate(world):
    ctx = world.context()
    ctx.refresh_repository()
    record, now = TrackRecord(ctx.db, REPO), ctx.now()
    seen = [("wide", pull, 1, 5) for pull in (1, 2, 3)] + [("slow", 4, 25, 60)] * 4 + [("old", 5, 40, 900)]
    for job_id, (name, pull, days_ago, minutes) in enumerate(seen):
        ended = now - timedelta(days=days_ago)
        started = ended - timedelta(minutes=minutes)
        job = Job(job_id, "ci", "test", "a" * 40, "completed", started_at=started, completed_at=ended)
        record.add_flakes([(job, cause(name))], pull, now)
    record.add_excused(
        ExcusedCause(pull, "wide", "wide", "flaky", "b" * 40, now, "c" * 40 if pull == 1 else None)
        for pull in range(1, 5)
    )
    page = api(world, f"/flakes/{REPO}")
    ranked = [(one["text"], one["pulls"], one["minutes"], one["trend"]) for one in page["flakes"]]
    assert ranked == [("wide", 3, 15, "rising"), ("slow", 1, 240, "falling")]
    assert page["daily"][-2:] == [3, 0]
    by_minutes = api(world, f"/flakes/{REPO}?order=minutes&days=90")["flakes"]
    assert [one["text"] for one in by_minutes] == ["old", "slow", "wide"]
    assert page["wrongly_excused_rate"] == 0.25
    assert "25.0%" in world.web.get(f"/flakes/{REPO}").text


def test_an_earlier_commits_pass_is_not_shown_as_the_heads(world):
    pull = world.open_pull()
    pull.finish_ci("success")
    assert "CI passed" in world.web.get(f"/pr/{REPO}/{pull.number}").text
    with world.paused():
        pull.push({"ops.py": "ADD = 3\n"})
        ctx = world.context()
        ctx.pull(pull.number)
        page = world.web.get(f"/pr/{REPO}/{pull.number}").text
        assert "has no verdict yet" in page
        assert "CI passed" not in page
        assert [one["ci"] for one in api(world, f"/pr/{REPO}")["pulls"]] == [None]


def test_operations_shows_configuration_errors_and_work_that_waits_to_be_retried(world):
    world.restart(dashboard_token=TOKEN)
    world.configure("labels: {protcted: []}")
    pull = world.open_pull()
    world.github.faults.fail("POST", "/labels$", 502, times=100)
    world.repo.create_labels("docs")
    pull.comment("@pytorchbot label docs")
    page = api(world, "/operations")
    assert "protcted" in page["config_errors"][0]["error"]
    assert "retrying" in [one["state"] for one in page["queue"]]
    assert "Retrying" in world.web.get("/operations", headers=BEARER).text
    world.github.faults.clear()
    world.wait(60)
