"""For `init`: the workflows that a repository has, and which of them do what the bot does."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import re2

from bot.action import WORKFLOW_FILE
from bot.config.labeler import LABELER
from bot.config.patterns import regex_matches
from bot.config.reading import Lenient, decode, read_yaml
from bot.config.triggers import Triggers, parse_triggers
from bot.model.errors import InputError

FOLDER = ".github/workflows"

# pytorchbot does its git work by sending these to a workflow.
_DISPATCHES = {
    "try-cherry-pick": "the `cherry-pick` command",
    "try-merge": "the `merge` command, with merge.enabled",
    "try-rebase": "the `rebase` command",
    "try-revert": "the `revert` command",
}
_CHECKS_LABELS = re.compile(r"check[-_]labels|release notes:", re.I)
_STACK_BASE = re.compile(r"gh/.*/base")


@dataclass(frozen=True)
class Step:
    action: str
    """Without its version."""
    script: str
    inputs: dict[str, Any]


@dataclass(frozen=True)
class Workflow:
    file: str
    name: str
    triggers: Triggers
    jobs: dict[str, list[Step]]


@dataclass(frozen=True)
class Replaced:
    what: str
    """A workflow's file, or one job of it."""
    by: str


class _File(Lenient):
    name: str | None = None
    jobs: Any = None


def read_workflows(directory: Path, named: str = "*.y*ml") -> list[Workflow]:
    workflows = []
    for path in sorted((directory / FOLDER).glob(named)):
        if path.name == WORKFLOW_FILE or not path.is_file():
            continue
        try:
            text = decode(path.read_bytes(), path.name)
            file, triggers = read_yaml(_File, text, path.name, empty={}), parse_triggers(text, path.name)
        except InputError as error:
            click.echo(f"not watched: {error}", err=True)
            continue
        jobs = {str(name): _steps(job) for name, job in _mapping(file.jobs).items()}
        workflows.append(Workflow(path.name, file.name or f"{FOLDER}/{path.name}", triggers, jobs))
    return workflows


def replaced(workflows: Sequence[Workflow]) -> Iterator[Replaced]:
    """Judged by what starts a workflow and what its steps use, since its name says nothing for certain."""
    for workflow in workflows:
        if by := _by_its_trigger(workflow.triggers):
            yield Replaced(workflow.file, by)
            continue
        for job, steps in workflow.jobs.items():
            found = dict.fromkeys(filter(None, (_by_its_step(one, workflow, workflows) for one in steps)))
            what = workflow.file if len(workflow.jobs) == 1 else f"{workflow.file}, only its job {job}"
            yield from (Replaced(what, by) for by in found)


def _by_its_trigger(triggers: Triggers) -> str | None:
    types = triggers.repository_dispatch.types if triggers.repository_dispatch else ()
    if types and all(str(one) in _DISPATCHES for one in types) and not triggers.reports_on_code:
        return "; ".join(_DISPATCHES[one] for one in types)
    return None


def _by_its_step(step: Step, workflow: Workflow, workflows: Sequence[Workflow]) -> str | None:
    triggers = workflow.triggers
    if step.action == "actions/labeler":
        path = step.inputs.get("configuration-path", LABELER.path)
        moved = "" if path == LABELER.path else f", once {path} is moved to {LABELER.path}"
        syncs = str(step.inputs.get("sync-labels")).lower() == "true"
        return f"automatic labels{moved}{', though the bot removes none' if syncs else ''}"
    if step.action.endswith("/update-viablestrict"):
        required = ", ".join(_required(str(step.inputs.get("requires", "")), workflows))
        return f"viable/strict, with viable_strict.requires: [{required}]"
    if "unlabeled" in _filter(triggers, "types") and _CHECKS_LABELS.search(f"{step.script} {step.inputs}"):
        return "the check `Lamplighter / required label`; change any rule that requires the old check"
    bases = _filter(triggers, "branches")
    is_merged_stack = _filter(triggers, "types") == {"closed"} and all(map(_STACK_BASE.fullmatch, bases))
    if is_merged_stack and bases and "orig" in step.script:
        return "orig pulls, with stacks.open_orig_pulls"
    is_by_hand = triggers.model_fields_set == {"workflow_dispatch"}
    if is_by_hand and "ciflow/" in step.script and "git push" in step.script:
        return "the `run SHA` command, with evidence.tag and the server; only for the default branch"
    return None


def _required(patterns: str, workflows: Sequence[Workflow]) -> list[str]:
    """The files of the workflows that the action means. It takes patterns for the start of their names."""
    files = []
    for pattern in re.findall(r'"([^"]+)"', patterns.replace('\\"', '"')):
        with suppress(re2.error):
            files += [one.file for one in workflows if regex_matches(f"(?i)^(?:{pattern})", one.name)]
    return list(dict.fromkeys(files))


def _filter(triggers: Triggers, key: str) -> set[str]:
    given = (_mapping(one).get(key) or [] for one in (triggers.pull_request, triggers.pull_request_target))
    return {str(one) for value in given for one in (value if isinstance(value, list) else [value])}


def _steps(job: Any) -> list[Step]:
    listed = _mapping(job).get("steps")
    return [
        Step(
            str(step.get("uses", "")).partition("@")[0].lower(),
            str(step.get("run", "")),
            _mapping(step.get("with")),
        )
        for step in map(_mapping, listed if isinstance(listed, list) else ())
    ]


def _mapping(given: Any) -> dict[str, Any]:
    return given if isinstance(given, dict) else {}
