import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bot.git.mirror import Mirrors, MissingRef, PushRefused, RefMoved
from bot.git.names import is_ref_name
from bot.git.process import GitTimeout, run_git
from bot.model.errors import Refusal, TryLater
from tests.clones import Clone


@pytest.fixture
def origin(tmp_path):
    return Clone(tmp_path / "origin.git", {"ops.py": "ADD = 1\n"})


@pytest.fixture
def mirror(origin, tmp_path):
    with Mirrors(tmp_path / "mirrors").open("acme/widgets", str(origin.path), lambda: None) as mirror:
        yield mirror


@pytest.fixture
def failing_host():
    """Answers 503, and keeps each request's Authorization header."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/acme/widgets.git", seen
        server.shutdown()


@pytest.mark.parametrize(
    "name",
    [
        "",
        "-x",
        "a/-x",
        "a..b",
        "a b",
        "a:b",
        "a*",
        "a@{1}",
        "a.lock",
        "/a",
        "a/",
        "a//b",
        ".a",
        "a\n",
        "\udc80",
    ],
)
def test_a_name_that_could_mean_something_else_is_not_a_ref_name(name):
    assert not is_ref_name(name)


def test_a_bad_or_missing_ref_is_refused(mirror):
    with pytest.raises(Refusal, match="not a valid branch"):
        mirror.fetch_branch("main:refs/heads/x")
    with pytest.raises(MissingRef, match="has no branch `nowhere`"):
        mirror.fetch_branch("nowhere")
    with pytest.raises(MissingRef):
        mirror.fetch_commit("1" * 40)


def test_a_push_never_replaces_what_it_did_not_expect(origin, mirror):
    old, new = origin.git("rev-parse", "main"), origin.commit({"a.py": "A\n"})
    mirror.fetch_branch("main")
    mirror.push(new, "refs/heads/topic", create=True)
    mirror.push(new, "refs/heads/topic", create=True)

    for guard in ({}, {"create": True}, {"lease": old}):
        with pytest.raises(RefMoved):
            mirror.push(old, "refs/heads/topic", **guard)
    assert mirror.remote_tip("refs/heads/topic") == new

    mirror.push(old, "refs/heads/topic", lease=new)
    assert mirror.remote_tip("refs/heads/topic") == old


def test_a_push_that_the_remote_forbids_is_refused(origin, mirror):
    old = origin.git("rev-parse", "main")
    origin.git("config", "receive.hideRefs", "refs/heads/locked")
    mirror.fetch_branch("main")

    with pytest.raises(PushRefused, match="was refused"):
        mirror.push(old, "refs/heads/locked", create=True)


def test_fetching_survives_stale_locks_and_other_threads(origin, mirror):
    mirror.fetch_branch("main")
    for ref in mirror.refs("refs"):
        (mirror.git_dir / f"{ref}.lock").touch()
    tip = origin.commit({"a.py": "A\n"})

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(mirror.fetch_branch, ["main"] * 4)) == {tip}


def test_a_branch_can_take_the_place_of_a_deleted_directory_of_branches(origin, mirror):
    tip = mirror.fetch_branch("release/1.0")
    origin.git("branch", "-m", "release/1.0", "release")

    assert mirror.fetch_branch("release") == tip


def test_the_token_goes_to_the_origins_host_only_and_into_no_error(github, failing_host, tmp_path):
    repo = github.create_repository("acme/private", {"a.py": "A\n"}, private=True)
    token = github.token("maintainer")
    elsewhere, seen = failing_host

    with Mirrors(tmp_path).open("acme/private", repo.clone_url, lambda: token) as mirror:
        tip = mirror.fetch_branch("main")
        with pytest.raises(TryLater) as outage:
            mirror.push(tip, "refs/heads/topic", url=elsewhere)

    assert set(seen) == {None}
    assert token not in str(outage.value) + (mirror.git_dir / "config").read_text()


def test_shadow_mode_withholds_a_push(origin, tmp_path):
    withheld = []
    mirrors = Mirrors(tmp_path / "mirrors", lambda *told: withheld.append(told))

    with mirrors.open("acme/widgets", str(origin.path), lambda: None) as mirror:
        tip = mirror.fetch_branch("main")
        mirror.push(tip, "refs/heads/topic")

    assert withheld == [("acme/widgets", f"push {tip} to refs/heads/topic")]
    assert mirror.remote_tip("refs/heads/topic") is None


def test_git_and_its_children_are_stopped_at_the_time_limit(tmp_path):
    with pytest.raises(GitTimeout):
        run_git(tmp_path, "hang", config={"alias.hang": "!sleep 1000"}, seconds=0.2)
