"""Pull requests and the three ways to merge them."""

import pytest
from github import GithubException


@pytest.fixture
def two_commits(repo):
    pull = repo.open_pull(files={"a.py": "a\n"}, title="Add two files", message="Add a")
    pull.push({"b.py": "b\n"}, message="Add b")
    repo.commit({"c.py": "c\n"}, message="Add c")
    return pull


def test_a_forks_pull_request_shows_only_its_own_files_and_commits(two_commits, remote):
    two_commits.push({"ops.py": None, "core/ops.py": "ADD = 1\n"}, message="Move ops")
    pull = remote.get_pull(1)
    assert pull.head.repo.full_name == "contributor/widgets"
    assert pull.raw_data["author_association"] == "CONTRIBUTOR"
    assert [commit.commit.message for commit in pull.get_commits()] == ["Add a", "Add b", "Move ops"]
    assert [(file.filename, file.status, file.previous_filename) for file in pull.get_files()] == [
        ("a.py", "added", None),
        ("b.py", "added", None),
        ("core/ops.py", "renamed", "ops.py"),
    ]


@pytest.mark.parametrize(
    ("method", "subjects", "parents"),
    [
        ("squash", ["Add two files (#1)", "Add c"], 1),
        ("rebase", ["Add b", "Add a", "Add c"], 1),
        ("merge", ["Merge pull request #1 from contributor/change-1"], 2),
    ],
)
def test_merge_commit_sha_is_a_test_merge_and_then_what_landed(
    repo, two_commits, remote, method, subjects, parents
):
    pull = remote.get_pull(1)
    assert [parent.sha for parent in remote.get_commit(pull.merge_commit_sha).parents] == [
        repo.sha(),
        pull.head.sha,
    ]

    landed = pull.merge(merge_method=method, sha=pull.head.sha).sha

    assert pull.is_merged()
    assert remote.get_pull(1).merge_commit_sha == landed == repo.sha()
    assert [message.split("\n")[0] for message in repo.log()][: len(subjects)] == subjects
    assert len(remote.get_commit(landed).parents) == parents
    assert [repo.read(path) for path in ("a.py", "b.py", "c.py")] == ["a\n", "b\n", "c\n"]
    assert [found.number for found in remote.get_commit(landed).get_pulls()] == [1]
    assert [commit.commit.message for commit in pull.get_commits()] == ["Add a", "Add b"]


def test_merging_a_head_that_moved_is_409(repo, http):
    pull = repo.open_pull()
    reviewed = pull.head_sha
    pull.push({"ops.py": "unreviewed\n"})
    assert http.put("/pulls/1/merge", json={"sha": reviewed}).status_code == 409
    assert not pull.merged


def test_merging_a_conflict_is_405(repo, http):
    repo.open_pull(files={"ops.py": "ADD = 2\n"})
    repo.commit({"ops.py": "ADD = 3\n"})
    assert http.get("/pulls/1").json()["mergeable"] is False
    assert http.put("/pulls/1/merge").status_code == 405


def test_mergeable_is_null_until_it_is_computed(github, repo, http):
    pull = repo.open_pull()
    assert github.webhooks.events[-1].payload["pull_request"]["mergeable"] is None
    assert http.get("/pulls/1").json()["mergeable"] is True
    pull.mergeability_known = False
    assert http.get("/pulls/1").json()["mergeable"] is None


def test_branch_protection_holds_a_merge_until_its_rules_are_met(repo, http):
    repo.protect("main", checks=["test"], reviews=1, strict=True)
    pull = repo.open_pull()
    repo.commit({"c.py": "c\n"})
    states = []
    for step in (pull.approve, pull.finish_ci, pull.merge_base_in, pull.finish_ci):
        states.append(http.get("/pulls/1").json()["mergeable_state"])
        assert http.put("/pulls/1/merge").status_code == 405
        step()
    assert states == ["blocked", "blocked", "behind", "blocked"]
    assert http.put("/pulls/1/merge").json()["merged"]


def test_protection_shows_on_the_branch_and_a_ruleset_in_its_rules(repo, remote, http):
    repo.branch("release/1.0")
    repo.protect("main", checks=["test"], reviews=2)
    repo.protect("release/*", checks=["lint"], reviews=1, ruleset=True)
    assert [(branch.name, branch.protected) for branch in remote.get_branches()] == [
        ("main", True),
        ("release/1.0", True),
    ]
    protection = remote.get_branch("main").get_protection()
    assert protection.required_status_checks.contexts == ["test"]
    assert protection.required_pull_request_reviews.required_approving_review_count == 2
    assert http.get("/branches/release/1.0/protection").status_code == 404
    assert "required_status_checks" in [
        rule["type"] for rule in http.get("/rules/branches/release/1.0").json()
    ]


def test_a_pull_request_needs_new_commits_and_is_not_opened_twice(repo, remote):
    repo.branch("pick")
    with pytest.raises(GithubException, match="No commits between"):
        remote.create_pull("main", "pick", title="Pick")
    repo.commit({"a.py": "a\n"}, branch="pick")
    remote.create_pull("main", "pick", title="Pick")
    with pytest.raises(GithubException, match="already exists"):
        remote.create_pull("main", "pick", title="Pick")


def test_pull_requests_are_listed_by_head_base_and_state(repo, remote):
    repo.branch("release/1.0")
    repo.open_pull(branch="fix")
    repo.open_pull(by="maintainer", branch="fix")
    repo.open_pull().close()
    remote.get_pull(2).edit(base="release/1.0")

    def numbers(**filters):
        return [pull.number for pull in remote.get_pulls(**filters)]

    assert numbers() == numbers(head="no-owner") == [2, 1]
    assert numbers(head="acme:fix") == numbers(base="release/1.0") == [2]
    assert numbers(state="closed") == [3]


def test_reviews_keep_their_commit_and_nobody_approves_their_own(repo, client):
    pull = repo.open_pull()
    reviewed = pull.head_sha
    remote = client("maintainer").get_repo("acme/widgets").get_pull(1)
    remote.create_review(body="Good.", event="APPROVE")
    pull.push({"a.py": "a\n"})
    pull.dismiss(pull.request_changes())
    assert [(review.state, review.commit_id) for review in remote.get_reviews()] == [
        ("APPROVED", reviewed),
        ("DISMISSED", pull.head_sha),
    ]
    with pytest.raises(GithubException, match="your own pull request"):
        client("contributor").get_repo("acme/widgets").get_pull(1).create_review(body="Me.", event="APPROVE")


def test_lists_of_files_and_commits_are_capped(github, repo, remote, http):
    with github.webhooks.muted():
        pull = repo.open_pull(files={f"many/{number}": "" for number in range(3001)})
        assert len(http.get(f"/compare/main...{pull.head_sha}").json()["files"]) == 300
        assert remote.get_pull(1).get_files().totalCount == 3000
        long = repo.open_pull()
        for _ in range(250):
            long.push({})
    assert (remote.get_pull(2).commits, remote.get_pull(2).get_commits().totalCount) == (251, 250)
