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
from bot.model.tests import identity
from bot.model.text import encodable

UNSTABLE = "UNSTABLE"
DISABLED = "DISABLED"
SEV_LABEL = "ci: sev"

_MATRIX = re.compile(r" \([^()]*\)")
_PLATFORMS = re.compile(r"^\W*platforms\W*:(.*)$", re.IGNORECASE | re.MULTILINE)
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:#|\S{1,200}/issues/)(\d{1,9})", re.IGNORECASE
)
_MODULE = re.compile(r"(?<= )\((?:[a-z_]\w*\.)*(?=[A-Z][\w.]*\)$)")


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
    return marked_unless_fixed(pull.body, issues, keyword)


def marked_unless_fixed(description: str, issues: Iterable[Issue], keyword: str) -> tuple[Marked, ...]:
    fixed = issues_fixed_by(description)
    return tuple(filter(None, (marked_by(issue, keyword) for issue in issues if issue.number not in fixed)))


def issues_fixed_by(description: str) -> set[int]:
    return {int(number) for number in _CLOSES.findall(description)}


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
    # An issue may leave out the file, and a test's parameters.
    whole, plain = f".{identity(cause.test)}", f".{identity(cause.test.partition('[')[0])}"
    named = (one for one in marks if whole.endswith(end := _ending(one.name)) or plain.endswith(end))
    return next((one for one in named if _on_platform(one, job)), None)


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


@lru_cache(maxsize=4096)
def _ending(named: str) -> str:
    """How the identity of the test that an issue names ends. The module that it gives may be stale."""
    return "." + identity(_MODULE.sub("(__main__.", named))
