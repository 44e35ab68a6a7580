"""How a workflow file can be started."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from wcmatch import glob

from bot.config.reading import Lenient, read_yaml
from bot.model.errors import InputError

_CALLS_A_WORKFLOW = re.compile(r"\buses:.*\.github/workflows/")
_NAMES_THE_HEAD = re.compile(r"^[^#\n]*\bref:.*(pull_request\.head\.|head_ref|/head\b)", re.MULTILINE)
_Names = Annotated[tuple[Any, ...], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


def _spelled_out(given: Any) -> Any:
    """`on` takes a name, a list of names, or names with settings, which may be left empty."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list):
        return {str(name): {} for name in names}
    return {name: settings or {} for name, settings in given.items()} if isinstance(given, dict) else given


class WorkflowDispatch(Lenient):
    inputs: dict[str, Any] | None = None


class RepositoryDispatch(Lenient):
    types: _Names = ()


class Push(Lenient):
    branches: _Names | None = None
    branches_ignore: _Names | None = Field(default=None, alias="branches-ignore")
    tags: _Names | None = None
    tags_ignore: _Names | None = Field(default=None, alias="tags-ignore")


class Triggers(Lenient):
    push: Push | None = None
    merge_group: Any = None
    pull_request: Any = None
    pull_request_target: Any = None
    pull_request_review: Any = None
    pull_request_review_comment: Any = None
    workflow_dispatch: WorkflowDispatch | None = None
    repository_dispatch: RepositoryDispatch | None = None

    @property
    def reports_on_code(self) -> bool:
        """Whether its runs can land on a pull request's or a queue's commit, or follow a push to a branch."""
        if any(name.startswith(("pull_request", "merge_group")) for name in self.model_fields_set):
            return True
        push = self.push
        if push is None or push.tags is None or push.branches or push.branches_ignore:
            return push is not None
        return any(str(pattern).startswith(("ciflow", "*")) for pattern in push.tags)

    def starts_on_tag(self, tag: str) -> bool:
        if (push := self.push) is None:
            return False
        if push.tags is not None:
            return _matches(push.tags, tag)
        if push.tags_ignore is not None:
            return not _matches(push.tags_ignore, tag)
        return push.branches is None and push.branches_ignore is None


def _matches(patterns: tuple[Any, ...], name: str) -> bool:
    """The last pattern that fits decides, and one that starts with `!` says no."""
    fitting = [
        pattern
        for pattern in map(str, patterns)
        if glob.globmatch(name, pattern.removeprefix("!"), flags=glob.GLOBSTAR | glob.FORCEUNIX)
    ]
    return bool(fitting) and not fitting[-1].startswith("!")


@dataclass(frozen=True)
class WorkflowFile:
    triggers: Triggers
    tests_the_merge: bool
    """A pull request's run checks out its merge with the base's tip, as is the default."""


class _Workflow(Lenient):
    on: Annotated[Triggers, BeforeValidator(_spelled_out)] = Triggers()


def parse_triggers(text: str, source: str) -> Triggers:
    return read_yaml(_Workflow, text, source, empty={}).on


def _tests_the_merge(text: str) -> bool:
    """What a called workflow checks out cannot be seen from here."""
    only_calls_others = _CALLS_A_WORKFLOW.search(text) and "actions/checkout" not in text
    return not (only_calls_others or _NAMES_THE_HEAD.search(text))


def parse_workflow(text: str, source: str) -> WorkflowFile | None:
    """None for a file that is absent or broken. GitHub itself reports the latter."""
    try:
        return WorkflowFile(parse_triggers(text, source), _tests_the_merge(text)) if text else None
    except InputError:
        return None
