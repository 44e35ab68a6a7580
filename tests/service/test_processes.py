"""Real processes that are killed, told to stop, or run side by side."""

import threading
from contextlib import contextmanager

from tests.processes import PATIENCE, eventually


@contextmanager
def stalling(github, path):
    """The next write to `path` waits until the block ends. Yields what is set once it has arrived."""
    arrived, released, serve = threading.Event(), threading.Event(), github._respond

    def respond(request, body):
        if request.method == "POST" and request.url.path.endswith(path) and not arrived.is_set():
            arrived.set()
            released.wait(PATIENCE)
        return serve(request, body)

    github._respond = respond
    try:
        yield arrived
    finally:
        released.set()
        del github._respond


def ask_for_label(github, repo):
    issue = repo.open_issue("It flickers", "")
    issue.comment("@pytorchbot label bug", by="maintainer")
    github.webhooks.flush()
    return issue


def test_an_acknowledged_delivery_survives_sigkill_with_a_token_on_enterprise_server(github, repo, start):
    with_token = {"github_url": f"{github.url}/api/v3", "app_id": None, "token": github.token("maintainer")}
    first = start(**with_token)
    with stalling(github, "/reactions") as arrived:
        issue = ask_for_label(github, repo)
        assert arrived.wait(PATIENCE)
        first.kill()
    assert issue.labels == []
    start(**with_token)
    eventually(lambda: issue.labels == ["bug"])


def test_sigterm_finishes_running_work_and_no_token_was_logged(github, repo, start):
    server = start()
    with stalling(github, "/reactions") as arrived:
        issue = ask_for_label(github, repo)
        assert arrived.wait(PATIENCE)
        server.terminate()
        eventually(lambda: server.logged("draining"))
    assert server.wait() == 0
    assert issue.labels == ["bug"]
    assert github.tokens
    assert [token for token in github.tokens if token in server.log_text] == []


def test_picks_that_wait_for_one_slow_fetch_hold_up_no_other_command(github, repo, start):
    server = start()
    branches = [f"release/1.{minor}" for minor in range(5)]
    for branch in branches:
        repo.branch(branch)
    pull = repo.open_pull(by="maintainer", files={"ops.py": "ADD = 1\n"})
    pull.merge("squash")
    with stalling(github, "/git-upload-pack") as arrived:
        pull.comment(f"@pytorchbot cherry-pick --onto {' '.join(branches)} -c docs", by="maintainer")
        github.webhooks.flush()
        assert arrived.wait(PATIENCE)
        eventually(lambda: server.logged("work_postponed"))
        issue = ask_for_label(github, repo)
        eventually(lambda: issue.labels == ["bug"])
        assert len(repo.pulls) == 1
    eventually(lambda: len(repo.pulls) == 1 + len(branches))
    server.terminate()
    assert server.wait() == 0


def test_replicas_ride_out_an_outage_and_take_over_from_the_dead(github, repo, start, databases):
    with databases.fresh("postgres", migrated=False) as url:
        first = start(database_url=url, takeover_seconds=3)
        with stalling(github, "/reactions") as arrived:
            issue = ask_for_label(github, repo)
            assert arrived.wait(PATIENCE)
            second = start("worker", database_url=url, takeover_seconds=3)
            first.kill()
        eventually(lambda: issue.labels == ["bug"], "the takeover")

        third = start(database_url=url, takeover_seconds=3, sweep_minutes=0.05)
        databases.cluster.stop()
        try:
            missed = ask_for_label(github, repo)
            assert github.webhooks.deliveries[-1].status == 503
            for process in (second, third):
                assert process.http.get("/readyz").status_code == 503
                assert process.http.get("/healthz").status_code == 200
                assert "lamplighter_database_up 0" in process.http.get("/metrics").text
        finally:
            databases.cluster.start()
        eventually(lambda: missed.labels == ["bug"] and third.logged("delivery_recovered"), "the recovery")
        assert second.http.get("/readyz").status_code == 200
        assert url.split(":")[2].partition("@")[0] not in second.log_text + third.log_text
