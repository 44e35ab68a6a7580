"""Reads request comments on a tracker, however people have typed them."""

import re
from urllib.parse import urlsplit

from bot.model.releases import Entry

MOST_LINKS = 50

_HEADING = re.compile(
    r"(?:link\s+to\s+(?:the\s+)?)?(?:(?P<trunk>(?:landed\s+)?(?:trunk|main|master))"
    r"|(?P<picks>release(?:\s+branch)?))\s+(?:PRs?|pull\s+requests?)(?:\(s\))?"
    r"(?:\s*\(if\s+applicable\))?[*_\s]{0,4}(?::|$)"
    r"|(?P<category>(?:criteria\s+category|criteria|category))[*_\s]{0,4}(?::|$)",
    re.IGNORECASE,
)
_LINE_START = re.compile(r"[\s#*_+-]*(?:\d[.)][\s*_]*)?")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|~~[^~\n]{1,500}~~", re.DOTALL)
_LINK = re.compile(
    r"https?://(?P<host>[\w.:-]{1,255})/(?P<repo>[\w.-]{1,100}/[\w.-]{1,100})/"
    r"(?:(?:pull|issues)/(?P<number>\d{1,9})(?!\d)|commit/(?P<sha>[0-9a-f]{7,40})\b)[^\s,;)\]>]*"
    r"|https?://[^\s,;)\]>]*"
    r"|(?:(?<![\w./-])(?P<other>[\w.-]{1,100}/[\w.-]{1,100})|(?<![\w&])|(?<=\bpr))#(?P<short>\d{1,9})\b"
    r"|\b(?P<bare>[0-9a-f]{40})\b",
    re.ASCII,
)
_BARE_NUMBERS = re.compile(r"[*+ -]*(?:PRs? )?\d{1,9}(?:(?:,? and |, ?| )\d{1,9})*", re.ASCII | re.IGNORECASE)
# On a line of its own, and with a letter and a digit, so that no word or number passes for one.
_SHORT_COMMIT = re.compile(r"[*+ -]*(?:commit )?`?((?=\w*\d)(?=\w*[a-f])[0-9a-f]{7,39})`?", re.ASCII)
_LINK_TEXT = re.compile(r"\[[^\[\]\n]{0,300}\](?=\(https?://)")
_ISSUE = re.compile(r"#?(\d{1,9})|([\w.-]+/[\w.-]+#\d{1,9}|https?://[\w.:-]+/[\w./?=&%#~+-]*)", re.ASCII)


def parse_request(body: str, repo_url: str) -> Entry | None:
    """None unless the comment has a request's fields and links something of this repository."""
    fields = _fields(body)
    trunk, commits = _links(fields.get("trunk", []), repo_url)
    picks, pushed = _links(fields.get("picks", []), repo_url)
    if len(fields) < 2 or not (trunk or commits or picks or pushed):
        return None
    lines = (line.strip(" \t*_-`") for line in fields.get("category", []))
    return Entry(trunk, commits, picks, category=next(filter(None, lines), "")[:200], branch_commits=pushed)


def issue_reference(typed: str) -> str | None:
    """What `--fixes` was given, in a form that is safe to print. None if it names no issue."""
    found = _ISSUE.fullmatch(typed.strip("<>")) if len(typed) <= 300 else None
    return None if found is None else found[2] or f"#{int(found[1])}"


def class_of(category: str) -> str:
    """The class that a request's free text starts with, as in "Docs: a typo"."""
    return re.split(r"[^\w-]", category.lower())[0]


def pull_reference(typed: str, repo_url: str) -> int | None:
    """The number in `#N`, `N` or an address in this repository."""
    return next(iter(_links([typed], repo_url)[0]), None)


def _fields(body: str) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    current: list[str] = []
    fenced = False
    for raw in _HIDDEN.sub("", body).splitlines():
        line = " ".join(raw.split())
        fenced ^= line.startswith(("```", "~~~"))
        # A reply that quotes a request is not another request.
        if fenced or line.startswith((">", "```", "~~~")):
            continue
        start = _LINE_START.match(line)
        if heading := _HEADING.match(line, start.end() if start else 0):
            current = fields.setdefault(str(heading.lastgroup), [])
            line = line[heading.end() :]
        elif re.fullmatch(r"-{3,}|_{3,}|\*{3,}", line):
            current = []  # Release managers write their answer under a rule.
        current.append(line)
    return fields


def _links(lines: list[str], repo_url: str) -> tuple[tuple[int, ...], tuple[str, ...]]:
    home = urlsplit(repo_url.lower())
    repo = home.path.strip("/")
    numbers: list[int] = []
    commits = []
    for line in lines:
        if _BARE_NUMBERS.fullmatch(line):
            numbers += map(int, re.findall(r"\d+", line))
        if short := _SHORT_COMMIT.fullmatch(line.lower()):
            commits.append(short[1])
        for link in _LINK.finditer(_LINK_TEXT.sub("", line).lower()):
            elsewhere = link["host"] and link["host"].removeprefix("www.") != home.netloc
            if elsewhere or (link["repo"] or link["other"] or repo) != repo:
                continue
            numbers.append(int(link["number"] or link["short"] or 0))
            commits.append(link["sha"] or link["bare"])
    return (
        tuple(dict.fromkeys(filter(None, numbers)))[:MOST_LINKS],
        tuple(dict.fromkeys(filter(None, commits)))[:MOST_LINKS],
    )
