"""Issues, labels, comments, reactions and roles."""

import pytest
from github import GithubException


def test_an_unknown_label_is_created_and_names_ignore_case(repo, remote):
    repo.create_labels("ciflow/Trunk")
    issue = remote.create_issue("Dusk")
    issue.add_to_labels("CIFLOW/trunk", "brand new")
    assert [label.name for label in issue.get_labels()] == ["ciflow/Trunk", "brand new"]
    assert [label.name for label in remote.get_labels()] == ["brand new", "ciflow/Trunk"]
    assert remote.get_label("ciflow/trunk").name == "ciflow/Trunk"
    with pytest.raises(GithubException, match="already_exists"):
        remote.create_label("Brand New", "ffffff")
    assert remote.create_label("docs", "00ff00").color == "00ff00"


def test_removing_an_absent_label_is_not_found(repo, remote):
    repo.open_issue("Dusk", labels=["ciflow/trunk"])
    issue = remote.get_issue(1)
    issue.remove_from_labels("ciflow/trunk")
    with pytest.raises(GithubException, match="404"):
        issue.remove_from_labels("ciflow/trunk")
    issue.set_labels("docs")
    assert [(event.event, event.label.name, event.actor.login) for event in issue.get_events()] == [
        ("labeled", "ciflow/trunk", "maintainer"),
        ("unlabeled", "ciflow/trunk", "lamplighter[bot]"),
        ("labeled", "docs", "lamplighter[bot]"),
    ]


def test_a_stranger_may_comment_but_not_label_or_edit_what_others_said(repo, client):
    repo.open_issue("Dusk").comment("Mine.")
    issue = client("stranger").get_repo("acme/widgets").get_issue(1)
    assert issue.create_comment("Hello.").raw_data["author_association"] == "NONE"
    for forbidden in (lambda: issue.add_to_labels("bug"), lambda: issue.get_comments()[0].edit("Theirs.")):
        with pytest.raises(GithubException, match="403"):
            forbidden()


def test_issue_lists_filter_and_include_pull_requests(github, repo, remote):
    repo.open_issue("Old", labels=["bug", "arm"]).close()
    github.advance(100)
    since = github.now()
    repo.open_issue("New", by="stranger", labels=["bug"])
    repo.open_pull(title="Change")

    def titles(**filters):
        return [issue.title for issue in remote.get_issues(**filters)]

    assert titles() == ["Change", "New"]
    assert titles(state="all", labels=["BUG", "arm"]) == ["Old"]
    assert titles(state="all", since=since, direction="asc") == ["New", "Change"]
    assert titles(creator="stranger") == ["New"]
    assert remote.get_issue(3).pull_request is not None


def test_an_issue_is_edited_closed_and_reopened(github, repo, remote):
    issue = remote.create_issue("Dusk", "Before")
    issue.edit(title="Dawn", body="After", state="closed")
    issue.edit(state="open")
    assert (repo.issue(1).title, repo.issue(1).body, repo.issue(1).state) == ("Dawn", "After", "open")
    assert [event.action for event in github.webhooks.events] == ["opened", "edited", "closed", "reopened"]
    assert issue.get_events()[0].rename == {"from": "Dusk", "to": "Dawn"}


def test_comments_are_edited_deleted_and_listed_since_their_last_edit(github, repo, remote):
    issue = remote.create_issue("Dusk")
    first, second, third = (issue.create_comment(text) for text in ("one", "two", "three"))
    github.advance(100)
    since = github.now()
    first.edit("uno")
    third.delete()
    assert [comment.body for comment in issue.get_comments()] == ["uno", "two"]
    assert [comment.id for comment in remote.get_issues_comments(since=since)] == [first.id]
    assert issue.get_comment(second.id).body == "two"


def test_a_comment_holds_65536_characters(remote):
    issue = remote.create_issue("Dusk")
    issue.create_comment("é" * 65_536)
    with pytest.raises(GithubException, match="too long"):
        issue.create_comment("e" * 65_537)


def test_a_repeated_reaction_counts_once(repo, remote, http):
    comment = repo.open_issue("Dusk").comment("Lit?")
    path = f"/issues/comments/{comment.id}/reactions"
    statuses = [
        http.post(path, json={"content": content}).status_code for content in ("eyes", "eyes", "lamp")
    ]
    assert statuses == [201, 200, 422]
    assert [given.content for given in remote.get_issue(1).get_comment(comment.id).get_reactions()] == [
        "eyes"
    ]


@pytest.mark.parametrize(
    "mutation",
    [
        "mutation($id: ID!) { addReaction(input: {subjectId: $id, content: THUMBS_UP}) { subject { id } } }",
        "mutation($input: AddReactionInput!) { addReaction(input: $input) { clientMutationId } }",
    ],
)
def test_a_review_takes_reactions_through_graphql(repo, remote, mutation):
    review = repo.open_pull().review("Lit?")
    node = remote.get_pull(1).get_review(review.id).raw_data["node_id"]
    remote.requester.graphql_query(
        mutation, {"id": node, "input": {"subjectId": node, "content": "THUMBS_UP"}}
    )
    assert review.reactions == ["+1"]


@pytest.mark.parametrize(
    ("role", "permission"),
    [("admin", "admin"), ("maintain", "write"), ("write", "write"), ("triage", "read")],
)
def test_permission_blurs_the_role_that_role_name_keeps(repo, http, role, permission):
    repo.grant("robin", role)
    reply = http.get("/collaborators/robin/permission").json()
    assert (reply["permission"], reply["role_name"]) == (permission, role)


def test_teams_tell_their_members(github, http):
    github.team("acme/core", ["robin"])
    team = f"{github.url}/orgs/acme/teams/core"
    assert [member["login"] for member in http.get(f"{team}/members").json()] == ["robin"]
    assert http.get(f"{team}/memberships/robin").json()["state"] == "active"
    assert http.get(f"{team}/memberships/maintainer").status_code == 404
