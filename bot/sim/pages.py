"""Plain views of threads, runs, logs and commits, so that the links in comments lead somewhere."""

import html
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, Template
from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.sim.rest.routing import Call, Reply, Routes
from bot.sim.state.actions import Job
from bot.sim.state.base import found
from bot.sim.state.issues import Issue, Remark
from bot.sim.state.pulls import Pull, Review

routes = Routes()
_REPO = "/{owner}/{repo}"
_HEADERS = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'",
}
_KEPT_TAG = r"</?(?:details(?: open)?|summary|b|i|em|strong|code|pre|sub|sup|br ?/?|p|ul|li|a)>"
_KEPT_LINK = r'<a href="https?://[^"<>]*">'
_EMOJI = {"+1": "👍", "-1": "👎", "confused": "😕", "eyes": "👀", "rocket": "🚀", "hooray": "🎉"}


def _sanitized(renderer: object, tokens: Sequence[Token], index: int, *context: object) -> str:
    """Like GitHub, drop HTML comments and keep only harmless tags."""
    source = re.sub(r"<!--.*?-->", "", tokens[index].content, flags=re.S)
    return re.sub(f"({_KEPT_TAG}|{_KEPT_LINK})|<", lambda match: match[1] or html.escape(match[0]), source)


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    markdown.add_render_rule("html_block", _sanitized)
    markdown.add_render_rule("html_inline", _sanitized)
    return markdown


@cache
def _template() -> Template:
    return Environment(autoescape=True).from_string(files("bot.sim").joinpath("page.html").read_text("utf-8"))


def _page(call: Call, title: str, **parts: object) -> Reply:
    return Reply(
        _template().render(repo=call.repository, title=title, **parts).encode(), headers=dict(_HEADERS)
    )


def _shown(remark: Remark) -> dict[str, str]:
    reactions = " ".join(_EMOJI.get(reaction, reaction) for reaction in remark.reactions)
    if isinstance(remark, Review):
        kind, verb = "pullrequestreview", remark.state.lower().replace("_", " ")
    else:
        kind, verb = "issuecomment", "commented"
    body = _markdown().render(remark.body)
    return {
        "anchor": f"{kind}-{remark.id}",
        "author": remark.author,
        "note": f"{verb} {reactions}",
        "html": body,
    }


def _state(issue: Issue) -> str:
    return "merged" if isinstance(issue, Pull) and issue.merged else issue.state


@routes(f"GET {_REPO}/pull/{{number:int}}")
@routes(f"GET {_REPO}/pull/{{number:int}}/checks")
@routes(f"GET {_REPO}/issues/{{number:int}}")
def thread(call: Call) -> Reply:
    issue = call.repository.issue(call.params["number"])
    opening = {"anchor": "opening", "author": issue.author, "html": _markdown().render(issue.body or "")}
    said: list[Remark] = [*issue.comments, *(issue.reviews if isinstance(issue, Pull) else [])]
    remarks = [opening, *map(_shown, sorted(said, key=lambda remark: remark.id))]
    runs = issue.runs if isinstance(issue, Pull) else []
    links = [(f"{run.workflow.name}: {run.conclusion or run.status}", run.html_url) for run in runs]
    tags = [_state(issue), *issue.labels]
    return _page(call, f"{issue.title} #{issue.number}", tags=tags, remarks=remarks, links=links)


@routes(f"GET {_REPO}/actions/runs/{{run_id:int}}")
def run(call: Call) -> Reply:
    shown = found(next((run for run in call.repository.runs if run.id == call.params["run_id"]), None))
    links = [(f"{job.name}: {job.conclusion or job.status}", job.html_url) for job in shown.jobs]
    tags = [shown.conclusion or shown.status, shown.sha[:7], f"attempt {shown.attempt}"]
    return _page(call, f"{shown.workflow.name} #{shown.number}", tags=tags, links=links)


@routes(f"GET {_REPO}/actions/runs/{{run_id:int}}/job/{{check_id:int}}")
@routes(f"GET {_REPO}/runs/{{check_id:int}}")
def check(call: Call) -> Reply:
    shown = found(call.repository.checks.runs.get(call.params["check_id"]))
    log = (shown.log or b"").decode(errors="replace") if isinstance(shown, Job) else ""
    lines = (log or shown.output.get("summary") or "There is no log.").split("\n")
    return _page(call, shown.name, tags=[shown.conclusion or shown.status, shown.sha[:7]], lines=lines)


@routes(f"GET {_REPO}/commit/{{sha}}")
def commit(call: Call) -> Reply:
    objects = call.repository.objects
    shown = objects.commit(call.repository.sha(call.params["sha"]))
    title, *lines = shown.message.split("\n")
    for change in objects.own_changes(shown):
        lines += ["", f"{change.status}: {change.path}", *change.patch]
    return _page(call, title, tags=[shown.sha, shown.author.name], lines=lines)


@routes(f"GET {_REPO}/blob/{{ref}}/{{path:path}}")
def file(call: Call) -> Reply:
    path = call.params["path"]
    content = found(call.repository.read(path, call.params["ref"]))
    if path.endswith(".md"):
        return _page(call, path, remarks=[{"note": call.params["ref"], "html": _markdown().render(content)}])
    return _page(call, path, lines=content.split("\n"))


@routes(f"GET {_REPO}/releases")
def releases(call: Call) -> Reply:
    links = [(one.name or one.tag_name, one.html_url) for one in reversed(call.repository.releases)]
    return _page(call, "Releases", links=links)


@routes(f"GET {_REPO}/releases/tag/{{tag:path}}")
def release(call: Call) -> Reply:
    shown = found(next((one for one in call.repository.releases if one.slug == call.params["tag"]), None))
    notes = {"author": shown.author.login, "html": _markdown().render(shown.body or "")}
    tags = [shown.tag_name, "draft" if shown.draft else "published"]
    return _page(call, shown.name or shown.tag_name, tags=tags, remarks=[notes])


@routes(f"GET {_REPO}")
def front(call: Call) -> Reply:
    issues = reversed(call.repository.issues.values())
    links = [(f"#{issue.number} {issue.title} ({_state(issue)})", issue.html_url) for issue in issues]
    return _page(call, "Issues and pull requests", links=links)
