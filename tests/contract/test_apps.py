"""Credentials, installations and the manifest flow."""

import json
import time
from urllib.parse import parse_qs, urlsplit

import httpx
import jwt
import pytest
from github import Auth, BadCredentialsException, GithubException, GithubIntegration, UnknownObjectException

MANIFEST = {
    "name": "Night Watch",
    "url": "https://watch.example",
    "redirect_url": "https://watch.example/done",
    "hook_attributes": {"url": "https://watch.example/webhook"},
    "default_permissions": {"issues": "write"},
    "default_events": ["issues"],
}


def as_app(github, path, token):
    return httpx.get(
        github.url + path, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
    )


def test_an_app_finds_its_installation_and_acts_as_its_bot(github, repo, app_auth, client):
    integration = GithubIntegration(auth=app_auth, base_url=github.url)
    assert integration.get_app().slug == "lamplighter"
    installation = integration.get_repo_installation("acme", "widgets")
    assert [found.id for found in integration.get_installations()] == [installation.id]
    assert integration.get_app_installation(installation.id).target_type == "Organization"

    bot = client(app_auth.get_installation_auth(installation.id))
    _, listed = bot.requester.requestJsonAndCheck("GET", "/installation/repositories")
    assert [found["full_name"] for found in listed["repositories"]] == ["acme/widgets"]
    comment = bot.get_repo("acme/widgets").create_issue("Dusk").create_comment("Lit.")
    assert (comment.user.login, comment.user.type) == ("lamplighter[bot]", "Bot")
    assert comment.raw_data["performed_via_github_app"]["id"] == github.app.id


@pytest.mark.parametrize(
    ("signer", "lifetime", "status"), [(0, 540, 200), (0, 900, 401), (0, -5, 401), (1, 540, 401)]
)
def test_a_jwt_needs_the_apps_key_and_lasts_ten_minutes_at_most(github, signer, lifetime, status):
    key = [github.app, github.actions_app][signer].private_key
    now = int(time.time())
    token = jwt.encode({"iss": str(github.app.id), "iat": now - 60, "exp": now + lifetime}, key, "RS256")
    assert as_app(github, "/app", token).status_code == status


def test_a_jwt_and_a_token_do_not_stand_in_for_each_other(github, app_auth, app_token):
    assert as_app(github, "/app", app_token).status_code == 401
    assert as_app(github, "/repos/acme/widgets", app_auth.token).status_code == 401
    assert as_app(github, "/user", app_token).status_code == 403


@pytest.mark.parametrize("end", [lambda github: github.advance(3600), lambda github: github.expire_tokens()])
def test_installation_tokens_expire_and_personal_ones_do_not(github, remote, client, end):
    maintainer = client("maintainer")
    end(github)
    with pytest.raises(BadCredentialsException):
        remote.get_branch("main")
    assert maintainer.get_user().login == "maintainer"
    assert maintainer.get_user("contributor").type == "User"


def test_an_app_writes_only_what_it_is_permitted(github, repo, remote):
    github.app.permissions["checks"] = "read"
    with pytest.raises(GithubException, match="not accessible by integration"):
        remote.create_check_run("lint", repo.sha())


def test_an_app_cannot_write_where_it_is_not_installed(github, repo, remote):
    github.uninstall(repo)
    with pytest.raises(GithubException, match="not accessible by integration"):
        remote.create_issue("Dusk")


def test_a_private_repository_is_hidden_and_a_public_one_is_read_only_to_the_anonymous(github, repo, client):
    github.create_repository("acme/vault", private=True)
    assert client("maintainer").get_repo("acme/vault").private
    for outsider in (client(None), client("stranger")):
        with pytest.raises(UnknownObjectException):
            outsider.get_repo("acme/vault")
    with pytest.raises(GithubException, match="Requires authentication"):
        client(None).get_repo("acme/widgets").create_issue("Dusk")


@pytest.mark.parametrize("form", ["/settings/apps/new", "/organizations/acme/settings/apps/new"])
def test_the_manifest_flow_gives_working_credentials_once(github, form):
    with httpx.Client(base_url=github.url, timeout=120, trust_env=False) as browser:
        sent_back = browser.post(f"{form}?state=abc", data={"manifest": json.dumps(MANIFEST)})
        query = parse_qs(urlsplit(sent_back.headers["location"]).query)
        conversion = f"/app-manifests/{query['code'][0]}/conversions"
        made = browser.post(conversion).json()
        assert browser.post(conversion).status_code == 404
    assert query["state"] == ["abc"]
    token = Auth.AppAuth(made["id"], made["pem"]).token
    assert as_app(github, "/app", token).json()["permissions"] == {"issues": "write", "metadata": "read"}
    assert as_app(github, "/app/hook/config", token).json()["url"] == "https://watch.example/webhook"


def test_an_enterprise_client_is_given_links_under_its_own_prefix(github, repo, client):
    repo.open_pull()
    remote = client("maintainer", base_url=f"{github.url}/api/v3").get_repo("acme/widgets")
    assert remote.url == f"{github.url}/api/v3/repos/acme/widgets"
    assert (
        remote.get_pull(1)
        .create_issue_comment("Lit.")
        .html_url.startswith(f"{github.url}/acme/widgets/pull/1")
    )
