"""What the pages say, read from their JSON."""

import re

import jsonschema_rs
import pytest

from bot.web.dashboard.site import PAGES
from tests.ci_logs import VIEW
from tests.dashboard.story import BEARER, BREAKAGE, FLAKE, HOSTILE, PRIVATE, REGRESSION, TEST_JOB, api_twin
from tests.releasing import BRANCH
from tests.world import REPO


@pytest.fixture
def pull_page(story):
    return story.api(f"/pr/{REPO}/{story.pull.number}")


def test_the_status_comment_links_to_the_pull_requests_page(story):
    assert f"https://lamplighter.example/pr/{REPO}/{story.pull.number}" in story.pull.status_comment


def test_a_pull_request_shows_what_blocks_it_and_what_does_not(story, pull_page):
    ci = pull_page["ci"]
    assert (ci["state"], ci["headline"], ci["merge_base"]) == (
        "failing",
        "Waiting for the author",
        story.fixed,
    )
    new, excused = ci["incidents"]
    assert (new["text"], new["verdict"], new["blocking"]) == (REGRESSION, "new", True)
    assert REGRESSION in new["excerpt"]
    assert (excused["text"], excused["blocking"], excused["first_seen"]) == (BREAKAGE, False, story.broke)


def test_every_attempt_is_listed_but_not_the_copies_that_a_partial_rerun_makes(pull_page):
    (jobs,) = [workflow["jobs"] for workflow in pull_page["ci"]["workflows"] if workflow["name"] == "ci"]
    attempts = [(job["attempt"], job["verdict"], job["cause"]) for job in jobs if job["name"] == "network"]
    assert attempts == [(2, "passed", None), (1, "superseded", FLAKE)]
    assert [(job["attempt"], job["verdict"]) for job in jobs if job["name"] == "lint"] == [(1, "new")]


def test_junit_results_and_the_backend_runs_artifacts_are_on_the_pull_request(pull_page):
    backend_results, reports = pull_page["artifacts"]
    assert backend_results["name"] == "backend-results"
    assert (reports["tests"]["passed"], reports["tests"]["failed"]) == (1, 1)
    assert reports["tests"]["failures"] == [
        {"name": "Ops::test_mul", "seconds": 2.5, "message": "wrong", "details": HOSTILE}
    ]


def test_the_backend_grid_says_what_moved_since_the_merge_base(story, pull_page):
    backends = pull_page["backends"]
    (change,) = backends["changes"]
    assert backends["base_sha"] == story.fixed
    assert backends["grids"]["suites"]["smoke"]["arm-ethos-u55"]["status"] == "passed"
    assert (change["kind"], change["target"]) == ("over_budget", "arm-ethos-u55")
    assert change["movement"] == {"metric": "cycles", "base": 220, "head": 330, "percent": 50}


def test_trunk_shows_where_each_cause_began_and_ended(story):
    page = story.api(f"/trunk/{REPO}")
    assert [commit["sha"] for commit in page["commits"][:3]] == [story.fixed, story.broke, story.green]
    assert {row["name"]: [cell["standing"] for cell in row["cells"][:3]] for row in page["rows"]} == {
        TEST_JOB: ["failed", "began", "passed"],
        "lint": ["passed", "began", "passed"],
    }
    assert [
        (one["cause"], one["began"]["sha"], one["suspects"], one["fixed_by"]) for one in page["breakages"]
    ] == [
        (BREAKAGE, story.broke, 1, None),
        (VIEW, story.broke, 1, story.fixed),
    ]


def test_trunk_shows_how_far_viable_strict_lags(story):
    viable = story.api(f"/trunk/{REPO}")["viable"]
    assert (viable["sha"], viable["behind"]) == (story.green, 2)
    assert [(unmet["workflow"], unmet["state"]) for unmet in viable["held"][0]["unmet"]] == [
        ("ci", "failure")
    ]


def test_a_flake_is_counted_with_its_cost(story):
    page = story.api(f"/flakes/{REPO}?days=7")
    (flake,) = page["flakes"]
    assert (flake["text"], flake["pulls"], flake["minutes"]) == (FLAKE, 1, 12)
    assert sum(flake["daily"]) == sum(page["daily"]) == 1
    assert page["wrongly_excused_rate"] is None


def test_backends_show_support_history_and_velas_figures(story):
    latest = story.api(f"/backends/{REPO}")["latest"]
    assert latest["operators"]["aten.add"]["cadence"] == {"delegated": 1, "on_cpu": 0}
    assert latest["operators"][HOSTILE]["cadence"] == {"delegated": 0, "on_cpu": 1}
    cell = latest["cell"]
    assert [(point["sha"], point["cycles"]) for point in cell["history"]] == [
        (story.green, 200),
        (story.fixed, 220),
    ]
    assert [(cost["operator"], cost["cycles"]) for cost in cell["operator_costs"]] == [("Add", 220)]
    assert story.api(f"/backends/{REPO}?target=cadence&case=add")["latest"]["cell"]["target"] == "cadence"


def test_a_release_shows_its_tracker_table(story):
    page = story.api(f"/release/{REPO}/{BRANCH}")
    (pick,) = page["picks"]
    assert page["tracker"] == story.release.tracker.number
    assert (pick["state"], pick["trunk_pulls"], pick["pick_pulls"]) == (
        "open",
        [story.picked.number],
        [story.pick.number],
    )


def test_the_home_page_lists_open_pull_requests_and_releases(story):
    private, public = story.api("/")["repositories"]
    assert (private["name"], private["private"]) == (PRIVATE, True)
    assert {pull["number"] for pull in public["pulls"]} == {story.pull.number, story.pick.number}
    assert [(one["branch"], one["counts"]) for one in public["releases"]] == [(BRANCH, {"open": 1})]


def test_operations_records_who_commanded_what_and_the_budget(story):
    page = story.api("/operations")
    assert [(one["author"], one["outcome"]) for one in page["commands"]] == [
        ("stranger", "refused"),
        ("contributor", "done"),
    ]
    assert [one["number"] for one in story.api("/operations?author=Contributor")["commands"]] == [
        story.picked.number
    ]
    assert all(0 < budget["remaining"] < budget["limit"] for budget in page["budgets"])
    assert sum(budget["writes_last_hour"] for budget in page["budgets"]) > 0


def test_shadow_mode_shows_the_comment_it_withheld(story):
    (write,) = story.api("/shadow")["writes"]
    assert (write["action"], write["gist"]) == (f"POST issues/{story.pull.number}/comments", "Withheld")
    assert "<h2>Withheld</h2>" in story.world.web.get(f"/shadow/{write['id']}", headers=BEARER).text


def test_looking_asks_nothing_of_github_and_queues_nothing(story):
    def activity():
        return len(story.world.github.requests), story.world.services.queue.size()

    before = activity()
    for path in story.pages:
        assert story.world.web.get(path, headers=BEARER).status_code == 200
    assert activity() == before


def test_every_page_is_json_as_its_openapi_description_says(story):
    description = story.world.web.get("/openapi.json").json()
    assert len(description["paths"]) == len(PAGES) == len(story.pages)
    for path, described in zip(story.pages, description["paths"].values(), strict=True):
        schema = described["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema_rs.validate({**schema, "components": description["components"]}, story.api(path))


def test_a_repository_with_no_history_has_every_page(story):
    for section in ("pr", "trunk", "incidents", "flakes", "backends", "release"):
        assert story.world.web.get(f"/{section}/{PRIVATE}", headers=BEARER).status_code == 200


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        (f"/pr/{REPO}/999", 404, "#999 is not on record"),
        (f"/pr/{REPO}/{10**30}", 400, "number"),
        (f"/pr/{REPO}/one", 400, "number"),
        (f"/pr/{REPO}?state=redy", 400, "one of open, ready, merging"),
        ("/pr/acme/wid%00gets", 404, "not served here"),
        (f"/release/{REPO}/release/9%00", 404, "No release"),
        (f"/trunk/{REPO}?page=0", 400, "page"),
        (f"/flakes/{REPO}?days=9999", 400, "days"),
        (f"/backends/{REPO}?target=%00", 404, "arm-ethos-u55"),
        ("/operations?author=%00", 200, "budget"),
        ("/shadow/999", 404, "No such write"),
    ],
)
def test_a_wrong_address_gets_a_clear_answer(story, path, status, said):
    for prefix, kind in (("", "text/html"), ("/api", "application/json")):
        answer = story.world.web.get(prefix + path, headers=BEARER)
        assert (answer.status_code, answer.headers["content-type"].split(";")[0]) == (status, kind)
        assert said in answer.text


def test_a_page_past_the_end_says_so(story):
    described = story.world.web.get("/openapi.json").json()["paths"].values()
    for path, about in zip(story.pages, described, strict=True):
        if "page" in [parameter["name"] for parameter in about["get"].get("parameters", ())]:
            last = f"{path}{'&' if '?' in path else '?'}page=99"
            assert "There is no page 99" in story.world.web.get(last, headers=BEARER).text, path
            assert story.api(last)["paging"]["past_the_end"], path
            assert not story.api(path)["paging"]["past_the_end"], path


def test_an_unknown_workflow_of_a_pull_request_is_named_with_those_that_it_has(story):
    answer = story.world.web.get(f"/pr/{REPO}/{story.pull.number}?workflow=nightly")
    assert answer.status_code == 404
    assert re.search("no workflow “nightly”. It has .*“ci”", answer.text)


def test_an_unknown_filter_is_named_on_every_page(story):
    for path in story.pages:
        filtered = f"{path}{'&' if '?' in path else '?'}colour=red"
        page = story.world.web.get(filtered, headers=BEARER)
        answer = story.world.web.get(api_twin(filtered), headers=BEARER)
        assert (page.status_code, answer.status_code) == (200, 400)
        assert "no filter “colour”" in page.text
        assert answer.json()["detail"] in page.text
