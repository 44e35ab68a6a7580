"""What maintainers have declared: flaky rules, and `UNSTABLE` and `DISABLED` issues."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import re2

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.pulls import Issue, Pull
from bot.model.snapshots import FlakyRule, Marked, Sev
from bot.model.text import encodable

UNSTABLE = "UNSTABLE"
DISABLED = "DISABLED"
SEV_LABEL = "ci: sev"

_MATRIX = re.compile(r" \([^()]*\)")
_PLATFORMS = re.compile(r"^\W*platforms\W*:(.*)$", re.IGNORECASE | re.MULTILINE)
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:#|\S{1,200}/issues/)(\d{1,9})", re.IGNORECASE
)
_UNITTEST = re.compile(r"(\S+) \(([\w.]+)\)")


def marked_by(issue: Issue, keyword: str) -> Marked | None:
    """What an issue titled `KEYWORD name` names."""
    first, *rest = issue.title.split() or [""]
    if first != keyword or not rest:
        return None
    line = _PLATFORMS.search(issue.body)
    platforms = re.findall(r"\w[\w.-]*", line[1].lower()) if line else []
    return Marked(" ".join(rest), issue.html_url, tuple(platforms))


def marked_for(pull: Pull, issues: Iterable[Issue], keyword: str) -> tuple[Marked, ...]:
    """A pull request that says it fixes such an issue has to show it, so that issue excuses nothing."""
    fixed = {int(number) for number in _CLOSES.findall(pull.body)}
    return tuple(filter(None, (marked_by(issue, keyword) for issue in issues if issue.number not in fixed)))


def sevs(issues: Iterable[Issue]) -> tuple[Sev, ...]:
    return tuple(
        Sev(issue.number, issue.title, issue.html_url, has_label(issue, "merge blocking"))
        for issue in issues
        if has_label(issue, SEV_LABEL)
    )


def has_label(issue: Issue, label: str) -> bool:
    return label in map(str.casefold, issue.labels)


def naming_job(marks: Iterable[Marked], job: Job) -> Marked | None:
    """A name without shard numbers, or without matrix values, stands for all of them."""
    names = (job.full_name, job.family, _MATRIX.sub("", job.full_name))
    return next((mark for mark in marks if mark.name in names and _on_platform(mark, job)), None)


def naming_test(marks: Iterable[Marked], job: Job, cause: Cause) -> Marked | None:
    if cause.test is None:
        return None
    test = _test_path(cause.test)
    return next((m for m in marks if _is_same_test(_test_path(m.name), test) and _on_platform(m, job)), None)


def matching_rule(rules: Iterable[FlakyRule], job: Job, cause: Cause) -> FlakyRule | None:
    matching = [
        rule
        for rule in rules
        if _compiled(rule.name).search(encodable(job.full_name))
        and any(_compiled(capture).search(encodable(cause.text)) for capture in rule.captures)
    ]
    return min(matching, key=matches_anything, default=None)


def matches_anything(rule: FlakyRule) -> bool:
    """Such a rule says that its job is unreliable, and nothing about a cause."""
    return any(_compiled(capture).search("\x01") for capture in rule.captures)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern)


def _on_platform(mark: Marked, job: Job) -> bool:
    name = job.full_name.lower()
    return not mark.platforms or any(re.search(rf"(?<![a-z]){re.escape(p)}", name) for p in mark.platforms)


def _test_path(name: str) -> list[str]:
    """`test_x (__main__.Case)` and `file.py::Case::test_x` both end in `Case`, `test_x`."""
    if unittest := _UNITTEST.fullmatch(name):
        method, owner = unittest.groups()
        return [owner.removesuffix(f".{method}").rpartition(".")[2], method]
    return name.split("::")


def _is_same_test(named: list[str], failed: list[str]) -> bool:
    """An issue may leave out the file, and a test's parameters."""
    plain = [*failed[:-1], failed[-1].partition("[")[0]]
    return named in (failed[-len(named) :], plain[-len(named) :])
