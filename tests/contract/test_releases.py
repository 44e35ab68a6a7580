import pytest
from github import GithubException, UnknownObjectException


def test_a_draft_is_hidden_and_makes_no_tag_until_it_is_published(repo, remote, client):
    draft = remote.create_git_release("v1.0.0", "One", "Notes", draft=True)
    assert repo.tags == {}
    assert [one.id for one in remote.get_releases()] == [draft.id]
    assert list(client("stranger").get_repo(repo.full_name).get_releases()) == []
    with pytest.raises(UnknownObjectException):
        remote.get_release("v1.0.0")

    draft.update_release("One", "Better notes", draft=False)

    assert repo.tags == {"v1.0.0": repo.sha()}
    assert remote.get_release("v1.0.0").body == remote.get_latest_release().body == "Better notes"


def test_a_tag_has_many_drafts_but_one_release_and_is_never_moved(repo, remote):
    tagged = repo.tag("v1.0.0")
    repo.commit({"later.py": "1\n"})
    drafts = [remote.create_git_release("v1.0.0", "One", "", draft=True) for _ in range(2)]
    remote.create_git_release("v1.0.0", "One", "", target_commitish="main")
    with pytest.raises(GithubException, match="already_exists"):
        remote.create_git_release("v1.0.0", "Again", "")
    drafts[0].delete_release()
    assert (len(repo.releases), repo.tags) == (2, {"v1.0.0": tagged})


def test_notes_have_a_limit_and_take_write_access(repo, remote, client):
    with pytest.raises(GithubException, match="125000"):
        remote.create_git_release("v1.0.0", "One", "x" * 125_001)
    with pytest.raises(GithubException):
        client("stranger").get_repo(repo.full_name).create_git_release("v1.0.0", "One", "")
    assert (repo.releases, repo.tags) == ([], {})
