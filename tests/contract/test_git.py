"""Git over HTTP with the real client, and git data through the API."""

import base64
import subprocess

import pytest
from github import GithubException

from bot.sim.state.objects import GIT_ENVIRONMENT


class Clone:
    def __init__(self, folder, url, token):
        self.folder = folder
        self.environment = GIT_ENVIRONMENT | {"GIT_TERMINAL_PROMPT": "0"}
        self.options = ["-c", "user.name=Robin", "-c", "user.email=robin@example.com"]
        if token:
            basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            self.options += ["-c", f"http.extraHeader=Authorization: Basic {basic}"]
        folder.mkdir()
        self.cloned = self.git("clone", url, ".")

    def git(self, *arguments):
        command = ["git", *self.options, *arguments]
        return subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)

    def commit(self, path, message="Change it"):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(message)
        self.git("add", ".")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "HEAD").stdout.strip()


@pytest.fixture
def clone(tmp_path, repo, app_token):
    def make(token=app_token, url=repo.clone_url):
        return Clone(tmp_path / str(len(list(tmp_path.iterdir()))), url, token)

    return make


def test_anyone_fetches_a_forks_commit_from_the_pull_ref_and_nobody_writes_it(repo, clone):
    pull = repo.open_pull()
    anonymous = clone(token=None)
    anonymous.git("fetch", "origin", "refs/pull/1/head")
    assert anonymous.git("rev-parse", "FETCH_HEAD").stdout.strip() == pull.head_sha
    assert anonymous.git("fsck", "--strict").returncode == 0
    assert anonymous.git("push", "origin", "HEAD:refs/heads/mine").returncode != 0
    assert clone().git("push", "--force", "origin", "HEAD:refs/pull/1/head").returncode != 0


def test_a_private_repository_is_cloned_only_with_access(github, clone):
    vault = github.create_repository("acme/vault", private=True)
    tokens = [None, github.token("stranger"), github.token("maintainer")]
    assert [clone(token, vault.clone_url).cloned.returncode == 0 for token in tokens] == [False, False, True]


def test_a_push_moves_its_pull_request(github, repo, clone):
    pull = repo.open_pull(by="maintainer", branch="fix")
    local = clone()
    local.git("checkout", "fix")
    sha = local.commit("a.py")
    local.git("push")
    push, synchronize = github.webhooks.events[-2:]
    assert (push.payload["after"], push.payload["commits"][0]["added"]) == (sha, ["a.py"])
    assert (synchronize.action, pull.head_sha) == ("synchronize", sha)


def test_a_push_to_trunk_closes_what_it_names_without_merging_it(repo, clone):
    pull = repo.open_pull()
    local = clone()
    sha = local.commit("a.py", "Land it\n\nCloses #1")
    local.git("push")
    assert (pull.state, pull.merged, pull.events[-1].commit) == ("closed", False, sha)


def test_a_stale_lease_moves_nothing(repo, clone):
    local = clone()
    local.commit("a.py")
    theirs = repo.commit({"b.py": "b\n"})
    assert local.git("push", "--force-with-lease").returncode != 0
    assert repo.sha() == theirs


def test_a_protected_branch_refuses_its_part_of_a_push(repo, clone):
    repo.protect("main", reviews=1)
    local, before = clone(), repo.sha()
    sha = local.commit("a.py")
    assert "GH006" in local.git("push", "origin", "HEAD:main", "HEAD:refs/heads/side").stderr
    assert repo.branches == {"main": before, "side": sha}


def test_pushing_or_tagging_a_workflow_change_needs_the_workflows_permission(github, repo, clone, remote):
    del github.app.permissions["workflows"]
    local = clone()
    local.commit(".github/workflows/ci.yml")
    assert "`workflows` permission" in local.git("push").stderr
    pull = repo.open_pull(files={".github/workflows/ci.yml": "on: push\n"})
    with pytest.raises(GithubException, match="`workflows` permission"):
        remote.create_git_ref("refs/tags/ciflow/trunk/1", pull.head_sha)


@pytest.mark.parametrize(
    ("who", "allowed", "pushed"),
    [("app", True, False), ("maintainer", True, True), ("maintainer", False, False)],
)
def test_only_a_maintainer_who_was_let_in_pushes_to_a_fork(
    github, repo, clone, app_token, who, allowed, pushed
):
    pull = repo.open_pull(branch="fix", maintainer_can_modify=allowed)
    local = clone(app_token if who == "app" else github.token(who), pull.head_repository.clone_url)
    local.git("checkout", "fix")
    sha = local.commit("a.py")
    local.git("push")
    assert (pull.head_sha == sha) is pushed


@pytest.mark.parametrize(("tags", "events"), [(3, 3), (4, 0)])
def test_more_than_three_tags_at_once_cause_no_event(github, repo, clone, remote, tags, events):
    local = clone()
    for number in range(tags):
        local.git("tag", "--annotate", "--message=Lit", f"v{number}")
    local.git("push", "--tags")
    assert [tag.commit.sha for tag in remote.get_tags()] == [repo.sha()] * tags
    assert len(github.webhooks.events) == events


def test_matching_refs_match_by_prefix(repo, remote):
    for number in (12, 123, 2):
        repo.tag(f"ciflow/trunk/{number}")
    matched = [ref.ref for ref in remote.get_git_matching_refs("tags/ciflow/trunk/12")]
    assert matched == ["refs/tags/ciflow/trunk/12", "refs/tags/ciflow/trunk/123"]


def test_a_ref_goes_backwards_only_by_force(repo, remote):
    first, second = repo.sha(), repo.commit({"a.py": "a\n"})
    remote.create_git_ref("refs/heads/viable/strict", first).edit(second)
    ref = remote.get_git_ref("heads/viable/strict")
    assert ref.object.sha == second
    with pytest.raises(GithubException, match="not a fast forward"):
        ref.edit(first)
    ref.edit(first, force=True)
    assert repo.sha("viable/strict") == first
    ref.delete()
    assert list(repo.branches) == ["main"]


@pytest.mark.parametrize(
    "name", ["refs/heads/main", "refs/heads/main/under", "refs/heads/../../up", "lonely"]
)
def test_a_ref_that_git_could_not_hold_is_refused(repo, http, name):
    assert http.post("/git/refs", json={"ref": name, "sha": repo.sha()}).status_code == 422


def test_contents_and_history_are_read_at_any_ref(repo, remote):
    first = repo.commit({"docs/guide.md": "one\n"})
    repo.commit({"a.py": "a\n"})
    second = repo.commit({"docs/guide.md": "two\n"})
    assert remote.get_contents("docs/guide.md", ref=first).decoded_content == b"one\n"
    assert [entry.path for entry in remote.get_contents("docs")] == ["docs/guide.md"]
    assert [commit.sha for commit in remote.get_commits(path="docs")] == [second, first]
    assert remote.get_commit(second[:8]).files[0].patch == "@@ -1 +1 @@\n-one\n+two"


def test_a_comparison_finds_the_merge_base(repo, remote):
    base, pull = repo.sha(), repo.open_pull(branch="fix")
    repo.commit({"a.py": "a\n"})
    for head in (pull.head_sha, "contributor:fix"):
        compared = remote.compare("main", head)
        assert (compared.status, compared.ahead_by, compared.behind_by) == ("diverged", 1, 1)
        assert compared.merge_base_commit.sha == base


def test_a_real_repositorys_history_can_be_adopted(github, clone):
    local = clone()
    sha = local.commit("a.py", "From elsewhere")
    local.git("gc")
    adopter = github.create_repository("acme/adopter")
    adopter.adopt(local.folder / ".git", {"main": sha})
    assert clone(url=adopter.clone_url).git("log", "-1", "--format=%s").stdout == "From elsewhere\n"
