"""Incidents on the dashboard and in the metrics."""

from tests.evidence import ROUND, land
from tests.incidents import land_pull, reverts, set_up, wait_for_culprit
from tests.world import REPO


def test_an_incident_is_shown_and_counted_from_its_search_to_its_end(world):
    def look():
        assert "test_add" in world.web.get(f"/incidents/{REPO}").text
        return world.web.get(f"/api/incidents/{REPO}").json(), world.web.get("/metrics").text

    set_up(world, "propose")
    culprit = land_pull(world, {"bug.py": ""})
    world.wait(ROUND)
    page, metrics = look()
    (row,) = page["ongoing"]
    assert (row["culprit"], [one["sha"] for one in row["suspects"]]) == (None, [culprit.merge_commit_sha])
    assert row["runs"] and 'lamplighter_incidents{kind="breakage",state="open"} 1.0' in metrics

    issue = wait_for_culprit(world)
    fix = land(world, {"bug.py": None})
    page, metrics = look()
    (row,) = page["ended"]
    assert (page["ongoing"], row["number"], row["revert"]) == ([], issue.number, reverts(world)[0].number)
    assert (row["culprit"]["pull"], [one["sha"] for one in row["fixes"]]) == (culprit.number, [fix])
    assert 'lamplighter_incidents{kind="breakage",state="ended"} 1.0' in metrics
    for thread in (culprit, world.thread(reverts(world)[0])):
        assert thread.replies()
