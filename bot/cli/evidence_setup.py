"""For `init` and `doctor`: which tag starts a repository's CI, and which workflows it starts."""

import re
from collections import Counter
from collections.abc import Mapping

from bot.config.triggers import Triggers

_SAMPLE_SHA = "0123456789abcdef0123456789abcdef01234567"
_USUAL = "ciflow/trunk/{sha}"
_CIFLOW_PATTERN = re.compile(r"(ciflow/[\w/-]+/)\*\*?")


def started_by(template: str, workflows: Mapping[str, Triggers]) -> list[str]:
    tag = template.replace("{sha}", _SAMPLE_SHA)
    return sorted(name for name, triggers in workflows.items() if triggers.starts_on_tag(tag))


def suggested_tag(workflows: Mapping[str, Triggers]) -> str | None:
    """A `ciflow` tag that trunk's own workflows ask for by name.

    None also if it would start one that takes any tag and tests no pull request, since that may publish.
    """
    named = Counter(
        f"{found[1]}{{sha}}"
        for triggers in workflows.values()
        if triggers.push and (triggers.push.branches or triggers.push.branches_ignore)
        for pattern in triggers.push.tags or ()
        if (found := _CIFLOW_PATTERN.fullmatch(str(pattern)))
    )
    tag = _USUAL if _USUAL in named else next(iter(named)) if len(named) == 1 else None
    return None if tag is None or caught_by_chance(tag, workflows) else tag


def caught_by_chance(template: str, workflows: Mapping[str, Triggers]) -> list[str]:
    """Those that the tag starts only because a release's tag would too, and that test no pull request."""
    prefix = template.partition("{sha}")[0]
    return [
        name
        for name in started_by(template, workflows)
        if workflows[name].starts_on_tag("v1.0.0")
        and not any(str(one).rstrip("*") == prefix for one in _tags(workflows[name]))
        and "pull_request" not in workflows[name].model_fields_set
    ]


def _tags(triggers: Triggers) -> tuple[object, ...]:
    return (triggers.push.tags if triggers.push else None) or ()
