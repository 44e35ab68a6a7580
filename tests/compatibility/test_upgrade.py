"""The released bot fills a database and a repository's comments, and today's bot takes both over."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import MetaData, select

from bot.store.database import Database
from bot.store.migrate import latest_revision, revision
from bot.tasks.releases.gate import STATUS_CONTEXT
from bot.tasks.tracking import sync_open_pulls
from scripts.compatibility.released import ROOT, released_tree
from tests.ci_logs import ADD, CONV, OUTAGE, VIEW, log_of
from tests.compatibility.released_bot import ReleasedBot
from tests.postgres import ENGINES
from tests.releasing import PICK, Releasing, lines
from tests.world import REPO, World

JOBS = ("build", "test")


class ReleasedWorld(World):
    """Its bot is the released one until `upgrade`."""

    upgraded = False

    def restart(self, **settings):
        if self.upgraded:
            return super().restart(**settings)
        self.app = ReleasedBot(released_tree(), self._settings, self.github.now)
        self._running.callback(self.app.close)
        credentials = SimpleNamespace(login=self.github.app.bot.login)
        self.services = SimpleNamespace(queue=self.app, github=SimpleNamespace(credentials=credentials))
        return None

    def upgrade(self, **settings):
        self.upgraded = True
        self.restart(**settings)

    def _deliver(self, body, headers):
        return super()._deliver(body, headers) if self.upgraded else self.app.deliver(body, headers)


@pytest.fixture
def released(github, databases, engine, tmp_path):
    with (
        databases.fresh(engine, migrated=False) as url,
        closing(ReleasedWorld(github, tmp_path, url)) as world,
    ):
        world.url = url
        rules = '[{name: all, patterns: ["*"], approved_by: [maintainer]}]'
        world.repo.commit({".github/merge_rules.yaml": rules})
        world.repo.create_labels("bug", "docs")
        world.configure("merge: {enabled: true}")
        yield world
        world.check_nothing_went_unnoticed()


def fail(world, run, **failures):
    for name, failure in failures.items():
        run.job(name).finish("failure", log=log_of(failure))
    run.finish()
    world.settle()
    return run


def new_pull(world, name, **details):
    return world.open_pull(files={f"{name}.py": "1\n"}, title=name, **details)


def waiting_merge(world):
    pull = new_pull(world, "waiting", approved_by="maintainer")
    run = pull.start_run(jobs=JOBS)
    pull.comment("@pytorchbot merge", by="maintainer")
    pull.expect_reply("Waiting for checks")
    return pull, run


def decided_picks(world):
    """An approved pick, a declined one, and a request that waits for its pull request to land."""
    release = Releasing(world)
    approved, declined = (release.picked(release.land({f"{name}.py": "1\n"})) for name in "ab")
    for pick, verb in ((approved, "approve"), (declined, "decline")):
        pick.comment(f"@pytorchbot {verb}", by="maintainer")
        pick.expect_reply(f"{verb}d")
    early = world.open_pull(files={"ops.py": lines(n5="early")})
    early.comment(PICK)
    early.replies()
    return release, approved, declined, early


def check_picks_carry_on(world, release, approved, declined, early):
    early.merge("squash")
    early.expect_reply("the pick onto")
    world.sweep()
    assert len(release.picks()) == 3
    assert "approved by maintainer" in release.row(approved)
    assert "declined by maintainer" in release.row(declined)
    statuses = world.repo.checks.latest_statuses(declined.head_sha)
    assert [status.state for status in statuses if status.context == STATUS_CONTEXT] == ["failure"]


def rows(url, tables):
    with closing(Database(url)) as db, db.read() as connection:
        return {table.name: {repr(row) for row in connection.execute(select(table))} for table in tables}


def tables_in(url):
    with closing(Database(url)) as db, db.read() as connection:
        found = MetaData()
        found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_released_database_opens_whole_and_its_work_is_finished(released):
    world = released
    picks = decided_picks(world)
    fail(world, world.repo.start_run("pull", JOBS), build=OUTAGE)
    marked, broken_trunk, new, same_flake, retried = (new_pull(world, name) for name in "cdefg")
    fail(world, marked.start_run(jobs=JOBS), test=ADD)
    marked.comment("@pytorchbot flaky test -m races", by="maintainer")
    marked.expect_reply("counts as flaky")
    fail(world, new.start_run(jobs=JOBS), test=VIEW)
    merge, merge_run = waiting_merge(world)
    rerun = retried.start_run(jobs=JOBS)
    rerun.job("test").finish("failure", log=log_of(CONV))
    retried.comment("@pytorchbot retry", by="maintainer")
    retried.expect_reply("rerunning")
    new.comment("@pytorchbot label bug")
    new.unlabel("bug")

    with world.paused():
        new.comment("@pytorchbot label docs")
        world.github.webhooks.flush()
        assert {"rerun_jobs", "advance_merge"} < {queued.task for queued in world.app.backlog(100)}
        tables = tables_in(world.url)
        before = rows(world.url, tables)
        world.upgrade()
        assert revision(world.services.db) == latest_revision()
        after = rows(world.url, tables)
        assert {name: lost for name in before if (lost := before[name] - after[name])} == {}

    world.sweep()
    assert new.labels == ["docs"], "the queued command runs, and the one that had run does not run again"
    assert "1 new failure" in new.status_comment
    assert world.web.get(f"/api/pr/{REPO}/{new.number}").status_code == 200

    # Today's signatures must find those that the release stored.
    world.github.faults.fail("GET", rf"/jobs/{world.repo.runs[0].job('build').id}/logs", 410, times=100)
    fail(world, broken_trunk.start_run(jobs=JOBS), build=OUTAGE)
    fail(world, same_flake.start_run(jobs=JOBS), test=ADD)
    assert world.repo.checks.named(broken_trunk.head_sha, "Lamplighter CI").conclusion != "failure"
    for pull in (marked, same_flake):
        assert "marked flaky by maintainer" in pull.status_comment

    rerun.finish()
    merge_run.finish("success")
    world.wait(60)
    assert rerun.attempt == 2
    merge.expect_reply("Merged")
    check_picks_carry_on(world, *picks)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_state_that_the_release_hid_in_comments_is_enough_without_its_database(released, tmp_path):
    picks = decided_picks(released)
    merge, run = waiting_merge(released)

    released.upgrade(data_dir=tmp_path / "empty", database_url=None, serverless=True)
    sync_open_pulls(released.context())
    run.finish("success")
    released.wait(60)

    merge.expect_reply("Merged")
    released.restart(serverless=False)
    released.sweep()
    check_picks_carry_on(released, *picks)


def test_released_migrations_are_as_they_were():
    for file in (released_tree() / "bot/store/migrations/versions").glob("*.py"):
        assert (ROOT / file.relative_to(released_tree())).read_bytes() == file.read_bytes(), file.name
