"""What is sent, how it is signed, and how deliveries go astray."""

import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue

import pytest

from bot.sim.state.accounts import EVERY_EVENT


@pytest.fixture
def received(github):
    """The GUIDs delivered so far. Delivery waits for `flush()`."""
    guids = []
    github.webhooks.connect(
        lambda body, headers: guids.append(headers["X-GitHub-Delivery"]) or 202, hold=True
    )
    return guids


def test_a_pull_requests_life_sends_every_kind_of_event(github, repo):
    github.webhooks.ping()
    other = github.create_repository("globex/gears", installed=False)
    github.install(other)
    github.install(github.create_repository("acme/cogs", installed=False))
    github.uninstall(other)
    issue = repo.open_issue("Dusk", labels=["bug"])
    issue.unlabel("bug")
    pull = repo.open_pull(labels=["bug"], approved_by="maintainer", body="Fixes #1")
    pull.edit(title="Dawn")
    pull.unlabel("bug")
    pull.close()
    pull.reopen()
    pull.set_draft(True)
    pull.set_draft(False)
    pull.push({"a.py": "a\n"}, amend=True)
    comment = pull.comment("Lit?")
    comment.edit("Lit.")
    comment.delete()
    pull.start_run(awaiting_approval=True).approve()
    pull.runs[0].job("test").begin()
    pull.finish_ci("timed_out")
    repo.checks.set_status(pull.head_sha, "cla", "success")
    pull.merge()
    repo.add_ruleset("main", merge_queue=True)
    repo.merge_queue.enqueue(repo.open_pull(files={"queued.py": ""}, approved_by="maintainer"))

    sent = {(event.name, event.action) for event in github.webhooks.events}
    assert {name for name, _ in sent} == {*EVERY_EVENT, "ping", "installation", "installation_repositories"}
    assert {action for name, action in sent if name == "pull_request"} >= {
        *("opened", "edited", "synchronize", "closed", "reopened", "labeled", "unlabeled")
    }
    assert issue.state == "closed"


def test_an_app_hears_only_what_it_subscribes_to(github, repo):
    github.app.events = ["issue_comment"]
    repo.open_pull().comment("Lit?")
    assert [event.name for event in github.webhooks.events] == ["issue_comment"]


def test_deliveries_go_to_a_url_signed_and_unasked(github, repo):
    arrived = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            arrived.put((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.handle_request, daemon=True).start()
        github.webhooks.connect(f"http://127.0.0.1:{receiver.server_port}/webhook", "s3cret")
        repo.open_issue("Crépuscule")
        headers, body = arrived.get(timeout=60)
        github.webhooks.flush()

    assert headers["X-Hub-Signature-256"] == "sha256=" + hmac.new(b"s3cret", body, "sha256").hexdigest()
    assert (headers["X-GitHub-Event"], json.loads(body)["issue"]["title"]) == ("issues", "Crépuscule")
    assert [delivery.status for delivery in github.webhooks.deliveries] == [202]


def test_held_deliveries_can_be_reordered_and_repeated(github, repo, received):
    repo.open_issue("Dusk").comment("Lit?")
    opened, commented = github.webhooks.pending
    github.webhooks.pending[:] = [commented, opened, commented]
    assert received == []
    github.webhooks.release()
    assert received == [commented.guid, opened.guid, commented.guid]


def test_a_lost_delivery_comes_again_only_when_asked_and_keeps_its_guid(
    github, repo, received, client, app_auth
):
    ask = client(app_auth).requester.requestJsonAndCheck
    repo.open_issue("Dusk").comment("Lit?")
    lost = github.webhooks.pending[0]
    github.webhooks.drop(lost)
    github.webhooks.flush()
    assert lost.guid not in received

    headers, _ = ask("GET", "/app/hook/deliveries", {"per_page": 1})
    _, (failed,) = ask("GET", headers["link"].partition(">")[0].removeprefix("<"))
    assert ask("GET", f"/app/hook/deliveries/{failed['id']}")[1]["request"]["payload"] == lost.payload
    ask("POST", f"/app/hook/deliveries/{failed['id']}/attempts")
    github.webhooks.flush()

    latest = ask("GET", "/app/hook/deliveries")[1][0]
    assert (received[-1], latest["guid"], latest["redelivery"]) == (lost.guid, lost.guid, True)
    github.advance(3 * 24 * 3600 + 1)
    assert ask("GET", "/app/hook/deliveries")[1] == []
