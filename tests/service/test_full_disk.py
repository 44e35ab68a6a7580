"""A real server that can write to no file for a while, as when its disk is full."""

import errno
import resource

from bot.tasks.triage import status
from tests.processes import eventually


def test_webhooks_get_503_and_all_goes_on_when_there_is_room(github, repo, start):
    server, issue = start(), repo.open_issue("Something is wrong", "")
    github.webhooks.flush()
    issue.comment("@pytorchbot label docs")
    github.webhooks.flush()
    eventually(lambda: issue.labels == ["docs"])

    before = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    issue.comment("@pytorchbot label bug")
    github.webhooks.flush()
    assert github.webhooks.deliveries[-1].status == 503
    assert [server.http.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
    assert "lamplighter_log_lines_lost_total 0.0" not in server.http.get("/metrics").text

    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, before)
    issue.comment("@pytorchbot unlabel docs")
    github.webhooks.flush()
    eventually(lambda: issue.labels == ["bug"])
    assert [server.http.get(path).status_code for path in ("/readyz", "/healthz")] == [200, 200]


def test_work_that_meets_a_full_disk_outwaits_it(world, monkeypatch):
    def no_room(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(status, "publish", no_room)
        pull = world.open_pull()
        world.wait(120)
    world.wait(30)
    assert pull.status_comment
