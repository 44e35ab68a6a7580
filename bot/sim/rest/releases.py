"""GitHub Releases, without their assets."""

from bot.sim.render import accounts
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.base import Json, found
from bot.sim.state.releases import Release

routes = Routes("contents")
_RELEASE = f"{REPO}/releases/{{release_id:int}}"
_FIELDS = ("tag_name", "target_commitish", "name", "body", "draft", "prerelease")


def _show(release: Release) -> Json:
    repository = release.repository
    url = f"{repository.url}/releases/{release.id}"
    return {
        **accounts.identity("RE", release.id),
        **{name: getattr(release, name) for name in _FIELDS},
        **{
            f"{kind}_url": None if release.draft else f"{repository.url}/{kind}/{release.tag_name}"
            for kind in ("tarball", "zipball")
        },
        "url": url,
        "html_url": release.html_url,
        "assets_url": f"{url}/assets",
        "upload_url": f"{url}/assets{{?name,label}}",
        "assets": [],
        "author": accounts.user(repository.github, release.author),
        "created_at": accounts.time(release.created_at),
        "published_at": accounts.time(release.published_at),
    }


def _visible(call: Call) -> list[Release]:
    """Newest first."""
    token = call.token
    writes = token and call.repository.allows(token.user, "write") and token.grants("contents", "write")
    return [one for one in reversed(call.repository.releases) if writes or not one.draft]


def _release(call: Call) -> Release:
    return found(next((one for one in _visible(call) if one.id == call.params["release_id"]), None))


def _changes(call: Call) -> Json:
    return {name: call.body[name] for name in _FIELDS if name in call.body}


@routes(f"GET {REPO}/releases")
def list_releases(call: Call) -> Reply:
    return call.page(_visible(call), _show)


@routes(f"POST {REPO}/releases", role="write")
def create_release(call: Call) -> Reply:
    repository, github = call.repository, call.github
    release = Release(
        repository,
        github.next_id(),
        call.user,
        github.now(),
        call.text("tag_name"),
        repository.default_branch,
    )
    release.edit(by=call.user, **{"draft": False, **_changes(call)})
    repository.releases.append(release)
    return Reply(_show(release), 201)


@routes(f"GET {REPO}/releases/latest")
def get_latest_release(call: Call) -> Json:
    return _show(found(next((one for one in _visible(call) if not (one.draft or one.prerelease)), None)))


@routes(f"GET {REPO}/releases/tags/{{tag:path}}")
def get_release_by_tag(call: Call) -> Json:
    published = (one for one in _visible(call) if not one.draft)
    return _show(found(next((one for one in published if one.tag_name == call.params["tag"]), None)))


@routes(f"GET {_RELEASE}")
def get_release(call: Call) -> Json:
    return _show(_release(call))


@routes(f"PATCH {_RELEASE}", role="write")
def update_release(call: Call) -> Json:
    release = _release(call)
    release.edit(by=call.user, **_changes(call))
    return _show(release)


@routes(f"DELETE {_RELEASE}", role="write")
def delete_release(call: Call) -> Reply:
    call.repository.releases.remove(_release(call))
    return Reply(status=204)
