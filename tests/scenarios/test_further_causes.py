from tests.ci_logs import ADD, VIEW, log_of


def test_a_jobs_second_failure_does_not_read_as_the_merge_bases(world):
    world.repo.start_run("pull", ["test"]).finish()
    pull = world.open_pull()
    pull.start_run("pull", ["test"]).finish("failure", log=log_of(ADD, VIEW))
    before, _, after = pull.status_comment.partition("Also failing on this commit:")
    assert "passes on the merge base" in before
    assert after.startswith("\n- `")
