import httpx
import pytest
from github import Auth, Github

from bot.sim import Simulator
from tests.contract import schemas

PYGITHUB_UNHURRIED = {"retry": None, "seconds_between_requests": 0, "seconds_between_writes": 0}


@pytest.fixture(scope="session")
def server():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def github(server):
    """A fresh GitHub. Every reply and webhook of the test must then fit the published schemas."""
    server.reset()
    yield server
    assert schemas.reply_problems(server.requests) == []
    assert schemas.event_problems(server.webhooks.events) == []


@pytest.fixture
def repo(github):
    return github.create_repository("acme/widgets", {"ops.py": "ADD = 1\n"})


@pytest.fixture
def app_auth(github):
    return Auth.AppAuth(github.app.id, github.app.private_key)


@pytest.fixture
def client(github):
    """Makes a PyGithub client from a login, or from one of PyGithub's `Auth`s."""

    def connect(who, **options):
        auth = Auth.Token(github.token(who)) if isinstance(who, str) else who
        return Github(auth=auth, **{"base_url": github.url, **PYGITHUB_UNHURRIED, **options})

    return connect


@pytest.fixture
def app_token(github, repo):
    return github.installation_token(repo.installation).value


@pytest.fixture
def remote(client, repo, app_token):
    """The repository as PyGithub shows it to the installed App."""
    return client(Auth.Token(app_token)).get_repo(repo.full_name)


@pytest.fixture
def http(github, repo, app_token):
    """The App's plain HTTP client, based at the repository."""
    headers = {"Authorization": f"Bearer {app_token}"}
    with httpx.Client(base_url=repo.url, headers=headers, timeout=120, trust_env=False) as session:
        yield session
