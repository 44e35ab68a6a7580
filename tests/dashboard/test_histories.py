"""The pages of a job, a test and a cause, and the search, put to a maintainer's questions."""

import re
from contextlib import closing
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from alembic.command import upgrade
from sqlalchemy import select

from bot.model.causes import Cause, Explanation
from bot.model.ci import Job
from bot.model.snapshots import Snapshot, Subject
from bot.model.tests import ReportedTests
from bot.store.ci import CiHistory
from bot.store.ci_tables import cause_texts, causes, jobs
from bot.store.database import Database
from bot.store.failure_rates import FailureRates
from bot.store.migrate import _config, migrate
from bot.store.past_jobs import PastJobs
from bot.store.reports import Reports, StoredReport, reports
from bot.store.retention import prune
from bot.triage.verdicts import classify
from tests.ci_logs import ADD, VIEW
from tests.dashboard.story import signature_of
from tests.dashboard.test_trunk import LOST, finish, land
from tests.postgres import ENGINES
from tests.world import REPO

on_one_engine = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def ask(world, section, **query):
    """The JSON, once the page itself has been drawn."""
    world.web.get(f"/{section}/{REPO}", params=query).raise_for_status()
    return world.web.get(f"/api/{section}/{REPO}", params=query).raise_for_status().json()


def junit(*cases):
    return {"junit.xml": f"<testsuite>{''.join(cases)}</testsuite>"}


def case(name, *, fails=True, owner="tests.test_ops"):
    failure = '<failure message="wrong">wrong</failure>' if fails else ""
    return f'<testcase classname="{owner}" name="{name}">{failure}</testcase>'


@pytest.mark.on_postgres
def test_since_when_a_job_fails_is_what_the_trunk_page_and_the_comment_say(world):
    land(world, {"test": None, "wheel": None})
    first, _ = land(world, {"test": None, "wheel": ADD})
    spread, _ = land(world, {"test": ADD, "wheel": ADD})
    pull = world.open_pull()
    run = pull.start_run("ci", ["test", "wheel"])
    finish(world, run, {"test": ADD, "wheel": VIEW})
    finish(world, run.rerun(["wheel"]), {"wheel": VIEW})

    trunk, job = ask(world, "trunk"), ask(world, "job", job="ci / test")
    cause, test = ask(world, "cause", signature=signature_of(ADD)), ask(world, "test", test="test_add")
    assert job["breakages"] == cause["breakages"] == test["breakages"] == trunk["breakages"]
    assert (trunk["breakages"][0]["began"]["sha"], job["failing_since"]["sha"]) == (first, spread)
    (row,) = [row for row in trunk["rows"] if row["name"] == "test"]
    assert [one["standing"] for one in job["commits"]] == [one and one["standing"] for one in row["cells"]]
    # The partial rerun has listed the pull request's job again, and it is that copy which has the verdict.
    assert [(one["pull"], one["standing"]) for one in job["failures"]] == [
        (pull.number, "broken_trunk"),
        (None, "failed"),
    ]
    assert job["trunk"] == {"passed": 2, "failed": 1, "flaky": 0}
    assert [(one["name"], one["failures"]) for one in cause["jobs"]] == [("ci / test", 2), ("ci / wheel", 2)]
    assert [(one["text"], one["failures"]) for one in job["causes"]] == [(ADD, 2)]
    assert [one["sha"] for one in ask(world, "job", job="ci / test", on="trunk")["failures"]] == [spread]
    assert ask(world, "causes", q="CI wheel")["jobs"] == ["ci / wheel"]


@on_one_engine
def test_a_breakage_that_has_left_the_trunk_page_is_still_told(world):
    land(world, {"test": None})
    broke, _ = land(world, {"test": ADD})
    fixed, _ = land(world, {"test": None})
    for at in range(20):
        world.repo.commit({"docs.md": str(at)})
    land(world, {"test": None})
    assert ask(world, "trunk")["breakages"] == []
    for page in (ask(world, "job", job="ci / test"), ask(world, "cause", signature=signature_of(ADD))):
        assert [(one["began"]["sha"], one["fixed_by"]) for one in page["breakages"]] == [(broke, fixed)]


@pytest.mark.on_postgres
def test_a_flake_leads_to_the_jobs_and_pull_requests_that_it_hit(world):
    _, run = land(world, {"test": ADD})
    finish(world, run.rerun(), {"test": None})
    land(world, {"test": None})
    pull = world.open_pull()
    run = pull.start_run("ci", ["windows", "docs"])
    finish(world, run, {"windows": ADD, "docs": LOST})
    finish(world, run.rerun(), {"windows": None, "docs": None})
    finish(world, pull.start_run("lint", ["ruff"]), {"ruff": VIEW})
    pull.push({"ops.py": "ADD = 4\n"})
    world.settle()

    flakes = ask(world, "flakes")["flakes"]
    assert len(flakes) == 2
    for flake in flakes:
        page = ask(world, "cause", signature=flake["signature"])
        flaky = page["trunk"]["flaky"] + page["elsewhere"]["flaky"]
        assert (page["text"], flaky, page["pull_count"]) == (flake["text"], flake["failures"], flake["pulls"])
        assert (page["breakages"], page["pulls"][0]["number"]) == ([], pull.number)
    test = ask(world, "test", test="tests/test_ops.py::test_add")
    assert [(one["name"], one["flaky"]) for one in test["jobs"]] == [("ci / test", 1), ("ci / windows", 1)]
    assert [one["author"] for one in test["pulls"]] == ["contributor"]
    assert test["rate"] == {"failures": 1, "runs": 3}
    # No flake, and its commit is no longer the head: only the fork's branch tells whose it was.
    assert [one["number"] for one in ask(world, "test", test="test_view")["pulls"]] == [pull.number]


@on_one_engine
def test_a_test_is_one_under_every_spelling_and_has_the_rate_that_explain_gives(world):
    def fail(log, *cases):
        world.github.advance(600)
        world.repo.commit({"ops.py": f"# {world.github.now()}\n"})
        run = world.repo.start_run("ci", ["test"])
        run.upload("test-reports", junit(*cases))
        finish(world, run, {"test": log})
        # Trunk's reports are read for a pull request that has some.
        run = world.open_pull().start_run("ci", ["test"])
        run.upload("test-reports", junit(*cases))
        finish(world, run, {"test": log})

    land(world, {"test": None})
    fail(ADD, case("test_add"), case("test_add", owner="tests.test_nn"))
    fail(VIEW, case("test_view"), case("test_add"), case("test_add", fails=False))
    rate = FailureRates(world.services.db, REPO).of("test_ops.test_add", world.github.now() - timedelta(30))
    for name in ("tests/test_ops.py::test_add", "tests.test_ops::test_add", "test_add (tests.test_ops)"):
        page = ask(world, "test", test=name)
        assert page["rate"] == {"failures": rate.failures, "runs": rate.runs} == {"failures": 2, "runs": 3}
        assert (page["elsewhere"]["failed"], page["elsewhere"]["flaky"]) == (1, 1)
        assert [one["text"] for one in page["causes"]] == [ADD]
    vague = ask(world, "test", test="test_add")
    assert (len(vague["namesakes"]), vague["failures"]) == (2, [])
    assert len(ask(world, "causes", q="test_add")["tests"]) == 2


@pytest.mark.on_postgres
def test_an_error_is_found_as_it_is_pasted_until_its_jobs_are_pruned(world):
    odd = "FAILED tests/test_io.py::test_disk - OSError: ÜBER 100% of /tmp/tmpk3j2h1g0/a_b is used"
    land(world, {"test": ADD, "io": odd})

    def found(line):
        page = ask(world, "causes", q=line)
        return [one["text"] for one in page["causes"]], page["loosely"]

    assert found("assertionerror EXPECTED") == ([ADD], False)
    assert found("über") == found("%") == ([odd], False)
    assert found(f"2026-04-09T08:15:42.1234567Z ##[error]{ADD.replace('got 3', 'got 77')}") == ([ADD], True)
    assert found(odd.replace("tmpk3j2h1g0", "tmpz9y8x7w6")) == ([odd], True)
    assert found("test_add expected 2.3") == ([ADD], True)
    assert found("test_a_d") == found("segmentation fault") == found("\0") == ([], False)
    assert sorted(found("")[0]) == [odd, ADD]

    list(prune(world.services.db, world.github.now() + timedelta(days=100), 90))
    assert found("") == ([], False)
    assert world.web.get(f"/cause/{REPO}", params={"signature": signature_of(ADD)}).status_code == 404


@on_one_engine
def test_only_the_tests_of_a_job_that_then_passed_are_not_red(world):
    pull = world.open_pull()
    run = pull.start_run("ci", ["linux", "macos", "windows"])
    for name in ("linux", "macos", "windows"):
        run.upload(f"test-reports-{name}", junit(case(f"test_{name}")))
    finish(world, run, dict.fromkeys(("linux", "macos", "windows"), ADD))
    finish(world, run.rerun(["linux", "macos"]), {"linux": None, "macos": ADD})
    artifacts = world.web.get(f"/api/pr/{REPO}/{pull.number}").json()["artifacts"]
    assert [one["name"] for one in artifacts if one["passed_on_rerun"]] == ["test-reports-linux"]
    html = world.web.get(f"/pr/{REPO}/{pull.number}").text
    assert (html.count('class="case bad"'), html.count('class="case quiet"')) == (2, 1)
    assert "1 failed before a passing rerun" in html


def test_each_link_to_a_job_a_test_or_a_cause_leads_to_its_page(story):
    web, named = story.world.web, {}
    for path in story.repository_pages:
        links = re.findall(r'href="(/(?:job|test|cause)/[^"]*)"', web.get(path).text)
        named[path] = set(map(unescape, links))
    for link in set().union(*named.values()):
        assert web.get(link).status_code == 200, link
    for section in (f"pr/{REPO}/{story.pull.number}", f"trunk/{REPO}", f"flakes/{REPO}", f"incidents/{REPO}"):
        assert {"job", "cause"} <= {link.split("/")[1] for link in named[f"/{section}"]}, section


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        (f"/job/{REPO}?job=ci / nothing%00", 404, "No job"),
        (f"/job/{REPO}", 400, "job"),
        (f"/job/{REPO}?job=ci / lint&on=moon", 400, "trunk"),
        (f"/cause/{REPO}?signature=none", 404, "No such cause"),
        (f"/cause/{REPO}?signature=%00", 400, "signature"),
        (f"/test/{REPO}?test=.%00", 200, "No job is on record"),
        (f"/trunk/{REPO}?workflow=nightly", 404, "no workflow “nightly”"),
    ],
)
def test_what_is_not_on_record_is_said_to_be_so(story, path, status, said):
    answer = story.world.web.get(path)
    assert answer.status_code == status
    assert said in answer.text


@pytest.mark.parametrize("engine", ENGINES)
def test_an_upgrade_indexes_stored_jobs_and_reports_just_as_new_ones_are(databases, engine):
    now = datetime(2026, 3, 1, tzinfo=UTC)
    job = Job(7, "ci", "test", "abc", "completed", "failure", run_id=3, completed_at=now)
    logged = (
        Cause(1, "Größe\0", "size", "error", report=("Größe\0", "Too much")),
        Cause(2, "exit 1", "exit", "", specific=False),
    )
    report = ReportedTests(
        (Cause(0, "Ops::add failed", "junit:1", "test", test="Ops::add"),), 1, ("Ops::mul",)
    )

    def rows(db, table):
        with db.read() as connection:
            return connection.execute(select(table).order_by(*table.primary_key)).mappings().all()

    with databases.fresh(engine) as url, closing(Database(url)) as db:
        store = CiHistory(db, REPO)
        store.save_jobs([job])
        store.save_explanation(job, Explanation(logged), now)
        store.save_report(job, report, now)
        judged = classify(Snapshot(Subject(1, "ada", "abc"), tuple(store.jobs("abc"))))
        Reports(db, REPO).save(StoredReport(judged, "main", now, now), "")
        stored, filed, texts, (kept,) = (rows(db, table) for table in (jobs, causes, cause_texts, reports))
    with databases.fresh(engine, migrated=False) as url, closing(Database(url)) as db:
        with db.write() as connection:
            config = _config()
            config.attributes["connection"] = connection
            upgrade(config, "0017")
            connection.execute(jobs.insert(), list(map(dict, stored)))
            connection.execute(
                causes.insert(), [dict(row) for row in filed if "retried" not in row["signature"]]
            )
            connection.execute(reports.insert().values({key: kept[key] for key in kept if key != "failures"}))
        migrate(db)
        assert rows(db, reports) == [kept]
        assert len(kept["failures"]) == 1
        assert (rows(db, causes), rows(db, cause_texts)) == (filed, texts)
        assert len(texts) == 3


@on_one_engine
def test_odd_names_lead_to_their_own_pages_through_a_rerun_and_a_push(world):
    names = ['größe [a/b] "100%" & c+d #1', "test (3.11, it's_%41?)"]
    tests = ['tests/test_ü.py::test_größe[a/b-"100%"]', "tests/test_ops.py::test_pad[x::y-1.5+2&#%41]"]
    failures = {name: f"FAILED {test} - ValueError: bad" for name, test in zip(names, tests, strict=True)}
    land(world, dict.fromkeys(names))
    pull = world.open_pull()
    run = pull.start_run("ci", names)
    finish(world, run, failures)
    page = world.web.get(f"/pr/{REPO}/{pull.number}").text
    links = {unescape(link) for link in re.findall(r'href="(/(?:job|test|cause)/[^"]*)"', page)}

    def told():
        pages = [world.web.get(f"/api{link}").raise_for_status().json() for link in links]
        assert {one["name"] for one in pages if "name" in one} == {*tests, *(f"ci / {one}" for one in names)}
        assert {hit["number"] for one in pages for hit in one["pulls"]} == {pull.number}
        return [(one["elsewhere"]["failed"], one["elsewhere"]["flaky"]) for one in pages]

    assert told() == [(1, 0)] * 6
    finish(world, run.rerun(), dict.fromkeys(names))
    assert told() == [(0, 1)] * 6
    pull.push({"ops.py": "pushed"})
    finish(world, pull.start_run("ci", names), failures)
    assert told() == [(1, 1)] * 6
    for name, test in zip(names, tests, strict=True):
        assert ask(world, "causes", q=name.upper())["jobs"] == [f"ci / {name}"]
        assert ask(world, "causes", q=test)["tests"] == [test]


@on_one_engine
def test_a_job_counts_on_the_day_it_ended_although_its_run_was_last_updated_earlier(world):
    world.repo.commit({"ops.py": "1"})
    run = world.repo.start_run("ci", ["test", "slow"])
    world.settle()
    world.github.advance(86_400)
    finish(world, run, {"test": ADD})
    store = PastJobs(world.services.db, REPO)
    (found,) = store.of_family("ci / test", world.github.now() - timedelta(hours=1))
    assert found.job.failed
    assert store.of_family("ci / test", found.at + timedelta(seconds=1)) == []
