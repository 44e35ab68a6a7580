"""`lamplighter release`, as a release manager with a personal token runs it."""

import json

import pytest
from click.testing import CliRunner

from bot.cli.release import command
from bot.model.errors import InputError, Refusal
from tests.releasing import BRANCH, PICK, Releasing, lines

REPO = "acme/widgets"


@pytest.fixture
def run(github, tmp_path):
    def run(*arguments):
        environment = {
            "LAMPLIGHTER_GITHUB_URL": github.url,
            "LAMPLIGHTER_TOKEN": github.token("maintainer"),
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
        }
        arguments = [*arguments, "--github", REPO]
        return CliRunner().invoke(command, arguments, env=environment, catch_exceptions=False)

    return run


@pytest.fixture
def repo(github):
    github.limits.lift()
    return github.create_repository(REPO, {"ops.py": lines()})


def commit_with_ci(repo, files, conclusion):
    sha = repo.commit(files)
    started = repo.start_run("trunk", ["test"], sha=sha, event="push")
    if conclusion:
        started.finish(conclusion)
    return sha


def test_cut_branches_at_the_newest_green_commit_and_is_safe_to_repeat(repo, run):
    green = commit_with_ci(
        repo, {".github/release-tracker.md": "Ship $version from $branch for $5"}, "success"
    )
    commit_with_ci(repo, {"a.py": "A\n"}, "failure")
    commit_with_ci(repo, {"b.py": "B\n"}, None)
    repo.commit({"c.py": "never tested\n"})

    assert f"would be created at {green}" in run("cut", "1.1", "--dry-run").stdout
    assert "release/1.1" not in repo.branches

    run("cut", "v1.1.0")
    commit_with_ci(repo, {"d.py": "D\n"}, "success")
    assert run("cut", "1.1").stdout.count("exists already") == 2

    assert repo.sha("release/1.1") == green
    (tracker,) = repo.issues.values()
    assert (tracker.title, list(tracker.labels)) == ("[v1.1.0] Release Tracker", ["release tracker"])
    assert tracker.body == "Ship 1.1.0 from release/1.1 for $5"


def test_cut_takes_a_red_commit_only_by_force(repo, run):
    red = commit_with_ci(repo, {"a.py": "A\n"}, "failure")

    with pytest.raises(Refusal, match="no recent commit of main is green"):
        run("cut", "1.1")
    with pytest.raises(Refusal, match="trunk: failure"):
        run("cut", "1.1", "--commit", red)
    with pytest.raises(InputError, match="names no commit"):
        run("cut", "1.1", "--commit", "nowhere")
    assert "release/1.1" not in repo.branches

    run("cut", "1.1", "--commit", red, "--force")
    assert repo.sha("release/1.1") == red


def test_status_and_audit_see_what_the_bot_recorded_and_write_nothing(world, run):
    release = Releasing(world)
    world.repo.commit({"ops.py": lines(n5="pinned")}, branch=BRANCH, message="Pin")
    stuck = release.land({"ops.py": lines(n5="fixed")})
    stuck.comment(PICK)
    stuck.expect_reply("conflicts")
    release.picked(release.land({"a.py": "A\n"}, "Add a")).finish_ci("success")
    before = len(world.writes())

    status = json.loads(run("status", BRANCH, "--json").stdout)
    audit = run("audit", BRANCH)

    assert [(row["state"], row["ci"]) for row in status["rows"]] == [("conflict", None), ("open", "passing")]
    assert audit.exit_code == 1
    assert "Failed picks (1)" in audit.stdout
    assert "Commits that no request covers (1)" in audit.stdout
    assert len(world.writes()) == before
    with pytest.raises(InputError, match="has no branch"):
        run("status", "release/9.9")


def test_notes_group_by_label_and_credit_the_original_author(repo, run):
    def land(name, *labels, **details):
        pull = repo.open_pull(
            files={f"{name}.py": name}, title=f"Add {name}", labels=labels, **{"by": "ada", **details}
        )
        pull.merge("squash")
        return pull

    repo.create_labels("release notes: arm", "release notes: none", "release notes: nxp")
    repo.commit(
        {".github/release.yml": "changelog: {categories: [{title: Arm, labels: ['release notes: arm']}]}"}
    )
    repo.tag("v0.9.0")
    arm, unsorted = land("arm", "release notes: arm"), land("unsorted")
    land("quiet", "release notes: none")
    repo.branch(BRANCH)
    late = land("late", "release notes: nxp", by="bo")
    land("late", base=BRANCH, by="maintainer")

    assert run("notes", BRANCH).stdout == (
        "# Changes in `release/1.0` since `v0.9.0`\n\n"
        f"## Arm\n\n- Add arm by @ada in #{arm.number}\n\n"
        f"## nxp\n\n- Add late by @bo in #{late.number}\n\n"
        f"## Unlabelled: to be sorted\n\n- Add unsorted by @ada in #{unsorted.number}\n\n"
        "## Contributors\n\n@ada (first contribution), @bo (first contribution)\n"
    )
