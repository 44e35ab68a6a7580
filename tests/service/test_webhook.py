"""What one real `lamplighter serve` answers to good and bad requests."""

import hmac
import json
import socket
import uuid
from urllib.parse import urlencode, urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.sim import Simulator
from tests.processes import SECRET, Process, eventually, run, settings_for

LIMIT = 25 * 1024 * 1024


@pytest.fixture(scope="module")
def hub():
    with Simulator() as simulator:
        simulator.webhooks.secret = SECRET
        yield simulator


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("serve")


@pytest.fixture(scope="module")
def server(hub, folder):
    with Process(folder, settings_for(hub, folder / "data")) as process:
        yield process


@pytest.fixture
def issue(hub):
    repo = hub.create_repository(f"acme/widgets-{uuid.uuid4().hex[:8]}", {"README.md": "# Widgets\n"})
    repo.create_labels("bug")
    return repo.open_issue("It flickers", "")


def signed(body, event="ping", secret=SECRET):
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={signature}",
    }


def without(headers, name):
    return {key: value for key, value in headers.items() if key != name}


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return sum(s.value for f in families for s in f.samples if s.name == name and s.labels == labels)


@pytest.mark.parametrize(
    "headers",
    [
        without(signed(b"{}"), "X-Hub-Signature-256"),
        signed(b"{}", secret="another secret"),
        signed(b"{ }"),
        signed(b"{}") | {"X-Hub-Signature-256": ""},
        signed(b"{}") | {"X-Hub-Signature-256": "sha256=caf\N{LATIN SMALL LETTER E WITH ACUTE}".encode()},
    ],
    ids=["missing", "other secret", "other body", "empty", "not ascii"],
)
def test_a_bad_or_missing_signature_gets_401(server, headers):
    assert server.deliver(b"{}", headers) == 401


@pytest.mark.parametrize(
    ("event", "body", "cause"),
    [
        ("push", b"", "not JSON"),
        ("push", b'{"ref": ', "not JSON"),
        ("push", b"\xff\xfe\xfd", "not JSON"),
        ("push", b"[" * 100_000, "not JSON"),
        ("push", b"[1]", "not a JSON object"),
        ("issue_comment", b'{"action": "created"}', "'issue' is missing"),
        ("workflow_job", b'{"workflow_job": {"id": 1e999}}', "not a valid workflow_job"),
        ("ping", b'{"repository": {"full_name": "../../etc"}}', "OWNER/NAME"),
    ],
    ids=range(8),
)
def test_a_malformed_body_gets_400_with_the_cause(server, event, body, cause):
    answer = server.http.post("/webhook", content=body, headers=signed(body, event))
    assert answer.status_code == 400
    assert cause in answer.text


@pytest.mark.parametrize("name", ["X-GitHub-Event", "X-GitHub-Delivery"])
def test_a_missing_header_gets_400(server, name):
    assert server.deliver(b"{}", without(signed(b"{}"), name)) == 400


def test_a_body_at_the_limit_is_taken_and_a_longer_one_gets_413(server):
    body = b"{}".ljust(LIMIT)
    assert server.deliver(body, signed(body)) == 202
    assert server.deliver(iter([body, b" "]), signed(body + b" ")) == 413


def test_a_declared_length_over_the_limit_is_refused_before_the_body_is_sent(server):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(
            f"POST /webhook HTTP/1.1\r\nHost: bot\r\nContent-Length: {LIMIT + 1}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_event_of_no_interest_is_acknowledged(server):
    assert server.deliver(b"{}", signed(b"{}", "star")) == 202


def test_a_form_encoded_delivery_acts_like_json(server, hub, issue):
    issue.comment("@pytorchbot label bug", by="maintainer")
    body = urlencode({"payload": json.dumps(hub.webhooks.events[-1].payload)}).encode()
    headers = signed(body, "issue_comment") | {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.deliver(body, headers) == 202
    eventually(lambda: issue.labels == ["bug"])


def test_a_delivery_acts_once_however_often_it_comes_and_its_id_is_in_the_logs(server, hub, issue):
    comment = issue.comment("@pytorchbot label bug", by="maintainer")
    event = hub.webhooks.events[-1]

    def ran():
        return sorted(entry["task"] for entry in server.logged("work_ran") if entry["delivery"] == event.guid)

    assert [server.deliver(*hub.webhooks.signed(event)) for _ in range(3)] == [202] * 3
    eventually(lambda: "obey" in ran())
    assert server.deliver(*hub.webhooks.signed(event)) == 202
    eventually(lambda: metric(server, "lamplighter_unhandled_deliveries") == 0)
    assert ran() == ["handle_delivery", "obey"]
    assert (issue.labels, len(comment.reactions)) == (["bug"], 1)
    assert metric(server, "lamplighter_work_total", task="obey", outcome="done") >= 1


def test_health_and_metrics_answer(server):
    before = metric(server, "lamplighter_webhooks_total", status="401")
    server.deliver(b"{}", {})
    assert metric(server, "lamplighter_webhooks_total", status="401") == before + 1
    assert metric(server, "lamplighter_database_up") == 1
    assert [server.http.get(path).json() for path in ("/healthz", "/readyz")] == [{"status": "ok"}] * 2


@pytest.mark.slow
def test_a_second_process_on_sqlite_is_refused_while_a_backup_works_beside_the_first(server, hub, folder):
    settings = settings_for(hub, folder / "data")
    second = run(folder, settings, "worker")
    assert second.returncode == 2
    assert "another Lamplighter process" in second.stderr
    assert "PostgreSQL" in second.stderr
    assert run(folder, settings, "db", "backup", "beside.db").returncode == 0
    assert server.http.get("/readyz").status_code == 200


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"webhook_secret": None}, "LAMPLIGHTER_WEBHOOK_SECRET is not set"),
        ({"app_id": None}, "no GitHub credentials"),
    ],
)
@pytest.mark.slow
def test_it_refuses_to_start_without_a_secret_or_credentials(hub, tmp_path, changes, cause):
    refused = run(tmp_path, settings_for(hub, tmp_path / "data", **changes), "serve", "--port", "0")
    assert refused.returncode == 2
    assert [cause in line for line in refused.stderr.splitlines()] == [True]
