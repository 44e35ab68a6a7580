"""Green results count only if they are about what would land."""

import pytest

MERGE = "@pytorchbot merge"
DAY = 24 * 3600
WORKFLOW = ".github/workflows/pull.yml"
FAILS = "FAILED tests/test_ops.py::test_add - AssertionError: wrong sum\n"
LINES = "".join(f"line {number}\n" for number in range(30))

pytestmark = pytest.mark.usefixtures("with_and_without_lag")


def ask(pull, options="", by="maintainer"):
    """What the bot says to `merge`, once reads have caught up."""
    pull.world.wait(10)
    pull.replies()
    pull.comment(f"{MERGE} {options}", by=by)
    pull.world.wait(30)
    return "\n".join(pull.replies())


def green(world, **details):
    pull = world.open_pull(by="writer", approved_by="reviewer", **details)
    pull.finish_ci()
    world.wait(60)
    return pull


def passes_again(pull):
    pull.start_run().finish("success")
    pull.world.wait(60)
    return "\n".join(pull.replies())


def test_an_old_result_is_not_renewed_by_a_rerun_or_another_workflow_but_by_a_rebase(merging):
    pull = green(merging)
    merging.repo.commit({"other.py": "1"})
    merging.github.advance(20 * DAY)
    pull.runs[0].rerun()
    pull.finish_ci()
    pull.start_run("labels").finish("success")
    said = ask(pull)
    assert "a new run of `pull`: the last one is too old" in said
    assert "`@pytorchbot merge -r main`" in said
    assert "Waiting" in ask(pull, "-r main")
    assert "**Merged**" in passes_again(pull)


@pytest.mark.parametrize(
    ("days", "trunk_moves", "config"),
    [(6, True, ""), (60, False, ""), (60, True, "merge: {max_result_age_days: 0}")],
)
def test_an_older_result_may_still_count(merging, days, trunk_moves, config):
    merging.configure(config)
    pull = green(merging)
    if trunk_moves:
        merging.repo.commit({"other.py": "1"})
    merging.github.advance(days * DAY)
    assert "**Merged**" in ask(pull)


def test_a_retargeted_pull_request_needs_a_new_run(merging):
    merging.repo.branch("feature")
    pull = green(merging, base="feature")
    pull.retarget("main")
    assert "was for another base branch" in ask(pull, by="reviewer")
    assert "**Merged**" in passes_again(pull)


def test_jobs_that_were_all_skipped_are_no_evidence_whatever_else_passed(merging):
    merging.configure("- {name: all, patterns: '*', approved_by: reviewer}", ".github/merge_rules.yaml")
    pull = merging.open_pull(approved_by="reviewer", draft=True)
    pull.finish_ci("skipped")
    merging.repo.checks.report(pull.head_sha, "CLA Check", "success")
    pull.set_draft(False)
    assert "every job was skipped" in ask(pull)
    assert "**Merged**" in passes_again(pull)


@pytest.mark.parametrize("condition", ["!github.event.pull_request.draft", "github.ref_type == 'tag'"])
def test_a_job_that_was_skipped_for_a_draft_must_run(merging, condition):
    merging.configure(f'name: pull\non: pull_request\njobs: {{test: {{if: "{condition}"}}}}\n', WORKFLOW)
    pull = merging.open_pull(approved_by="reviewer", draft=True)
    pull.start_run().job("test").finish("skipped")
    pull.finish_ci()
    pull.set_draft(False)
    said = ask(pull)
    if "draft" in condition:
        assert "skipped while this was a draft" in said
        said = passes_again(pull)
    assert "**Merged**" in said


def fails(pull):
    pull.start_run().job("test").finish("failure", log=FAILS)
    pull.runs[0].cancel()
    pull.world.wait(60)


@pytest.mark.parametrize("change", [{WORKFLOW: "name: pull\n"}, {"scripts/matrix.py": "JOBS = []\n"}])
def test_removing_the_job_that_failed_takes_a_writers_word(merging, change, tmp_path):
    pull = merging.open_pull()
    fails(pull)
    pull.push(change, amend=True)
    pull.start_run(jobs=["build"]).finish("success")
    pull.approve(by="reviewer")
    merging.wait(60)
    merging.restart(data_dir=tmp_path / "empty", database_url=None)
    assert "did not run on this one: `pull / test`" in ask(pull, by="contributor")
    assert "**Merged**" in ask(pull, "-i")
    assert "Ignored-failure: pull / test" in merging.repo.log("main")[0]


def test_a_job_that_was_mended_before_it_was_removed_is_not_missed(merging):
    pull = merging.open_pull()
    fails(pull)
    pull.push({"ops.py": "ADD = 3\n"})
    pull.finish_ci()
    pull.push({WORKFLOW: "name: pull\n"})
    pull.start_run(jobs=["build"]).finish("success")
    assert "Waiting" in ask(pull)
    pull.approve(by="reviewer")
    merging.wait(30)
    pull.expect_reply("**Merged**")


def test_nor_is_one_that_trunk_removed(merging):
    pull = merging.open_pull()
    fails(pull)
    merging.repo.commit({WORKFLOW: "name: pull\n"})
    pull.merge_base_in()
    pull.start_run(jobs=["build"]).finish("success")
    pull.approve(by="reviewer")
    assert "**Merged**" in ask(pull)


@pytest.mark.parametrize("options", ["", "-f urgent", "-r main"])
def test_commits_that_were_forced_off_trunk_do_not_come_back(merging, options):
    clean, leak = merging.repo.sha(), merging.repo.commit({"key.pem": "secret"})
    pull = green(merging)
    merging.repo.branch("main", at=clean)
    merging.repo.commit({"other.py": "1"})
    said = ask(pull, options)
    assert "which a forced push removed from `main`" in said
    assert leak[:7] in said or "-r" in options
    assert merging.repo.read("key.pem") is None


def test_a_commit_that_was_only_reworded_on_trunk_is_no_obstacle(merging):
    before = merging.repo.sha()
    merging.repo.commit({"a.py": "1"}, message="Tpyo")
    pull = green(merging)
    merging.repo.branch("main", at=before)
    merging.repo.commit({"a.py": "1"}, message="Typo")
    assert "**Merged**" in ask(pull)


@pytest.fixture
def strict(merging):
    merging.repo.commit({"ops.py": LINES, ".github/lamplighter.yml": "merge: {test_on_tip: true}"})
    merging.wait(10)
    return merging


def trunk_edits(world, line):
    world.repo.commit({"ops.py": world.repo.read("ops.py").replace(f"line {line}\n", f"trunk {line}\n")})


def test_a_change_to_files_that_trunk_has_touched_is_tested_on_its_tip(strict):
    pull = green(strict, files={"ops.py": f"first\n{LINES}"})
    trunk_edits(strict, 20)
    assert "rebased from" in ask(pull)
    assert "trunk 20" in strict.repo.read("ops.py", pull.head_sha)
    strict.repo.commit({"other.py": "1"})
    assert "**Merged**" in passes_again(pull)


def test_chasing_a_busy_trunk_has_an_end(strict):
    pull = green(strict, files={"ops.py": f"first\n{LINES}"})
    trunk_edits(strict, 20)
    ask(pull)
    for line in (21, 22, 23):
        trunk_edits(strict, line)
        said = passes_again(pull)
    assert "a run on the base branch's tip, which has also changed `ops.py`" in said
    assert [event.event for event in pull.events].count("head_ref_force_pushed") == 3


def test_a_fork_that_cannot_be_rebased_is_told_why_it_had_to_be(strict):
    pull = strict.open_pull(approved_by="reviewer", files={"ops.py": f"first\n{LINES}"})
    pull.finish_ci()
    trunk_edits(strict, 20)
    assert "must be tested on its tip, and the rebase failed" in ask(pull)


def test_a_marker_that_would_land_as_written_is_refused(merging):
    merging.configure("merge: {method: rebase}")
    assert "a marker that skips CI" in ask(green(merging, message="Tidy [skip ci]"))


def test_one_of_githubs_own_stacks_is_refused_in_words(merging):
    pull = green(merging)
    pull.stack_base = "main"
    assert "GitHub's own stacks" in ask(pull)
