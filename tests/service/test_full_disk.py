"""A real server that can write to no file for a while, as when its disk is full."""

import errno
import json
import resource
import time
from contextlib import contextmanager, suppress

import pytest

from bot.tasks.triage import status
from tests.processes import eventually


@contextmanager
def no_room(server, beyond=0):
    before = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (beyond, before[1]))
    yield
    with suppress(ProcessLookupError):
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, before)


def test_webhooks_get_503_and_all_goes_on_when_there_is_room(github, repo, start):
    # The refused command comes from GitHub's log, which is otherwise read only every two minutes.
    server, issue = start(sweep_minutes=0.05), repo.open_issue("Something is wrong", "")
    github.webhooks.flush()
    issue.comment("@pytorchbot label docs")
    github.webhooks.flush()
    eventually(lambda: issue.labels == ["docs"])

    with no_room(server):
        issue.comment("@pytorchbot label bug")
        github.webhooks.flush()
        assert github.webhooks.deliveries[-1].status == 503
        assert [server.http.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        assert "lamplighter_log_lines_lost_total 0.0" not in server.http.get("/metrics").text

    issue.comment("@pytorchbot unlabel docs")
    github.webhooks.flush()
    eventually(lambda: issue.labels == ["bug"])
    assert [server.http.get(path).status_code for path in ("/readyz", "/healthz")] == [200, 200]


def test_commands_under_way_each_time_the_disk_fills_are_answered_once(github, repo, start):
    server, issues = start(), [repo.open_issue("Something is wrong", "") for _ in range(3)]

    def answers(issue):
        return [one for one in issue.comments if not one.body.startswith("@pytorchbot")]

    for issue in issues:
        issue.comment("@pytorchbot label bug\n@pytorchbot help")
        github.webhooks.flush()
        with no_room(server):
            assert server.http.get("/readyz").status_code == 503
            time.sleep(0.5)
        eventually(lambda issue=issue: issue.labels and answers(issue))
    eventually(lambda: "lamplighter_queued_work 0.0" in server.http.get("/metrics").text)
    assert [(issue.labels, len(answers(issue))) for issue in issues] == [(["bug"], 1)] * 3
    assert server.http.get("/healthz").status_code == 200


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_log_spoils_neither_the_next_line_nor_the_exit_code(start, monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    server = start()
    with no_room(server, beyond=len(server.log_text) + 30):
        assert server.deliver(b"", {"X-GitHub-Delivery": "lost"}) == 401
    server.deliver(b"", {"X-GitHub-Delivery": "kept"})
    (line,) = [one for one in server.log_text.splitlines() if '"delivery_refused"' in one]
    assert json.loads(line)["delivery"] == "kept"

    with no_room(server):
        server.terminate()
        assert server.wait() == 0


def test_work_that_meets_a_full_disk_outwaits_it(world, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(status, "publish", refuse)
        pull = world.open_pull()
        world.wait(120)
    world.wait(30)
    assert pull.status_comment
